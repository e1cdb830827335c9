#include "api/code_generator.h"

#include <fmt/core.h>

#include "api/layer_options.h"
#include "codegen/contract_checks.h"
#include "host/device_functions.h"
#include "ir/analysis/reuse.h"
#include "support/error.h"

namespace croq::api {
namespace {

/// Runs could miss the one shape or input on which two buffers at one address are both in use.
void require_proof_of_reuses(const ir::Kernel& kernel, const std::vector<ir::Reuse>& reuses,
                             const Options& options) {
  verdict::Options for_any_input = verdict_options(options);
  for_any_input.inputs = {};
  for_any_input.judges_values = false;
  FileReport scratch;
  KernelReport report = verdict::verify_kernel(scratch, kernel, for_any_input);
  if (options.cancellation.is_due()) throw ChecksUnfinished(kernel);
  for (const Property property : {Property::Race, Property::Uninit}) {
    if (report.outcomes[property].verdict == Verdict::Proved) continue;
    throw UsageError(
        fmt::format("`{}` fits in shared memory only if `{}` takes over the memory of `{}`, which "
                    "needs a proof of `{}`; `croq verify` shows what prevents one",
                    kernel.name, kernel[reuses[0].later].name, kernel[reuses[0].earlier].name,
                    name_of(property)));
  }
}

}  // namespace

codegen::Program program_of(const LoadedFile& file) {
  codegen::Program program{.module = &file.module};
  for (const ir::Kernel* kernel : file.valid_kernels()) {
    program.entries.push_back({.kernel = kernel, .sources = &file.report.sources});
  }
  if (program.entries.size() < file.report.kernels.size()) {
    throw UsageError(fmt::format("'{}' has a kernel that cannot be compiled", file.report.path));
  }
  return program;
}

const verdict::GuardedKernel& CodeGenerator::guarded(const ir::Kernel& kernel) {
  if (const auto found = guarded_.find(&kernel); found != guarded_.end()) return found->second;
  // That proof holds only under the inferred checks.
  const std::vector<ir::Reuse> reuses = ir::reuses_in(kernel);
  if (!reuses.empty()) require_proof_of_reuses(kernel, reuses, options_);
  if ((checks_ == EntryChecks::Stated && reuses.empty()) ||
      options_.runtime_checks == codegen::RuntimeChecks::None)
    return guarded_[&kernel] = {kernel};
  verdict::Options settings = verdict_options(options_);
  std::unique_ptr<interp::DeviceCode> device_code;
  if (codegen::calls_cpp(kernel)) {
    // Nothing is reported, so the headers that this adds are not needed afterwards.
    Sources sources = file_.report.sources;
    device_code = host::load_device_functions(file_.module, sources, compile_options(options_));
    settings.device_code = device_code.get();
  }
  verdict::GuardedKernel result = verdict::guard_kernel(kernel, settings);
  if (options_.cancellation.is_due()) throw ChecksUnfinished(kernel);
  return guarded_[&kernel] = std::move(result);
}

ir::Kernel CodeGenerator::optimised(const ir::Kernel& kernel) {
  const ir::Target& target = *options_.frontend.target;
  return codegen::optimise(
      codegen::with_contract_checks(guarded(kernel).kernel, target, options_.runtime_checks),
      target, options_.runtime_checks);
}

codegen::Entry CodeGenerator::entry_of(const ir::Kernel& kernel) {
  const verdict::GuardedKernel& entry = guarded(kernel);
  return {.kernel = &entry.kernel,
          .sources = &file_.report.sources,
          .bounds_proved = entry.bounds_proved};
}

std::string CodeGenerator::source_of(std::span<const ir::Kernel* const> kernels,
                                     const codegen::Options& settings, Cpp cpp,
                                     std::span<const codegen::Entry> variants) {
  codegen::Program program;
  bool with_cpp = cpp == Cpp::Always;
  for (const ir::Kernel* kernel : kernels) {
    program.entries.push_back(entry_of(*kernel));
    with_cpp |= codegen::calls_cpp(*kernel);
  }
  program.entries.insert(program.entries.end(), variants.begin(), variants.end());
  if (with_cpp) program.module = &file_.module;
  return chosen_backend(options_).generate(program, settings);
}

}  // namespace croq::api
