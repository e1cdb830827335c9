#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iostream>

#include "api/expect.h"
#include "api/run.h"
#include "driver/command.h"
#include "driver/progress_line.h"
#include "driver/run_findings.h"
#include "interp/npy.h"
#include "support/codes/fault.h"
#include "support/error.h"
#include "support/system/files.h"
#include "support/system/overwrite.h"
#include "support/text.h"

namespace croq::driver {
namespace {

std::optional<double> parse_tolerance(std::string_view option, const std::string& text) {
  if (text.empty()) return std::nullopt;
  double value = -1;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, value).ptr == end && std::isfinite(value) && value >= 0) {
    return value;
  }
  throw UsageError(fmt::format("{} needs a number that is not negative, not '{}'", option, text));
}

/// What to do with a kernel's outputs.
struct OutputRequest {
  std::string path_of(const api::Output& output) const {
    return fmt::format("{}/{}.npy", directory, output.name);
  }

  /// Empty means that none are written.
  std::string directory;
  /// The path of an array for each name.
  std::map<std::string, std::string> expected;
  api::Tolerance tolerance;
};

std::map<std::string, interp::Tensor> read_expected(const ir::Kernel& kernel,
                                                    const OutputRequest& request) {
  std::vector<std::string> names;
  for (const api::Output& output : api::KernelRun::outputs_of(kernel)) names.push_back(output.name);
  std::map<std::string, interp::Tensor> arrays;
  for (const auto& [name, path] : request.expected) {
    if (std::ranges::count(names, name) == 0) {
      throw UsageError(fmt::format("`{}` has no output `{}`; it has {}", kernel.name, name,
                                   names.empty() ? "none" : joined(names)));
    }
    arrays[name] = interp::read_npy(path);
  }
  return arrays;
}

/// The names of these files come from the kernel, so the command line alone does not show them.
void check_output_paths(const ir::Kernel& kernel, const OutputRequest& request,
                        const Options& options) {
  std::vector<std::string> inputs = options.operands;
  for (const auto* files : {&options.inputs.files, &request.expected}) {
    for (const auto& [name, path] : *files) inputs.push_back(path);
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
                const Options& options, Console& console, RunFindings& findings) {
  const std::map<std::string, interp::Tensor> expected = read_expected(kernel, request);
  const std::vector<api::Output> outputs =
      interpret(file, kernel, request, options, console, findings.listener());
  for (const api::Output& output : outputs) {
    findings.output() << output.name << ": " << api::summarise(output.value) << "\n";
    if (!request.directory.empty())
      write_file(request.path_of(output), interp::to_npy(output.value));
  }
  for (const api::Output& output : outputs) {
    if (!expected.contains(output.name)) continue;
    const std::string& path = request.expected.at(output.name);
    const api::Agreement agreement =
        api::compare_with_array(output.value, expected.at(output.name), request.tolerance,
                                fmt::format("'{}', given for `{}`,", path, output.name));
    const std::string text =
        fmt::format("`{}` {} '{}': {}", output.name,
                    agreement.agrees ? "agrees with" : "differs from", path, agreement.detail);
    if (agreement.agrees) {
      findings.output() << printable(text) << "\n";
      continue;
    }
    Finding finding(codes::kUnexpectedOutput, output.location, text);
    finding.kernel = kernel.name;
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
    return {.name = "run",
            .summary = "Run the file's main, or one kernel, on the CPU with all checkers on",
            .flags = {
                {"--out", "DIR", "Write each output as DIR/NAME.npy", &directory_},
                {"--expect", "NAME=FILE.npy", "Compare an output with this array", &expected_},
                {"--atol", "X", "The absolute tolerance of --expect", &absolute_},
                {"--rtol", "X", "The relative tolerance of --expect", &relative_},
            }};
  }

  int run(const Options& options, Console& console) override {
    const OutputRequest request = output_request();
    const bool one_kernel = !options.frontend.kernel.empty() || options.inputs.has_any() ||
                            !request.directory.empty() || !request.expected.empty();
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
  OutputRequest output_request() const {
    OutputRequest request{
        .directory = directory_,
        .tolerance = {parse_tolerance("--atol", absolute_), parse_tolerance("--rtol", relative_)}};
    for (const std::string& setting : expected_) {
      const size_t equals = setting.find('=');
      if (equals == std::string::npos) {
        throw UsageError(fmt::format("--expect needs NAME=FILE.npy, not '{}'", setting));
      }
      request.expected[setting.substr(0, equals)] = setting.substr(equals + 1);
    }
    return request;
  }

  std::string directory_;
  std::vector<std::string> expected_;
  std::string absolute_;
  std::string relative_;
};

}  // namespace

std::unique_ptr<Command> make_run_command() { return std::make_unique<RunCommand>(); }

}  // namespace croq::driver
