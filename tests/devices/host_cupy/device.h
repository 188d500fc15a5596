// What NVRTC gives a kernel, for g++, followed by CuPy's own headers. threads.cpp runs the threads.
#define __assert_fail fail_kernel
#include <assert.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <limits>
#include <tuple>
#include <type_traits>
#include <utility>

#define __device__
#define __global__
#define __host__
#define __constant__ static const
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static  // one block runs at a time

struct Shape { unsigned x, y, z; };
extern "C" {
extern Shape threadIdx, blockIdx, blockDim, gridDim;
extern int thread_in_block;
extern char dynamic_shared_memory[];
extern unsigned long long mailboxes[2][1024];
extern unsigned exchanges[1024];
void wait_for_warp();
void wait_for_block();
}

template <class To, class From> To with_bits_of(From value) {
  To result{};
  memcpy(&result, &value, sizeof value < sizeof result ? sizeof value : sizeof result);
  return result;
}

// Barriers, and exchanges between all the lanes of a warp.
inline void __syncthreads() { wait_for_block(); }
inline void __syncwarp(unsigned = 0) { wait_for_warp(); }
inline int own_lane() { return thread_in_block & 31; }

// Returns the value of every lane.
inline const unsigned long long* exchange(unsigned long long value) {
  unsigned long long* slots = mailboxes[exchanges[thread_in_block]++ & 1];
  slots[thread_in_block] = value;
  wait_for_warp();
  return slots + (thread_in_block & ~31);
}
template <class T> T __shfl_sync(unsigned, T value, int lane, int = 32) {
  return with_bits_of<T>(exchange(with_bits_of<unsigned long long>(value))[lane & 31]);
}
template <class T> T __shfl_xor_sync(unsigned mask, T value, int bits, int = 32) {
  return __shfl_sync(mask, value, own_lane() ^ bits);
}
template <class T> T __shfl_up_sync(unsigned mask, T value, int step, int = 32) {
  return __shfl_sync(mask, value, own_lane() - (own_lane() >= step) * step);
}
template <class T> T __shfl_down_sync(unsigned mask, T value, int step, int = 32) {
  return __shfl_sync(mask, value, own_lane() + (own_lane() + step < 32) * step);
}
inline unsigned __ballot_sync(unsigned mask, bool vote) {
  const unsigned long long* votes = exchange(vote);
  unsigned ballot = 0;
  for (int lane = 0; lane < 32; lane++) ballot |= unsigned(votes[lane] & 1) << lane;
  return ballot & mask;
}
inline bool __any(bool vote) { return __ballot_sync(~0u, vote); }

// One thread runs at a time, so an atomic is a plain update. These are CUDA's own overloads, to
// which CuPy's header adds more.
#define ATOMIC_ADD(T) \
  inline T atomicAdd(T* to, T value) { return std::exchange(*to, *to + value); }
#define INTEGER_ATOMICS(T)                                                                   \
  inline T atomicExch(T* to, T value) { return std::exchange(*to, value); }                  \
  inline T atomicMin(T* to, T value) { return std::exchange(*to, value < *to ? value : *to); } \
  inline T atomicMax(T* to, T value) { return std::exchange(*to, value > *to ? value : *to); } \
  inline T atomicCAS(T* to, T old, T value) { return std::exchange(*to, *to == old ? value : *to); }
ATOMIC_ADD(int) ATOMIC_ADD(unsigned) ATOMIC_ADD(unsigned long long)
ATOMIC_ADD(float) ATOMIC_ADD(double)
INTEGER_ATOMICS(int) INTEGER_ATOMICS(unsigned)
INTEGER_ATOMICS(long long) INTEGER_ATOMICS(unsigned long long)

// CUDA's arithmetic. `min` and `max` of floats skip a NaN.
template <class A, class B, class T = std::common_type_t<A, B>> T min(A a, B b) {
  return T(b) < T(a) || a != a ? b : a;
}
template <class A, class B, class T = std::common_type_t<A, B>> T max(A a, B b) {
  return T(b) > T(a) || a != a ? b : a;
}
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }
inline int __clz(unsigned bits) { return bits ? __builtin_clz(bits) : 32; }
inline int __float2int_rn(float value) { return lrintf(value); }
inline int __float_as_int(float value) { return with_bits_of<int>(value); }
inline float __int_as_float(int bits) { return with_bits_of<float>(bits); }
inline long long __double_as_longlong(double value) { return with_bits_of<long long>(value); }
inline double __longlong_as_double(long long bits) { return with_bits_of<double>(bits); }
template <class T> T __ldcs(const T* address) { return *address; }

struct float2 { float x, y; };
struct double2 { double x, y; };
struct float4 { float x, y, z, w; };
inline float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }

// gpugraph uses no complex numbers, but the preambles of CuPy's kernels name them.
template <class T> struct complex {
  T re, im;
  complex(T re = 0, T im = 0) : re(re), im(im) {}
  T real() const { return re; }
  T imag() const { return im; }
};
template <class T> T norm(const complex<T>& z) { return z.real() * z.real() + z.imag() * z.imag(); }
namespace thrust { using ::complex; }

// The driver passes a kernel the address of each argument.
template <class... Args, size_t... I>
void call(void (*kernel)(Args...), void** args, std::index_sequence<I...>) {
  kernel(*static_cast<Args*>(args[I])...);
}
template <class... Args> void call(void (*kernel)(Args...), void** args) {
  call(kernel, args, std::index_sequence_for<Args...>());
}

#define CUPY_JIT_MODE
#include <cupy/atomics.cuh>
#include <cupy/carray.cuh>
#include <cupy/math_constants.h>
