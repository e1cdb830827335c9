#include "codegen/cpu/backend.h"

#include <fmt/core.h>

#include "codegen/print/program.h"
#include "codegen/workspace.h"
#include "support/error.h"

namespace croq::codegen::cpu {
namespace {

class CpuPlatform : public Platform {
 public:
  Features features(const ir::Target&) const override {
    return {.clusters = true, .named_barriers = ir::kNamedBarriers - 1, .software_barriers = true};
  }

  std::string device_macro() const override { return "__cplusplus"; }
  std::string device_header(const ir::Target&) const override { return "<croq/cpu/device.h>"; }
  std::string host_header() const override { return "<croq/cpu/host.h>"; }

  std::string build_hint(const ir::Target&, bool fast_math) const override {
    return fmt::format(
        "// c++ -std=c++17 -O2 -pthread -fno-strict-aliasing -ffp-contract={} -I "
        "<prefix>/lib/croq/include",
        fast_math ? "fast" : "off");
  }

  std::string kernel_head(const ir::Launch&, const LaunchPlan&, int) const override {
    return "extern \"C\" void";
  }
};

class CpuBackend : public Backend {
 public:
  std::string_view name() const override { return "cpu"; }
  bool supports(const ir::Target& target) const override {
    return target.vendor == ir::Vendor::Cpu;
  }

  std::string missing_tools(Artifact artifact) const override {
    if (artifact == Artifact::Source || find_host_compiler()) return {};
    return "no C++ compiler was found: install g++, or set CROQ_CXX";
  }

  Command tools() const override { return {find_host_compiler().value_or("")}; }

  std::string print(const Program& program, const Options& options) const override {
    return print_program(program, options, CpuPlatform(), name());
  }

  Compiled compile(std::string_view source, Artifact artifact,
                   const Options& options) const override {
    if (const std::string missing = missing_tools(artifact); !missing.empty())
      throw UsageError(missing);
    if (artifact == Artifact::Source) return {std::string(source), {}};
    Workspace workspace(source, "kernels.cpp", options);
    Command command = Command{*find_host_compiler(),
                              "kernels.cpp",
                              "-std=c++17",
                              "-w",
                              "-O2",
                              "-pthread",
                              "-fno-strict-aliasing",
                              options.fast_math ? "-ffp-contract=fast" : "-ffp-contract=off",
                              "-o",
                              "output"} +
                      workspace.includes();
    if (artifact != Artifact::Executable)
      command = command + Command{fmt::format("-D{}", kLibraryMacro), "-fPIC"};
    if (artifact == Artifact::Device)
      command = command + Command{fmt::format("-D{}", kDeviceOnlyMacro), "-c"};
    if (artifact == Artifact::Shared) command = command + Command{"-shared", "-fvisibility=hidden"};
    workspace.run(command);
    return workspace.take("output");
  }
};

}  // namespace

const Backend& backend() {
  static const CpuBackend instance;
  return instance;
}

}  // namespace croq::codegen::cpu
