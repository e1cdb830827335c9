#include "ir/target.h"

#include <array>

namespace croq::ir {
namespace {

constexpr int64_t kKiB = 1024;

constexpr std::array<Target, 7> kTargets{{
    {.name = "sm_80", .sm = 80, .tensor_cores = TensorCores::Ampere, .shared_bytes = 163 * kKiB},
    {.name = "sm_86", .sm = 86, .tensor_cores = TensorCores::Ampere, .shared_bytes = 99 * kKiB},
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

}  // namespace

std::span<const Target> all_targets() { return kTargets; }

const Target* find_target(std::string_view name) {
  for (const Target& target : kTargets) {
    if (target.name == name) return &target;
  }
  return nullptr;
}

const Target& default_target() { return *find_target("sm_90a"); }

}  // namespace croq::ir
