// Runs the threads of a launch on one host thread. A kernel with barriers gets a fibre for each
// thread of a block, and each fibre runs until it has to wait.
#include <stdio.h>
#include <ucontext.h>

struct Shape { unsigned x, y, z; };

extern "C" {
Shape threadIdx, blockIdx, blockDim, gridDim;
int thread_in_block;
alignas(16) char dynamic_shared_memory[48 << 10];
}

namespace {

constexpr int LANES = 32, MOST_THREADS = 1024, STACK_BYTES = (64 << 10) + 320;

// GCC's own jumps save three words and make no system call. Each needs a function to itself.
using Place = void* [5];
[[noreturn]] __attribute__((noinline)) void jump_to(Place place) { __builtin_longjmp(place, 1); }
__attribute__((noinline)) void switch_to(Place from, Place to) {
  if (!__builtin_setjmp(from)) jump_to(to);
}

enum State { RUNNABLE, AT_BLOCK_BARRIER, FINISHED };

struct Fibre {
  Place place;
  State state;
  Shape index;
  bool started;
} fibres[MOST_THREADS];

alignas(16) char stacks[MOST_THREADS][STACK_BYTES];
Place scheduler, launcher;
void (*kernel)(void**);
void** arguments;
char fault[256];

void pause_as(State state) {
  Fibre& fibre = fibres[thread_in_block];
  fibre.state = state;
  switch_to(fibre.place, scheduler);
}

// A fibre is made once, and then serves the same thread of every block.
void serve() {
  for (;;) {
    kernel(arguments);
    pause_as(FINISHED);
  }
}

__attribute__((noinline)) void start(int thread) {
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {stacks[thread], 0, STACK_BYTES};
  makecontext(&context, serve, 0);
  fibres[thread].started = true;
  if (!__builtin_setjmp(scheduler)) setcontext(&context);
}

void become(int thread) {
  thread_in_block = thread;
  threadIdx = fibres[thread].index;
}

// A pass takes every lane to its next warp barrier, so the next pass finds them all there.
// Returns whether the warp stopped at the block's barrier.
bool run_warp(int first, int end) {
  bool at_block_barrier = false;
  for (bool runnable = true; runnable;) {
    runnable = false;
    for (int thread = first; thread < end; thread++) {
      Fibre& fibre = fibres[thread];
      if (fibre.state != RUNNABLE) continue;
      become(thread);
      fibre.started ? switch_to(scheduler, fibre.place) : start(thread);
      runnable |= fibre.state == RUNNABLE;
      at_block_barrier |= fibre.state == AT_BLOCK_BARRIER;
    }
  }
  return at_block_barrier;
}

void run_block_in_fibres(int threads) {
  for (int thread = 0; thread < threads; thread++) fibres[thread].state = RUNNABLE;
  for (bool waiting = true; waiting;) {
    waiting = false;
    for (int first = 0; first < threads; first += LANES)
      waiting |= run_warp(first, first + LANES < threads ? first + LANES : threads);
    for (int thread = 0; thread < threads; thread++)
      if (fibres[thread].state == AT_BLOCK_BARRIER) fibres[thread].state = RUNNABLE;
  }
}

void run_block_directly(int threads) {
  for (int thread = 0; thread < threads; thread++) {
    become(thread);
    kernel(arguments);
  }
}

__attribute__((noinline)) void run_grid(bool has_barriers) {
  unsigned threads = blockDim.x * blockDim.y * blockDim.z;
  Shape index = {0, 0, 0};
  for (unsigned thread = 0; thread < threads; thread++) {
    fibres[thread].index = index;
    if (++index.x == blockDim.x) index.x = 0, index.y++;
    if (index.y == blockDim.y) index.y = 0, index.z++;
  }
  for (blockIdx.z = 0; blockIdx.z < gridDim.z; blockIdx.z++)
    for (blockIdx.y = 0; blockIdx.y < gridDim.y; blockIdx.y++)
      for (blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++)
        has_barriers ? run_block_in_fibres(threads) : run_block_directly(threads);
}

}  // namespace

extern "C" {

// What the lanes of a warp hand each other. A lane may be one exchange ahead of the rest, so there
// are two sets of slots, used in turn.
unsigned long long mailboxes[2][MOST_THREADS];
unsigned exchanges[MOST_THREADS];

void wait_for_warp() { pause_as(RUNNABLE); }
void wait_for_block() { pause_as(AT_BLOCK_BARRIER); }

[[noreturn]] void fail_kernel(const char* condition, const char* file, unsigned line, const char*) {
  snprintf(fault, sizeof fault, "the assert `%s` failed at %s:%u", condition, file, line);
  for (Fibre& fibre : fibres) fibre.started = false;  // they are in the middle of this kernel
  jump_to(launcher);
}

// Returns what went wrong, or null.
const char* launch(void (*entry)(void**), void** args, Shape* grid, Shape* block, bool has_barriers) {
  kernel = entry, arguments = args, gridDim = *grid, blockDim = *block;
  for (unsigned& count : exchanges) count = 0;
  if (__builtin_setjmp(launcher)) return fault;
  run_grid(has_barriers);
  return nullptr;
}
}
