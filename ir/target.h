#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "ir/type.h"

namespace croq::ir {

enum class Vendor : uint8_t { Nvidia, Amd, Cpu };

/// Whose arithmetic an MMA has.
enum class TensorCores : uint8_t {
  /// Fused multiply-adds in `F32`, in ascending K.
  None,
  Ampere,
  Hopper,
};

// Limits that all the architectures share.
constexpr int kGridAxes = 3;
/// Of the grid's second and third dimension.
constexpr int kMaxMinorGridExtent = 65535;
constexpr int kMaxRegisters = 255;
constexpr int64_t kMaxLocalBytes = int64_t{512} * 1024;
constexpr int kNamedBarriers = 16;
constexpr int kMaxTmaRank = 5;
constexpr int kMaxTmaBoxExtent = 256;
/// A TMA box's rows and a tensor's strides are multiples of this many bytes.
constexpr int kTmaAlignment = 16;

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

/// What a launch tells the assembler about registers: `launch_bounds` and `maxnreg`, or 0.
struct RegisterLimits {
  int threads = 0;
  int min_blocks = 0;
  int max_registers = 0;
};

constexpr int kRegisterGranule = 8;
/// The registers that ptxas gives each thread at the start of a kernel that moves them between
/// warpgroups, and the most that it may use in any other. `kMaxRegisters` takes the room of 256.
int entry_registers(const Target& target, const RegisterLimits& limits);

/// One hardware step of an MMA. `k` counts dense columns, also when A is 2:4 sparse.
struct MmaInstruction {
  Type a = Type::F16;
  Type b = Type::F16;
  Type accumulator = Type::F32;
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  bool sparse = false;
};

constexpr int kWgmmaRows = 64;
/// The K of one warpgroup step: 32 bytes of A.
int wgmma_step(Type a, bool sparse);
/// A target without tensor cores emulates the instructions of sm_80.
bool has_instruction(const Target& target, const MmaInstruction& instruction);

}  // namespace croq::ir
