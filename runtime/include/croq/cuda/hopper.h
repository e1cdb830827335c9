#pragma once

// The primitives that need compute capability 9.0: clusters, the copy engine and warpgroup MMAs.

#include "device.h"
#include "tensor_map.h"

namespace croq::kernel {

/// Orders this thread's ordinary accesses with those of the copy engine and the tensor cores.
CROQ_DEVICE void fence_proxy_shared() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}
CROQ_DEVICE void fence_proxy() { asm volatile("fence.proxy.async;" ::: "memory"); }

// Clusters.

CROQ_DEVICE int cluster_rank() {
  int rank;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  return rank;
}

CROQ_DEVICE void sync_cluster() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}
CROQ_DEVICE void fence_cluster() { asm volatile("fence.acq_rel.cluster;" ::: "memory"); }

/// The same place in another block's shared memory.
template <typename T>
CROQ_DEVICE T* in_block(T* place, int rank) {
  asm("mapa.u64 %0, %0, %1;" : "+l"(place) : "r"(rank));
  return place;
}

CROQ_DEVICE unsigned address_in_block(const void* place, int rank) {
  unsigned address = shared_address(place);
  asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank));
  return address;
}

CROQ_DEVICE void arrive_in_cluster(Event* event, int blocks) {
#pragma unroll
  for (int rank = 0; rank < blocks; ++rank) {
    asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(address_in_block(event, rank))
                 : "memory");
  }
}

// The copy engine.

CROQ_DEVICE void expect_bytes(Event* event, int bytes) {
  asm volatile("mbarrier.expect_tx.shared.b64 [%0], %1;" ::"r"(shared_address(event)), "r"(bytes)
               : "memory");
}

/// For bytes that this thread wrote itself, in place of the engine.
CROQ_DEVICE void deliver_bytes(Event* event, int bytes, int rank) {
  fence_cluster();
  asm volatile("mbarrier.complete_tx.relaxed.cluster.shared::cluster.b64 [%0], %1;" ::"r"(
                   address_in_block(event, rank)),
               "r"(bytes)
               : "memory");
}

CROQ_DEVICE void commit_stores() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }

/// Until the engine has read the source of every store that this thread committed.
CROQ_DEVICE void wait_store_sources() {
  asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
}

CROQ_DEVICE u64 evict_first() {
  u64 policy;
  asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
  return policy;
}
CROQ_DEVICE u64 evict_last() {
  u64 policy;
  asm("createpolicy.fractional.L2::evict_last.b64 %0, 1.0;" : "=l"(policy));
  return policy;
}

// Four matrices of 8 rows by 16 bytes, addressed as for `load_matrices`.

#define CROQ_STORE_MATRICES(name, modifier)                                                     \
  CROQ_DEVICE void name(void* row, const unsigned* word) {                                      \
    asm volatile("stmatrix.sync.aligned.m8n8.x4" modifier ".shared.b16 [%0], {%1, %2, %3, %4};" \
                 :                                                                              \
                 : "r"(shared_address(row)), "r"(word[0]), "r"(word[1]), "r"(word[2]),          \
                   "r"(word[3])                                                                 \
                 : "memory");                                                                   \
  }
CROQ_STORE_MATRICES(store_matrices, "")
CROQ_STORE_MATRICES(store_matrices_transposed, ".trans")
#undef CROQ_STORE_MATRICES

// Warpgroup MMAs.

/// A matrix in shared memory, as the tensor cores are told of it.
struct Descriptor {
  unsigned low;
  unsigned high;

  CROQ_DEVICE Descriptor(const void* start, int swizzle, int leading_bytes, int stride_bytes)
      : low((shared_address(start) >> 4 & 0x3FFF) | leading_bytes >> 4 << 16),
        high(stride_bytes >> 4 | (swizzle == 128  ? 1U
                                  : swizzle == 64 ? 2U
                                                  : swizzle / 32 * 3U)
                                     << 30) {}

  /// The matrix that starts `bytes` further on.
  CROQ_DEVICE u64 at(int bytes) const {
    u64 both;
    asm("mov.b64 %0, {%1, %2};" : "=l"(both) : "r"(low + (bytes >> 4)), "r"(high));
    return both;
  }
};

CROQ_DEVICE void begin_mmas() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
CROQ_DEVICE void commit_mmas() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int Pending>
CROQ_DEVICE void wait_mmas() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

/// Keeps the compiler from moving accesses to these registers across a fence or a wait, which do
/// not name them. It emits nothing.
template <typename T, int Slots>
CROQ_DEVICE void pin(Fragment<T, Slots>& fragment) {
#pragma unroll
  for (int nth = 0; nth < fragment.kWords; ++nth) {
    if constexpr (kSame<T, float>) {
      asm volatile("" : "+f"(fragment.at[nth]));
    } else {
      asm volatile("" : "+r"(fragment.word[nth]));
    }
  }
}

template <typename T, int Count>
CROQ_DEVICE void pin(T (&fragments)[Count]) {
#pragma unroll
  for (T& fragment : fragments) pin(fragment);
}

/// Says that these registers hold nothing of use.
template <typename T, int Slots>
CROQ_DEVICE void forget(Fragment<T, Slots>& fragment) {
#pragma unroll
  for (int nth = 0; nth < fragment.kWords; ++nth) {
    if constexpr (kSame<T, float>) {
      asm volatile("" : "=f"(fragment.at[nth]));
    } else {
      asm volatile("" : "=r"(fragment.word[nth]));
    }
  }
}

template <int Count>
CROQ_DEVICE void raise_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count));
}
template <int Count>
CROQ_DEVICE void lower_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count));
}

}  // namespace croq::kernel
