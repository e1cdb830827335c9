#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iostream>

#include "driver/command.h"
#include "driver/device_code.h"
#include "driver/run/inputs.h"
#include "driver/run/run_kernel.h"
#include "host/cpp_source.h"
#include "host/program.h"
#include "support/error.h"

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

bool chooses_inputs(const Options& options) {
  Scenario seeded;
  seeded.seed = options.scenario.seed;
  return !options.frontend.kernel.empty() || !options.tensor_files.empty() ||
         options.scenario != seeded;
}

/// Nothing if the program can write there itself.
std::function<void(std::string_view)> relay_to(std::ostream& stream, const std::ostream& standard) {
  if (&stream == &standard) return nullptr;
  return [&stream](std::string_view text) { stream << text; };
}

/// False if the file turns out to have no `main`.
bool run_program(LoadedFile& file, const Options& options, Console& console,
                 RunFindings& findings) {
  host::Program program(file.module, file.report.sources, compile_options(options));
  for (const Finding& error : program.errors()) findings.add(error);
  if (!program.has_main()) return !program.errors().empty();

  const std::unique_ptr<interp::DeviceCode> device_code = load_device_code(file, options);
  host::ProgramRun run{.arguments = options.program_arguments,
                       .options = run_options(options),
                       .report = [&](Finding finding) { findings.add(std::move(finding)); },
                       .output = relay_to(findings.output(), std::cout),
                       .errors = relay_to(console.err, std::cerr)};
  run.arguments.insert(run.arguments.begin(), file.report.path);
  run.options.device_code = device_code.get();
  program.run(run);
  return true;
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
    const bool one_kernel =
        chooses_inputs(options) || !request.directory.empty() || !request.expected.empty();
    if (one_kernel && !options.program_arguments.empty()) {
      throw UsageError("arguments after -- are for main, but the options ask for one kernel");
    }
    LoadedFile file = load_file(options.operands[0], options);
    const bool runnable = !has_errors(file.report.findings) &&
                          file.valid_kernels().size() == file.report.kernels.size();
    RunFindings findings(file.report, options, console);
    findings.output() << file.printed;
    if (!runnable) return findings.finish();
    if (!one_kernel && host::may_define_main(file.report.sources) &&
        run_program(file, options, console, findings)) {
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
