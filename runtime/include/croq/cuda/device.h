#pragma once

// The primitives of generated CUDA kernels. Instructions with many shapes, such as MMAs and tensor
// copies, are spelled out in the generated file itself.

#include <stdio.h>

#include "../kernel/scalar.h"

#define CROQ_DEVICE __device__ __forceinline__

namespace croq::kernel {

constexpr unsigned kAllLanes = 0xFFFFFFFFU;

CROQ_DEVICE unsigned shuffle_word(unsigned word, int lane) {
  return __shfl_sync(kAllLanes, word, lane);
}
CROQ_DEVICE unsigned ballot(bool vote) { return __ballot_sync(kAllLanes, vote); }

// The checkers rely on these being `sc`: a thread may fence, and leave the signal to another.
CROQ_DEVICE void fence_block() { asm volatile("fence.sc.cta;" ::: "memory"); }
CROQ_DEVICE void fence_device() { asm volatile("fence.sc.gpu;" ::: "memory"); }

CROQ_DEVICE unsigned load_word(const unsigned* place) {
  unsigned word;
  asm volatile("ld.relaxed.gpu.b32 %0, [%1];" : "=r"(word) : "l"(place) : "memory");
  return word;
}
CROQ_DEVICE u64 load_word(const u64* place) {
  u64 word;
  asm volatile("ld.relaxed.gpu.b64 %0, [%1];" : "=l"(word) : "l"(place) : "memory");
  return word;
}
CROQ_DEVICE void store_word(unsigned* place, unsigned word) {
  asm volatile("st.relaxed.gpu.b32 [%0], %1;" ::"l"(place), "r"(word) : "memory");
}
CROQ_DEVICE void store_word(u64* place, u64 word) {
  asm volatile("st.relaxed.gpu.b64 [%0], %1;" ::"l"(place), "l"(word) : "memory");
}

template <typename Test>
CROQ_DEVICE void wait_until(Test holds) {
  while (!holds()) continue;
}

template <typename T>
CROQ_DEVICE T compare_and_swap(T* place, T expected, T value) {
  return atomicCAS(place, expected, value);
}

}  // namespace croq::kernel

#include "../kernel/collectives.h"

namespace croq::kernel {

template <typename T>
CROQ_DEVICE T* shared_memory(int offset) {
  extern __shared__ __align__(1024) char croq_shared_memory[];
  return reinterpret_cast<T*>(croq_shared_memory + offset);
}

CROQ_DEVICE unsigned shared_address(const void* place) {
  return static_cast<unsigned>(__cvta_generic_to_shared(place));
}

/// The warp's number, in a form that tells the compiler that all its lanes agree.
CROQ_DEVICE int warp_index() { return __shfl_sync(kAllLanes, threadIdx.x / kWarpSize, 0); }

template <typename... Values>
CROQ_DEVICE void require(bool condition, const char* format, Values... values) {
  if (condition) return;
  printf(format, values...);
  __trap();
}

// Atomics that the hardware has.

template <typename T>
CROQ_DEVICE T atomic_add(T* place, T value) {
  if constexpr (kSame<T, s64>) {
    return atomicAdd(reinterpret_cast<u64*>(place), static_cast<u64>(value));
  } else {
    return atomicAdd(place, value);
  }
}
template <typename T>
CROQ_DEVICE T atomic_exchange(T* place, T value) {
  if constexpr (kSame<T, s64>) {
    return atomicExch(reinterpret_cast<u64*>(place), static_cast<u64>(value));
  } else {
    return atomicExch(place, value);
  }
}
template <typename T>
CROQ_DEVICE T atomic_min(T* place, T value) {
  return atomicMin(place, value);
}
template <typename T>
CROQ_DEVICE T atomic_max(T* place, T value) {
  return atomicMax(place, value);
}
template <typename T>
CROQ_DEVICE T atomic_and(T* place, T value) {
  return atomicAnd(place, value);
}
template <typename T>
CROQ_DEVICE T atomic_or(T* place, T value) {
  return atomicOr(place, value);
}
template <typename T>
CROQ_DEVICE T atomic_xor(T* place, T value) {
  return atomicXor(place, value);
}

// Barriers. The `aligned` forms need every lane of a warp at the same statement.

CROQ_DEVICE void sync_block() { __syncthreads(); }
CROQ_DEVICE void sync_block_from_role() { asm volatile("barrier.sync 0;" ::: "memory"); }
CROQ_DEVICE void sync_lanes(unsigned lanes = kAllLanes) { __syncwarp(lanes); }
CROQ_DEVICE void sync_warps(int id, int threads) {
  asm volatile("barrier.sync.aligned %0, %1;" ::"r"(id), "r"(threads) : "memory");
}
CROQ_DEVICE void sync_named(int id, int threads) {
  asm volatile("barrier.sync %0, %1;" ::"r"(id), "r"(threads) : "memory");
}
CROQ_DEVICE void arrive_named(int id, int threads) {
  asm volatile("barrier.arrive %0, %1;" ::"r"(id), "r"(threads) : "memory");
}

// Events.

struct Event {
  u64 state;
};

CROQ_DEVICE void init_events(Event* events, int slots, int count) {
  for (int slot = 0; slot < slots; ++slot) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(events + slot)),
                 "r"(count)
                 : "memory");
  }
#if __CUDA_ARCH__ >= 900
  // The copy engine and other blocks must see them too.
  asm volatile("fence.mbarrier_init.release.cluster; fence.proxy.async.shared::cta;" ::: "memory");
#endif
}

