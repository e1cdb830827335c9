#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace croq::ir {

enum class Vendor : uint8_t { Nvidia, Amd, Cpu };

/// Whose arithmetic an MMA has.
enum class TensorCores : uint8_t {
  /// Fused multiply-adds in `F32`, in ascending K.
  None,
  Ampere,
  Hopper,
};

/// The limits and abilities of one architecture. Checks, proofs and backends all read them here.
struct Target {
  std::string_view name;
  Vendor vendor = Vendor::Nvidia;
  /// The compute capability times ten, or 0.
  int sm = 0;
  TensorCores tensor_cores = TensorCores::None;
  int64_t shared_bytes = 0;
  int max_threads = 1024;
  int registers_per_block = 65536;
  int max_cluster_size = 1;
  bool has_tma = false;
  bool has_wgmma = false;
  /// The threads that share one program counter.
  int lockstep_threads = 1;
};

std::span<const Target> all_targets();
/// Null if there is none of that name.
const Target* find_target(std::string_view name);
const Target& default_target();

}  // namespace croq::ir
