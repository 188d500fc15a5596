// Enough of CUDA and of CuPy's headers to run a kernel on the host. The 32 lanes of a warp are
// fibres that each run to their next shuffle or barrier. Every index is checked.
#include <math.h>
#include <setjmp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>

#include <tuple>
#include <type_traits>
#include <utility>

#define __device__
#define __global__
#define __forceinline__ inline
#define __shared__ static
#define STD std
#define CUDART_NAN NAN
#define CUDART_NAN_F NAN
#define GG_CHECK_INDEX(index, size) check_index(index, size)

namespace {

constexpr int LANES = 32;
constexpr size_t STACK_BYTES = 1 << 20;

struct { unsigned x; } threadIdx, blockIdx, blockDim, gridDim;
ucontext_t fresh[LANES];
// Fibres start through ucontext but switch through setjmp, which makes no system call.
jmp_buf scheduler, paused[LANES];
enum State { NEW, WAITING, DONE } state[LANES];
unsigned long long mailbox[LANES];
char stacks[LANES][STACK_BYTES], fault[160];
void (*body)();

int lane_id() { return threadIdx.x % LANES; }

void check_index(long long index, long long size) {
  if (index >= 0 && index < size) return;
  snprintf(fault, sizeof fault, "index %lld is out of bounds for size %lld", index, size);
  _longjmp(scheduler, 1);
}

void __syncwarp() {
  state[lane_id()] = WAITING;
  if (!_setjmp(paused[lane_id()])) _longjmp(scheduler, 1);
}

template <class T> T __shfl_sync(unsigned, T value, int source) {
  check_index(source, LANES);
  memcpy(&mailbox[lane_id()], &value, sizeof value);
  __syncwarp();
  memcpy(&value, &mailbox[source], sizeof value);
  __syncwarp();
  return value;
}

template <class T> T __shfl_xor_sync(unsigned mask, T value, int bits) {
  return __shfl_sync(mask, value, lane_id() ^ bits);
}

unsigned __ballot_sync(unsigned, bool vote) {
  mailbox[lane_id()] = vote;
  __syncwarp();
  unsigned votes = 0;
  for (int lane = 0; lane < LANES; lane++) votes |= unsigned(mailbox[lane]) << lane;
  __syncwarp();
  return votes;
}

void lane_main() {
  body();
  state[lane_id()] = DONE;
  _longjmp(scheduler, 1);
}

void __attribute__((noinline)) resume(int lane) {
  if (_setjmp(scheduler)) return;
  if (state[lane] == NEW) setcontext(&fresh[lane]);
  _longjmp(paused[lane], 1);
}

void run_warp(int warp) {
  for (int lane = 0; lane < LANES; lane++) {
    getcontext(&fresh[lane]);
    fresh[lane].uc_stack = {stacks[lane], 0, STACK_BYTES};
    makecontext(&fresh[lane], lane_main, 0);
    state[lane] = NEW;
  }
  // The order of lanes changes from pass to pass, so a missing barrier shows.
  for (int pass = 0, done = 0; done < LANES; pass++) {
    done = 0;
    for (int turn = 0; turn < LANES; turn++) {
      int lane = pass % 3 ? turn : LANES - 1 - turn;
      threadIdx.x = warp * LANES + lane;
      resume(lane);
      if (*fault) return;
      done += state[lane] == DONE;
    }
    if (done % LANES) {
      strcpy(fault, "only some lanes reached a barrier or shuffle");
      return;
    }
  }
}

template <class... Args, size_t... I>
void call(void (*kernel)(Args...), void** args, std::index_sequence<I...>) {
  kernel(*static_cast<Args*>(args[I])...);
}

template <class... Args>
const char* launch(void (*kernel)(Args...), unsigned blocks, unsigned threads, void** args) {
  static void (*current)(Args...);
  static void** current_args;
  current = kernel, current_args = args;
  body = [] { call(current, current_args, std::index_sequence_for<Args...>()); };
  gridDim.x = blocks, blockDim.x = threads, *fault = 0;
  for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++)
    for (int warp = 0; warp < threads / LANES && !*fault; warp++) run_warp(warp);
  return *fault ? fault : nullptr;
}

}  // namespace

struct float4 { float x, y, z, w; };
inline float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }
inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline int __float_as_int(float value) { int bits; memcpy(&bits, &value, 4); return bits; }
inline long long __double_as_longlong(double value) { return *(long long*)&value; }
inline double __longlong_as_double(long long bits) { return *(double*)&bits; }
inline int __float2int_rn(float value) { return lrintf(value); }
template <class T> T __ldcs(const T* address) { return *address; }
template <class T> T atomicAdd(T* to, T value) { return std::exchange(*to, *to + value); }
template <class T> T atomicExch(T* to, T value) { return std::exchange(*to, value); }
template <class T> T atomicMin(T* to, T value) { return std::exchange(*to, value < *to ? value : *to); }
template <class T> T atomicCAS(T* to, T old, T value) { return std::exchange(*to, *to == old ? value : *to); }
template <class T> T min(T a, T b) { return b < a ? b : a; }
template <class T> T max(T a, T b) { return a < b ? b : a; }
template <class T> T _floor_divide(T a, T b) { return a / b - (a % b != 0 && (a < 0) != (b < 0)); }

// CuPy's array argument, for contiguous vectors and matrices.
template <class T, int RANK, bool CONTIGUOUS, bool SMALL> struct CArray {
  T* data;
  ptrdiff_t count, extents[RANK];

  const ptrdiff_t* shape() const { return extents; }
  std::pair<ptrdiff_t, ptrdiff_t> get_shape() const { return {extents[0], extents[1]}; }
  T& operator[](ptrdiff_t i) const {
    check_index(i, count);
    return data[i];
  }
  template <class Pair> T& _indexing(Pair at) const { return _slicing(at.first)[at.second]; }
  CArray<T, 1, CONTIGUOUS, SMALL> _slicing(ptrdiff_t row) const {
    check_index(row, extents[0]);
    return {data + row * extents[1], extents[1], {extents[1]}};
  }
};
