#include "difftest/device_arithmetic.h"

#include <fmt/core.h>

#include <algorithm>

#include "difftest/prepare.h"
#include "ir/analysis/regions.h"

namespace croq::difftest {

std::optional<ir::Target> as_run_on(const ir::Target& target, std::string_view device) {
  const size_t open = device.rfind("(sm_");
  if (target.vendor != ir::Vendor::Nvidia || open == std::string_view::npos ||
      !device.ends_with(')')) {
    return target;
  }
  const ir::Target* own = ir::find_target(device.substr(open + 1, device.size() - open - 2));
  if (own == nullptr) return std::nullopt;
  ir::Target result = target;
  result.tensor_cores = own->tensor_cores;
  return result;
}

void expect_arithmetic_of(std::string_view device, Unit& unit, const Original& original) {
  const std::optional<ir::Target> target = as_run_on(*unit.language.target, device);
  if (unit.fast_numerics || (target && target->tensor_cores == unit.language.target->tensor_cores))
    return;
  frontend::Compilation compilation;
  Sources sources;
  if (original.module == nullptr)
    compilation = frontend::compile(sources, sources.add(unit.path, unit.text), unit.language);
  const ir::Module* module = original.module != nullptr ? original.module : &compilation.module;
  for (CompiledKernel& compiled : unit.compiled_kernels) {
    const ir::Kernel* kernel = find_kernel(module, compiled.kernel);
    if (kernel != nullptr && !ir::contains<ir::Mma>(*kernel, kernel->body)) continue;
    for (Case& work : compiled.cases) {
      if (work.outputs.empty()) continue;
      std::optional<Case> again;
      if (kernel != nullptr && target) {
        const bool keeps_values = std::ranges::all_of(
            work.outputs, [](const Output& output) { return output.hashes.empty(); });
        const interp::RunOptions options{.target = &*target, .device_code = original.device_code};
        again = interpret_again(*kernel, work, options, keeps_values).work;
      }
      if (again) {
        work.outputs = std::move(again->outputs);
        continue;
      }
      compiled.unknown_arithmetic =
          target ? fmt::format(
                       "the results were worked out for the tensor cores of {}, and cannot "
                       "be worked out again here for {}",
                       target->name, device)
                 : fmt::format("Croq has no model of the tensor cores of {}", device);
    }
  }
}

}  // namespace croq::difftest
