#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include <array>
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

// Limits and sizes that all the architectures share.

constexpr int kWarpSize = 32;
constexpr int kWarpgroupSize = 4 * kWarpSize;
constexpr int kMaxBlockThreads = 1024;
constexpr int kGridAxes = 3;
/// Of the grid's second and third dimension.
constexpr int kMaxMinorGridExtent = 65535;
/// AMD's hardware counts the grid's first axis in threads, with 32 bits.
constexpr int64_t kMaxAmdGridThreads = UINT32_MAX;

constexpr int kMaxRegisters = 255;
/// Threads get registers in multiples of this.
constexpr int kRegisterGranule = 8;
/// The range of `setreg_inc` and `setreg_dec`.
constexpr int kMinRequestedRegisters = 24;
constexpr int kMaxRequestedRegisters = 256;
/// Each of a multiprocessor's schedulers has an equal share of its registers, and holds whole
/// warps.
constexpr int kSchedulers = 4;
constexpr int64_t kMaxLocalBytes = int64_t{512} * 1024;

/// Blocks get shared memory in multiples of this, after the driver has taken some for itself.
constexpr int kSharedGranule = 128;
constexpr int kReservedSharedBytes = 1024;
constexpr int kSharedBanks = 32;
constexpr int kBankBytes = 4;
/// The unit in which global memory is fetched.
constexpr int kSectorBytes = 32;

/// Barrier 0, which is the block's own, included.
constexpr int kNamedBarriers = 16;
/// Of one slot of an event.
constexpr int kEventBytes = 8;
constexpr int kMaxEventArrivals = (1 << 20) - 1;

constexpr int kMaxTmaRank = 5;
constexpr int kMaxTmaBoxExtent = 256;
/// A TMA box's rows and a tensor's strides are multiples of this many bytes.
constexpr int kTmaAlignment = 16;
/// A TMA box starts at a multiple of this many bytes of shared memory.
constexpr int kTmaSharedAlignment = 128;
inline constexpr std::array kTmaPromotionBytes = {64, 128, 256};
inline constexpr std::array kSwizzleBytes = {32, 64, 128};
constexpr int kMaxSwizzleBytes = kSwizzleBytes.back();

/// The K of one dense tensor-core instruction, in bytes of A.
constexpr int kMmaStepBytes = 32;
constexpr int kWgmmaRows = 64;
constexpr int kMaxWgmmaColumns = 256;

/// The limits and abilities of one architecture. Checks, proofs and backends all read them here.
struct Target {
  std::string_view name;
  Vendor vendor = Vendor::Nvidia;
  /// The compute capability times ten, or 0.
  int sm = 0;
  TensorCores tensor_cores = TensorCores::None;
  int64_t shared_bytes = 0;
  int max_threads = kMaxBlockThreads;
  int registers_per_block = 65536;
  /// On one NVIDIA multiprocessor.
  int max_resident_blocks = 32;
  int max_resident_warps = 64;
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

/// The K of one warpgroup step.
int wgmma_step(Type a, bool sparse);
/// A target without tensor cores emulates the instructions of sm_80.
bool has_instruction(const Target& target, const MmaInstruction& instruction);

}  // namespace croq::ir
