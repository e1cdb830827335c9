#include "codegen/hip/backend.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "codegen/cuda/backend.h"
#include "codegen/print/program.h"
#include "codegen/workspace.h"
#include "support/error.h"

namespace croq::codegen::hip {
namespace {

std::string contraction(bool fast_math) {
  return fast_math ? "-ffp-contract=fast" : "-ffp-contract=off";
}

class HipPlatform : public Platform {
 public:
  Features features(const ir::Target& target) const override {
    return {.named_barriers = ir::kNamedBarriers - 1,
            .software_barriers = true,
            .lockstep_threads = target.lockstep_threads};
  }

  std::string device_macro() const override { return "__cplusplus"; }
  std::string device_header(const ir::Target&) const override { return "<croq/hip/device.h>"; }
  std::string host_header() const override { return "<croq/hip/host.h>"; }

  std::string build_hint(const ir::Target& target, bool fast_math) const override {
    return fmt::format("// hipcc -std=c++17 -O2 --offload-arch={} {} -I <prefix>/lib/croq/include",
                       target.name, contraction(fast_math));
  }

  /// The second argument of HIP's `__launch_bounds__` does not count blocks, so it is left out.
  std::string kernel_head(const ir::Launch& launch, const LaunchPlan&,
                          int max_threads) const override {
    return fmt::format("extern \"C\" __global__ void __launch_bounds__({})",
                       std::max(max_threads, launch.max_threads));
  }
};

std::optional<std::string> find_hipcc() {
  Command candidates;
  if (const char* home = std::getenv("ROCM_PATH"))
    candidates.push_back(std::string(home) + "/bin/hipcc");
  return find_tool("CROQ_HIPCC", candidates + Command{"hipcc", "/opt/rocm/bin/hipcc"});
}

Command amd_command(Artifact artifact, const Options& options) {
  Command common = {*find_hipcc(), fmt::format("--offload-arch={}", options.target->name),
                    contraction(options.fast_math)};
  if (artifact == Artifact::Device)
    return common + Command{"--cuda-device-only", "--no-gpu-bundle-output", "-c"};
  if (artifact == Artifact::Executable) return common;
  return common + Command{"-shared", "-fPIC", "-fvisibility=hidden"};
}

/// The same source for this machine's NVIDIA GPU, through the headers in `runtime/include/nvidia`.
Command nvidia_command(Artifact artifact, const Options& options) {
  Command common = {*cuda::find_nvcc(),
                    "-x",
                    "cu",
                    "-arch=native",
                    "-Iinclude/nvidia",
                    "--expt-relaxed-constexpr",
                    "-Xcompiler=-ffp-contract=off",
                    fmt::format("-fmad={}", options.fast_math)};
  if (artifact == Artifact::Device) return common + Command{"-cubin"};
  if (artifact == Artifact::Executable) return common;
  return common + Command{"-shared", "-Xcompiler=-fPIC,-fvisibility=hidden"};
}

class HipBackend : public Backend {
 public:
  std::string_view name() const override { return "hip"; }
  bool supports(const ir::Target& target) const override {
    return target.vendor == ir::Vendor::Amd;
  }

  std::string missing_tools(Artifact artifact) const override {
    if (artifact == Artifact::Source) return {};
    if (runs_on_nvidia()) return cuda::backend().missing_tools(artifact);
    return find_hipcc() ? "" : "hipcc was not found: install ROCm, or set ROCM_PATH or CROQ_HIPCC";
  }

  Command tools() const override {
    return runs_on_nvidia() ? cuda::backend().tools() : Command{find_hipcc().value_or("")};
  }

  std::string print(const Program& program, const Options& options) const override {
    return print_program(program, options, HipPlatform(), name());
  }

  Compiled compile(std::string_view source, Artifact artifact,
                   const Options& options) const override {
    if (const std::string missing = missing_tools(artifact); !missing.empty())
      throw UsageError(missing);
    if (artifact == Artifact::Source) return {std::string(source), {}};
    Workspace workspace(source, "kernels.hip", options);
    Command command =
        runs_on_nvidia() ? nvidia_command(artifact, options) : amd_command(artifact, options);
    if (artifact != Artifact::Executable) command.push_back(fmt::format("-D{}", kLibraryMacro));
    if (artifact == Artifact::Device) {
      command = command + Command{fmt::format("-D{}", kDeviceOnlyMacro),
                                  fmt::format("-D{}", kKernelsOnlyMacro)};
    }
    workspace.run(command + Command{"kernels.hip", "-std=c++17", "-w", "-O2", "-o", "output"} +
                  workspace.includes());
    return workspace.take("output");
  }
};

}  // namespace

bool runs_on_nvidia() {
  const char* platform = std::getenv("HIP_PLATFORM");
  return platform != nullptr && std::string_view(platform) == "nvidia";
}

const Backend& backend() {
  static const HipBackend instance;
  return instance;
}

}  // namespace croq::codegen::hip