/// For events that have been set up before: initialising a valid barrier is undefined.
CROQ_DEVICE void reset_events(Event* events, int slots, int count) {
  for (int slot = 0; slot < slots; ++slot) {
    asm volatile("mbarrier.inval.shared.b64 [%0];" ::"r"(shared_address(events + slot)) : "memory");
  }
  init_events(events, slots, count);
}

CROQ_DEVICE void arrive(Event* event) {
  asm volatile(
      "{ .reg .b64 state; mbarrier.arrive.shared.b64 state, [%0]; }" ::"r"(shared_address(event))
      : "memory");
}

#if __CUDA_ARCH__ >= 900
#define CROQ_POLL "mbarrier.try_wait"
#else
#define CROQ_POLL "mbarrier.test_wait"
#endif

/// Until the number of finished phases has the parity of `phases`.
CROQ_DEVICE void wait(Event* event, int phases) {
  asm volatile(
      "{ .reg .pred done; again: " CROQ_POLL
      ".parity.shared.b64 done, [%0], %1; @!done bra again; }" ::"r"(shared_address(event)),
      "r"(~phases & 1)
      : "memory");
}

CROQ_DEVICE void arrive_and_wait(Event* event) {
  asm volatile(
      "{ .reg .pred done; .reg .b64 state; mbarrier.arrive.shared.b64 state, [%0]; "
      "again: " CROQ_POLL
      ".shared.b64 done, [%0], state; @!done bra again; }" ::"r"(shared_address(event))
      : "memory");
}

#undef CROQ_POLL

// Asynchronous copies from global to shared memory.

/// Writes zeros and reads nothing unless `inside`.
template <int Count, typename T>
CROQ_DEVICE void move_async(T* to, const T* from, bool inside = true) {
  constexpr int kBytes = Count * sizeof(T);
  if constexpr (kBytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)),
                 "l"(from), "r"(inside ? kBytes : 0)
                 : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %3, %2;" ::"r"(shared_address(to)),
                 "l"(from), "r"(inside ? kBytes : 0), "n"(kBytes)
                 : "memory");
  }
}

CROQ_DEVICE void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }
CROQ_DEVICE void wait_all_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

/// Completes all but the last `pending` groups, or more when that is over `Most`.
template <int Most>
CROQ_DEVICE void wait_copies(int pending) {
  if (Most == 0 || pending >= Most) {
    asm volatile("cp.async.wait_group %0;" ::"n"(Most) : "memory");
  } else if constexpr (Most > 0) {
    wait_copies<Most - 1>(pending);
  }
}

// Matrices of 8 rows by 16 bytes. Lanes 8i to 8i + 7 point at the rows of matrix i.

#define CROQ_LOAD_MATRICES(name, modifier)                                                        \
  template <int Count>                                                                            \
  CROQ_DEVICE void name(unsigned* word, const void* row) {                                        \
    if constexpr (Count == 4) {                                                                   \
      asm volatile("ldmatrix.sync.aligned.m8n8.x4" modifier ".shared.b16 {%0, %1, %2, %3}, [%4];" \
                   : "=r"(word[0]), "=r"(word[1]), "=r"(word[2]), "=r"(word[3])                   \
                   : "r"(shared_address(row))                                                     \
                   : "memory");                                                                   \
    } else {                                                                                      \
      /* Two column groups of the upper eight rows. */                                            \
      asm volatile("ldmatrix.sync.aligned.m8n8.x2" modifier ".shared.b16 {%0, %1}, [%2];"         \
                   : "=r"(word[0]), "=r"(word[2])                                                 \
                   : "r"(shared_address(row))                                                     \
                   : "memory");                                                                   \
      word[1] = word[3] = 0;                                                                      \
    }                                                                                             \
  }
CROQ_LOAD_MATRICES(load_matrices, "")
CROQ_LOAD_MATRICES(load_matrices_transposed, ".trans")
#undef CROQ_LOAD_MATRICES

/// Math builtins for `--fast-math`; the rest are as exact as ever.
namespace fast {

constexpr float kLog2E = 1.4426950408889634F;

#define CROQ_APPROXIMATE(name, instruction)    \
  CROQ_DEVICE float name(float x) {            \
    asm(instruction ".f32 %0, %0;" : "+f"(x)); \
    return x;                                  \
  }
CROQ_APPROXIMATE(exp2, "ex2.approx.ftz")
CROQ_APPROXIMATE(log2, "lg2.approx")
CROQ_APPROXIMATE(reciprocal, "rcp.approx.ftz")
CROQ_APPROXIMATE(rsqrt, "rsqrt.approx.ftz")
CROQ_APPROXIMATE(sqrt, "sqrt.approx.ftz")
CROQ_APPROXIMATE(tanh, "tanh.approx")
#undef CROQ_APPROXIMATE

CROQ_DEVICE float divide(float x, float y) {
  asm("div.full.f32 %0, %0, %1;" : "+f"(x) : "f"(y));
  return x;
}
CROQ_DEVICE float exp(float x) { return exp2(x * kLog2E); }
CROQ_DEVICE float log(float x) { return __logf(x); }
CROQ_DEVICE float sin(float x) { return __sinf(x); }
CROQ_DEVICE float cos(float x) { return __cosf(x); }
CROQ_DEVICE float sigmoid(float x) { return reciprocal(1 + exp(-x)); }
CROQ_DEVICE float gelu(float x) {
  return x * sigmoid(x * (1.5957691216057308F + 0.07135481627260025F * x * x));
}

}  // namespace fast
}  // namespace croq::kernel

#include "../kernel/grid.h"
