#include <fmt/core.h>

#include <iostream>

#include "api/expect.h"
#include "api/run.h"
#include "driver/array_flags.h"
#include "driver/command.h"
#include "driver/progress_line.h"
#include "driver/run_findings.h"
#include "interp/arrays/array_files.h"
#include "interp/npy.h"
#include "support/error.h"
#include "support/system/files.h"
#include "support/system/overwrite.h"

namespace croq::driver {
namespace {

/// What to do with a kernel's outputs.
struct OutputRequest {
  std::string path_of(const api::Output& output) const {
    return fmt::format("{}/{}.npy", directory, output.name);
  }

  /// Empty means that none are written.
  std::string directory;
  api::Expectation expected;
};

/// The names of these files come from the kernel, so the command line alone does not show them.
void check_output_paths(const ir::Kernel& kernel, const OutputRequest& request,
                        const Options& options) {
  std::vector<std::string> inputs = options.operands;
  for (const auto* files : {&options.inputs.files, &request.expected.files}) {
    for (std::string& path : interp::paths_of(*files)) inputs.push_back(std::move(path));
  }
  for (const api::Output& output : api::KernelRun::outputs_of(kernel))
    refuse_to_overwrite("--out", request.path_of(output), inputs);
}

/// Whatever can be refused is refused before the kernel runs.
std::vector<api::Output> interpret(api::LoadedFile& file, const ir::Kernel& kernel,
                                   const OutputRequest& request, const Options& options,
                                   Console& console, api::RunListener listener) {
  if (!request.directory.empty()) check_output_paths(kernel, request, options);
  ProgressLine progress(console);
  const Options shown = progress.attached_to(options);
  api::KernelRun run(file, kernel, shown);
  if (!request.directory.empty()) make_directory(request.directory);
  // Findings come when the run is over, and must not share the line.
  listener.finding = [&progress, print = listener.finding](const Finding& finding) {
    progress.close();
    print(finding);
  };
  return std::move(run).run(listener);
}

void run_kernel(api::LoadedFile& file, const ir::Kernel& kernel, const OutputRequest& request,
                Options options, Console& console, RunFindings& findings) {
  const api::ExpectedOutputs expected(kernel, request.expected, options);
  const std::vector<api::Output> outputs =
      interpret(file, kernel, request, options, console, findings.listener());
  for (const api::Output& output : outputs) {
    findings.output() << output.name << ": " << api::summarise(output.value) << "\n";
    if (!request.directory.empty())
      write_file(request.path_of(output), interp::to_npy(output.value));
  }
  const Scenario scenario = file.report_of(kernel).runs.back();
  for (api::Agreement& agreement : expected.compare(file, outputs, scenario)) {
    if (agreement.agrees) findings.output() << agreement.summary << "\n";
    for (Finding& finding : agreement.findings)
      api::add_finding(file, std::move(finding), options, findings.listener());
  }
}

/// False if the file has no `main`.
bool run_main(api::LoadedFile& file, const Options& options, Console& console,
              RunFindings& findings) {
  api::RunListener listener = findings.listener();
  // Where it can, the program writes to the standard streams itself.
  if (&findings.output() == &std::cout) listener.output = nullptr;
  if (&console.err == &std::cerr) listener.errors = nullptr;
  return api::run_program(file, options.program_arguments, options, listener);
}

class RunCommand : public Command {
 public:
  Usage usage() override {
    std::vector<Flag> flags = expected_.flags();
    flags.insert(flags.begin(), {"--out", "DIR", "Write each output as DIR/NAME.npy", &directory_});
    return {.name = "run",
            .summary = "Run the file's main, or one kernel, on the CPU with all checkers on",
            .flags = std::move(flags)};
  }

  int run(const Options& options, Console& console) override {
    const OutputRequest request{directory_, expected_.resolve()};
    const bool one_kernel = !options.frontend.kernel.empty() || options.inputs.has_any() ||
                            !request.directory.empty() || !request.expected.files.empty();
    if (one_kernel && !options.program_arguments.empty()) {
      throw UsageError("arguments after -- are for main, but the options ask for one kernel");
    }
    api::LoadedFile file = api::load_file(options.operands[0], options);
    const bool runnable = api::is_runnable(file);
    RunFindings findings(file, options, console);
    findings.output() << file.printed;
    if (!runnable) return findings.finish();
    if (!one_kernel && run_main(file, options, console, findings)) {
      return findings.finish();
    }
    if (!options.program_arguments.empty()) {
      throw UsageError(
          fmt::format("'{}' has no main to take the arguments after --", file.report.path));
    }
    if (const ir::Kernel* kernel = file.only_kernel()) {
      run_kernel(file, *kernel, request, options, console, findings);
    }
    return findings.finish();
  }

 private:
  std::string directory_;
  ExpectFlags expected_;
};

}  // namespace

std::unique_ptr<Command> make_run_command() { return std::make_unique<RunCommand>(); }

}  // namespace croq::driver
