#include "codegen/cuda/backend.h"

#include <fmt/core.h>

#include <cstdlib>

#include "codegen/cuda/instructions.h"
#include "codegen/print/program.h"
#include "codegen/workspace.h"
#include "support/error.h"

namespace croq::codegen::cuda {
namespace {

constexpr int kHopper = 90;

/// Code for this GPU alone.
std::string exact_gencode(const ir::Target& target) {
  const std::string_view number = target.name.substr(target.name.find('_') + 1);
  return fmt::format("-gencode=arch=compute_{0},code=sm_{0}", number);
}

/// Code for a GPU before Hopper also carries PTX, so that later ones can run it.
std::string portable_gencode(const ir::Target& target) {
  return target.sm < kHopper ? fmt::format("-arch={}", target.name) : exact_gencode(target);
}

class CudaPlatform : public Platform {
 public:
  Features features(const ir::Target& target) const override { return features_of(target); }

  std::string device_macro() const override { return "__CUDACC__"; }
  std::string device_header(const ir::Target& target) const override {
    return target.sm >= kHopper ? "<croq/cuda/hopper.h>" : "<croq/cuda/device.h>";
  }
  std::string host_header() const override { return "<croq/cuda/host.h>"; }

  std::string build_hint(const ir::Target& target, bool fast_math) const override {
    return fmt::format("// nvcc -std=c++17 -O2 {} -fmad={} -I <prefix>/lib/croq/include",
                       portable_gencode(target), fast_math);
  }

  std::string kernel_head(const ir::Launch& launch, const LaunchPlan& plan,
                          int max_threads) const override {
    std::string head = "extern \"C\" __global__ void";
    if (launch.cluster_size > 1)
      head += fmt::format(" __cluster_dims__({}, 1, 1)", launch.cluster_size);
    if (plan.max_registers > 0) return head + fmt::format(" __maxnreg__({})", plan.max_registers);
    // `setmaxnreg` is ignored unless the number of resident blocks is stated.
    const int blocks = std::max(launch.min_blocks, plan.sets_registers ? 1 : 0);
    return head + fmt::format(" __launch_bounds__({}{})", std::max(max_threads, launch.max_threads),
                              blocks > 0 ? fmt::format(", {}", blocks) : "");
  }

  Instruction instruction(const MmaForm& form) const override { return mma_instruction(form); }
  Instruction instruction(const TmaForm& form) const override { return tma_instruction(form); }
};

class CudaBackend : public Backend {
 public:
  std::string_view name() const override { return "cuda"; }
  bool supports(const ir::Target& target) const override { return target.sm > 0; }

  std::string missing_tools(Artifact artifact) const override {
    if (artifact == Artifact::Source) return {};
    if (!find_nvcc())
      return "nvcc was not found: install the CUDA Toolkit, or set CUDA_HOME or CROQ_NVCC";
    return find_host_compiler() ? "" : "no C++ compiler was found: install g++, or set CROQ_CXX";
  }

  Command tools() const override {
    return {find_nvcc().value_or(""), find_host_compiler().value_or("")};
  }

  std::string print(const Program& program, const Options& options) const override {
    if (!supports(*options.target)) {
      throw UsageError(
          fmt::format("{} is not an architecture of the cuda backend", options.target->name));
    }
    return print_program(program, options, CudaPlatform(), name());
  }

  Compiled compile(std::string_view source, Artifact artifact,
                   const Options& options) const override {
    if (const std::string missing = missing_tools(artifact); !missing.empty())
      throw UsageError(missing);
    if (artifact == Artifact::Source) return {std::string(source), {}};
    Workspace workspace(source, "kernels.cu", options);
    const bool portable = artifact != Artifact::Device;
    const std::string library = fmt::format("-D{}", kLibraryMacro);
    const Command nvcc =
        Command{*find_nvcc(),
                "kernels.cu",
                "-std=c++17",
                "-w",
                "-Xptxas=-v",
                "--expt-relaxed-constexpr",
                portable ? portable_gencode(*options.target) : exact_gencode(*options.target),
                fmt::format("-fmad={}", options.fast_math)} +
        workspace.includes();
    const Command device = nvcc + Command{library, fmt::format("-D{}", kDeviceOnlyMacro)};
    const Command whole =
        nvcc + Command{"-O2", "-Xcompiler=-ffp-contract=off", "-ldl", "-o", "output"};
    if (artifact == Artifact::Device) {
      workspace.run(device +
                    Command{fmt::format("-D{}", kKernelsOnlyMacro), "-cubin", "-o", "output"} +
                    (options.line_directives ? Command{"-lineinfo"} : Command{}));
    } else if (artifact == Artifact::Executable) {
      workspace.run(whole);
    } else if (source.find(kHostCallsCppLine) != std::string_view::npos) {
      workspace.run(whole + Command{library, "-shared", "-Xcompiler=-fPIC,-fvisibility=hidden"});
    } else {
      // The host code then needs nothing of the toolkit, and the library stays small.
      workspace.run(device + Command{"-fatbin", "-Xfatbin=-compress-all", "-o", "image"});
      workspace.run(Command{*find_host_compiler(), "-x", "c++", "kernels.cu", "-std=c++17", "-w",
                            "-Og", "-s", "-shared", "-fPIC", "-fvisibility=hidden",
                            "-ffp-contract=off", "-DCROQ_IMAGE=\"image\"", "-ldl", "-o", "output"} +
                    workspace.includes());
    }
    return workspace.take("output");
  }
};

}  // namespace

Features features_of(const ir::Target& target) {
  return {.async_copies = true,
          .warp_mma = true,
          .fp8_warp_mma = target.sm >= kHopper,
          .matrix_stores = target.sm >= kHopper,
          .tma = target.has_tma,
          .warpgroup_mma = target.has_wgmma,
          .clusters = target.max_cluster_size > 1,
          .approximate_math = true,
          .named_barriers = ir::kNamedBarriers - 1};
}

std::optional<std::string> find_nvcc() {
  Command candidates;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const char* home = std::getenv(variable))
      candidates.push_back(std::string(home) + "/bin/nvcc");
  }
  candidates.insert(candidates.end(), {"nvcc", "/usr/local/cuda/bin/nvcc"});
  return find_tool("CROQ_NVCC", candidates);
}

const Backend& backend() {
  static const CudaBackend instance;
  return instance;
}

}  // namespace croq::codegen::cuda
