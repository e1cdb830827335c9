#include "ir/target.h"

#include <algorithm>
#include <array>

namespace croq::ir {
namespace {

constexpr int64_t kKiB = 1024;

constexpr std::array<Target, 7> kTargets{{
    {.name = "sm_80", .sm = 80, .tensor_cores = TensorCores::Ampere, .shared_bytes = 163 * kKiB},
    {.name = "sm_86",
     .sm = 86,
     .tensor_cores = TensorCores::Ampere,
     .shared_bytes = 99 * kKiB,
     .max_resident_blocks = 16,
     .max_resident_warps = 48},
    {.name = "sm_90",
     .sm = 90,
     .tensor_cores = TensorCores::Hopper,
     .shared_bytes = 227 * kKiB,
     .max_cluster_size = 8,
     .has_tma = true},
    {.name = "sm_90a",
     .sm = 90,
     .tensor_cores = TensorCores::Hopper,
     .shared_bytes = 227 * kKiB,
     .max_cluster_size = 8,
     .has_tma = true,
     .has_wgmma = true},
    {.name = "gfx1030", .vendor = Vendor::Amd, .shared_bytes = 64 * kKiB, .lockstep_threads = 32},
    {.name = "gfx90a", .vendor = Vendor::Amd, .shared_bytes = 64 * kKiB, .lockstep_threads = 64},
    {.name = "cpu", .vendor = Vendor::Cpu, .shared_bytes = 1024 * kKiB, .max_cluster_size = 8},
}};

/// Operand types that the instruction set treats alike.
enum class Family : uint8_t { None, Half, Brain, Tensor32, Double, Byte, Nibble, Bit, Float8 };

Family family_of(Type type) {
  if (type == Type::F16) return Family::Half;
  if (type == Type::BF16) return Family::Brain;
  if (type == Type::TF32 || type == Type::F32) return Family::Tensor32;
  if (type == Type::F64) return Family::Double;
  if (type == Type::S8 || type == Type::U8) return Family::Byte;
  if (type == Type::S4 || type == Type::U4) return Family::Nibble;
  if (type == Type::Bin1) return Family::Bit;
  return type == Type::F8E4M3 || type == Type::F8E5M2 ? Family::Float8 : Family::None;
}

bool accumulates_in(Family family, Type type) {
  switch (family) {
    case Family::None: return false;
    case Family::Half:
    case Family::Float8: return type == Type::F16 || type == Type::F32;
    case Family::Brain:
    case Family::Tensor32: return type == Type::F32;
    case Family::Double: return type == Type::F64;
    case Family::Byte:
    case Family::Nibble:
    case Family::Bit: return type == Type::S32;
  }
  return false;
}

/// The shapes of `wmma`, `mma` and `mma.sp` in the PTX manual, and the first `sm` with each.
struct WarpShape {
  Family family;
  int m, n, k;
  int sm = 80;
  bool sparse = false;
};

constexpr bool kSparse = true;
constexpr auto kWarpShapes = std::to_array<WarpShape>({
    // clang-format off
    {Family::Half, 16, 16, 16}, {Family::Half, 32, 8, 16}, {Family::Half, 8, 32, 16},
    {Family::Half, 8, 8, 4}, {Family::Half, 16, 8, 8}, {Family::Half, 16, 8, 16},
    {Family::Half, 16, 8, 16, 80, kSparse}, {Family::Half, 16, 8, 32, 80, kSparse},
    {Family::Brain, 16, 16, 16}, {Family::Brain, 32, 8, 16}, {Family::Brain, 8, 32, 16},
    {Family::Brain, 16, 8, 8}, {Family::Brain, 16, 8, 16},
    {Family::Brain, 16, 8, 16, 80, kSparse}, {Family::Brain, 16, 8, 32, 80, kSparse},
    {Family::Tensor32, 16, 16, 8}, {Family::Tensor32, 16, 8, 4}, {Family::Tensor32, 16, 8, 8},
    {Family::Double, 8, 8, 4}, {Family::Double, 16, 8, 4, 90},
    {Family::Double, 16, 8, 8, 90}, {Family::Double, 16, 8, 16, 90},
    {Family::Byte, 16, 16, 16}, {Family::Byte, 32, 8, 16}, {Family::Byte, 8, 32, 16},
    {Family::Byte, 8, 8, 16}, {Family::Byte, 16, 8, 16}, {Family::Byte, 16, 8, 32},
    {Family::Byte, 16, 8, 32, 80, kSparse}, {Family::Byte, 16, 8, 64, 80, kSparse},
    {Family::Nibble, 8, 8, 32}, {Family::Nibble, 16, 8, 32}, {Family::Nibble, 16, 8, 64},
    {Family::Bit, 8, 8, 128}, {Family::Bit, 16, 8, 128}, {Family::Bit, 16, 8, 256},
    {Family::Float8, 16, 8, 16, 89}, {Family::Float8, 16, 8, 32, 89},
    {Family::Float8, 16, 8, 64, 89, kSparse},
    // clang-format on
});

bool is_wgmma(Family family, const MmaInstruction& instruction) {
  if (family == Family::Double || family == Family::Nibble) return false;
  if (instruction.sparse && (family == Family::Tensor32 || family == Family::Bit)) return false;
  const int64_t n = instruction.n;
  const bool coarse = instruction.accumulator == Type::S32 && n > 32;
  return n >= 8 && n <= kMaxWgmmaColumns && n % (coarse ? 16 : 8) == 0 &&
         instruction.k == wgmma_step(instruction.a, instruction.sparse);
}

}  // namespace

int entry_registers(const Target& target, const RegisterLimits& limits) {
  const int warps = (limits.threads + kWarpSize - 1) / kWarpSize * std::max(limits.min_blocks, 1);
  const int busiest = std::max((warps + kSchedulers - 1) / kSchedulers, 1);
  const int share = target.registers_per_block / kSchedulers / kWarpSize / busiest;
  const int cap = limits.max_registers > 0 ? limits.max_registers : kMaxRegisters + 1;
  return std::min(share, cap) / kRegisterGranule * kRegisterGranule;
}

int wgmma_step(Type a, bool sparse) { return (sparse ? 2 : 1) * 8 * kMmaStepBytes / bit_width(a); }

bool has_instruction(const Target& target, const MmaInstruction& instruction) {
  const Family family = family_of(instruction.a);
  if (family != family_of(instruction.b) || !accumulates_in(family, instruction.accumulator)) {
    return false;
  }
  // Other vendors' targets take every MMA of the newest GPU, in its portable form.
  if (target.vendor != Vendor::Nvidia) return has_instruction(default_target(), instruction);
  if (instruction.m == kWgmmaRows) return target.has_wgmma && is_wgmma(family, instruction);
  return std::ranges::any_of(kWarpShapes, [&](const WarpShape& shape) {
    return shape.family == family && shape.m == instruction.m && shape.n == instruction.n &&
           shape.k == instruction.k && shape.sparse == instruction.sparse &&
           shape.sm <= std::max(target.sm, 80);
  });
}

std::span<const Target> all_targets() { return kTargets; }

const Target* find_target(std::string_view name) {
  for (const Target& target : kTargets) {
    if (target.name == name) return &target;
  }
  return nullptr;
}

const Target& default_target() { return *find_target("sm_90a"); }

}  // namespace croq::ir
