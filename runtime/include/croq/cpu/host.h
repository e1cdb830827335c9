#pragma once

// The host side of code that was generated for the CPU. Blocks that must be resident together form
// a resident set: one block, a cluster, or a whole cooperative grid. Each core takes one resident
// set at a time.

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <utility>

#include "device.h"

#define CROQ_DEVICE_IS_HOST
#define CROQ_FUNCTION(name) {[](void** croq_arguments) { croq::cpu::invoke(name, croq_arguments); }}

namespace croq::cpu {

using kernel::s64;

/// The most threads of a cooperative launch: about what the largest GPUs hold.
constexpr s64 kMaxGangThreads = 300000;
/// Each guard splits a mapping, of which Linux allows a process some 65,000.
constexpr s64 kMaxGuardedStacks = 16384;
constexpr s64 kAlignment = 1024;

template <typename... Parameters, size_t... Nth>
void invoke(void (*function)(Parameters...), void** arguments, std::index_sequence<Nth...>) {
  function(*static_cast<Parameters*>(arguments[Nth])...);
}
template <typename... Parameters>
void invoke(void (*function)(Parameters...), void** arguments) {
  invoke(function, arguments, std::index_sequence_for<Parameters...>());
}

inline s64 aligned_size(s64 bytes) { return (bytes / kAlignment + 1) * kAlignment; }

/// `CROQ_CPU_CORES`, or all that there are.
inline s64 usable_cores() {
  const char* chosen = getenv("CROQ_CPU_CORES");
  const s64 cores = chosen != nullptr ? strtoll(chosen, nullptr, 10) : 0;
  return kernel::max<s64>(cores > 0 ? cores : sysconf(_SC_NPROCESSORS_ONLN), 1);
}

class Launch {
 public:
  Launch(void (*kernel)(void**), void** arguments, const kernel::LaunchShape& shape)
      : kernel_(kernel),
        arguments_(arguments),
        shape_(shape),
        blocks_(shape.grid[0] * shape.grid[1] * shape.grid[2]),
        blocks_per_set_(shape.cooperative ? blocks_ : shape.cluster_size),
        cores_(Crew::kSharesOneCore ? kernel::min(usable_cores(), blocks_ / blocks_per_set_)
                                    : kernel::min<s64>(2, blocks_ / blocks_per_set_)) {}

  /// Gives null, or why it failed.
  const char* run() {
    if (blocks_per_set_ > kMaxGangThreads / shape_.threads)
      return "a cooperative launch has too many threads to be resident together";
    std::vector<pthread_t> helpers;
    const auto help = [](void* launch) -> void* {
      static_cast<Launch*>(launch)->work();
      return nullptr;
    };
    for (pthread_t helper{}; static_cast<s64>(helpers.size()) + 1 < cores_;) {
      if (pthread_create(&helper, nullptr, help, this) != 0) break;
      helpers.push_back(helper);
    }
    work();
    for (const pthread_t helper : helpers) pthread_join(helper, nullptr);
    return verdict_.failed ? verdict_.message : nullptr;
  }

 private:
  struct ResidentBlocks {
    Launch* launch;
    Crew* crew;
    Block* blocks;
  };

  void work() {
    const s64 shared_bytes = aligned_size(shape_.shared_bytes);
    const s64 threads = blocks_per_set_ * shape_.threads;
    auto* shared = static_cast<char*>(aligned_alloc(kAlignment, blocks_per_set_ * shared_bytes));
    Crew crew(static_cast<int>(threads), threads * cores_ <= kMaxGuardedStacks);
    ResidentBlocks resident{this, &crew,
                            static_cast<Block*>(malloc(blocks_per_set_ * sizeof(Block)))};
    if (shared == nullptr || resident.blocks == nullptr)
      verdict_.fail("there is too little memory");
    while (!verdict_.has_failed()) {
      const s64 first = __atomic_fetch_add(&next_block_, blocks_per_set_, __ATOMIC_RELAXED);
      if (first >= blocks_) break;
      for (s64 nth = 0; nth < blocks_per_set_; ++nth)
        place(resident.blocks, nth, first + nth, shared + nth * shared_bytes);
      if (!crew.run(run_thread, &resident)) verdict_.fail("the system has no room for its threads");
    }
    free(resident.blocks);
    free(shared);
  }

  void place(Block* resident, s64 nth, s64 number, char* shared) const {
    const long long* grid = shape_.grid;
    Block& block = resident[nth];
    const s64 warps = kernel::cdiv<s64>(shape_.threads, kWarpSize);
    memset(&block, 0, offsetof(Block, warps) + warps * sizeof(Warp));
    block.shared = shared;
    block.index =
        make_uint3(number % grid[0], number / grid[0] % grid[1], number / grid[0] / grid[1]);
    block.cluster = &block - nth % shape_.cluster_size;
    block.cluster_size = shape_.cluster_size;
  }

  static void run_thread(void* context, int nth) {
    const ResidentBlocks& resident = *static_cast<const ResidentBlocks*>(context);
    Launch& launch = *resident.launch;
    const auto threads = static_cast<unsigned>(launch.shape_.threads);
    Thread thread;
    thread.crew = resident.crew;
    thread.verdict = &launch.verdict_;
    thread.block = resident.blocks + nth / threads;
    thread.block_index = thread.block->index;
    thread.id = nth % threads;
    blockDim = make_uint3(threads, 1, 1);
    gridDim = make_uint3(launch.shape_.grid[0], launch.shape_.grid[1], launch.shape_.grid[2]);
    become(&thread);
    launch.kernel_(launch.arguments_);
    leave();
  }

  void (*kernel_)(void**);
  void** arguments_;
  kernel::LaunchShape shape_;
  s64 blocks_;
  s64 blocks_per_set_;
  s64 cores_;
  s64 next_block_ = 0;
  Verdict verdict_;
};

}  // namespace croq::cpu

namespace croq::kernel {

struct Function {
  void (*invoke)(void** arguments);
};

/// Device memory is the host's, and a launch ends before the host goes on.
class Device {
 public:
  void start(int /*nth*/) {}

  /// Null if there is no room.
  void* allocate(size_t bytes) { return aligned_alloc(cpu::kAlignment, cpu::aligned_size(bytes)); }
  static void release(void* data) { free(data); }
  void* allocate_in_order(size_t bytes, void* /*stream*/) { return allocate(bytes); }
  void release_in_order(void* data, void* /*stream*/) { release(data); }

  void mark(void* /*stream*/) {}
  void follow_mark(void* /*stream*/) {}
  void order(void* /*first*/, void* /*then*/) {}

  void copy_in(void* to, const void* from, size_t bytes, void* /*stream*/) {
    memcpy(to, from, bytes);
  }
  void copy_out(void* to, const void* from, size_t bytes, void* /*stream*/) {
    memcpy(to, from, bytes);
  }
  void set(void* data, unsigned char value, size_t bytes, void* /*stream*/) {
    memset(data, value, bytes);
  }
  void wait(void* /*stream*/, const char* /*where*/) {}
  void wait_all(const char* /*where*/) {}

  void launch(const Function& function, const LaunchShape& shape, void* /*stream*/,
              void** arguments, const char* where) {
    constexpr double kMaxBlocks = 1e18;
    const long long* grid = shape.grid;
    if (max(grid[0], max(grid[1], grid[2])) > 0x7FFFFFFF ||
        1.0 * grid[0] * grid[1] * grid[2] > kMaxBlocks)
      fail(CROQ_REJECTED, "%s: the grid has too many blocks", where);
    cpu::Launch launch(function.invoke, arguments, shape);
    if (const char* reason = launch.run())
      fail(CROQ_FAILED, "%s: the kernel failed: %s", where, reason);
  }
};

}  // namespace croq::kernel

#include "../kernel/call.h"
