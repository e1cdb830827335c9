#include "tests/fuzz/targets.h"

#include <array>
#include <filesystem>
#include <sstream>
#include <stdexcept>

#include "api/debug/debuggee.h"
#include "debugger/dap/server.h"
#include "debugger/terminal/terminal.h"
#include "difftest/encoding.h"
#include "difftest/explain.h"
#include "interp/arrays/archive.h"
#include "interp/npy.h"
#include "ir/print.h"
#include "ir/validate.h"
#include "support/error.h"
#include "support/render/render.h"
#include "support/system/files.h"
#include "support/text.h"
#include "verdict/verify.h"

namespace croq::fuzz {
namespace {

constexpr int64_t kSteps = 20'000;
constexpr int64_t kMemoryBytes = int64_t{4} << 20;
constexpr int64_t kDimension = 128;
constexpr std::chrono::milliseconds kTimeToRun(200);
/// Proofs are slow, so one source in so many gets them.
constexpr size_t kProofPeriod = 16;

void expect(bool holds, const std::string& what) {
  if (!holds) throw std::logic_error(what);
}

template <bool (*read)(std::string_view)>
bool unless_refused(std::string_view bytes) {
  try {
    return read(bytes);
  } catch (const UsageError&) {
    return false;
  }
}

void render_all(const FileReport& report) {
  const std::span reports(&report, 1);
  render_text(report, {});
  render_json(reports);
  render_sarif(reports);
  render_junit(reports, false);
}

void run_briefly(const ir::Kernel& kernel, FileReport& report) {
  Scenario scenario;
  for (const ir::VariableId id : kernel.dimensions) scenario.shape[kernel[id].name] = kDimension;
  const interp::RunOptions options{
      .step_limit = kSteps,
      .memory_limit = kMemoryBytes,
      .cancellation = {.deadline = std::chrono::steady_clock::now() + kTimeToRun}};
  for (Finding& finding : interp::run(kernel, scenario, options).findings)
    report.findings.push_back(std::move(finding));
}

bool read_source(std::string_view text) {
  api::LoadedFile file;
  const frontend::Options language{.index_symbols = true};
  frontend::Compilation compiled =
      frontend::compile(file.report.sources, file.report.sources.add("input.co", text), language);
  file.module = std::move(compiled.module);
  file.report.findings = std::move(compiled.findings);
  for (const ir::Kernel& kernel : file.module.kernels) file.report.kernels.push_back({kernel.name});
  for (const ir::Kernel* kernel : file.valid_kernels()) {
    const std::vector<std::string> problems = ir::validate(*kernel);
    expect(problems.empty(), "malformed IR: " + joined(problems));
    ir::to_string(*kernel);
    if (text.size() % kProofPeriod != 0) {
      run_briefly(*kernel, file.report);
      continue;
    }
    file.report_of(*kernel) = verdict::verify_kernel(
        file.report, *kernel,
        {.step_limit = kSteps,
         .cancellation = {.deadline = std::chrono::steady_clock::now() + kTimeToRun}},
        &language);
  }
  render_all(file.report);
  return !file.valid_kernels().empty();
}

bool read_npy(std::string_view bytes) {
  const interp::Tensor array = interp::parse_npy(bytes, "input.npy");
  const std::string written = interp::to_npy(array);
  expect(interp::to_npy(interp::parse_npy(written, "again.npy")) == written,
         "an array changed on its way through a file");
  interp::as_type(array, ir::Type::BF16, "the array");
  return true;
}

/// A zip file's first bytes tell it from safetensors.
bool read_archive(std::string_view bytes) {
  static const TemporaryDirectory folder;
  const std::string path = folder / "input";
  write_file(path, bytes);
  const auto archive =
      bytes.starts_with("PK") ? interp::open_npz(path) : interp::open_safetensors(path);
  for (const std::string& name : archive->names()) interp::to_npy(archive->read(name));
  return true;
}

/// Text stands for a pack's list, anything else for one of its units. No library is loaded.
bool read_pack(std::string_view bytes) {
  if (bytes.starts_with('{')) {
    static const TemporaryDirectory folder;
    write_file(folder / "pack.json", bytes);
    if (bytes.find("croq-results") == std::string_view::npos) {
      difftest::read_pack(folder.path());
    } else {
      difftest::read_results(folder / "pack.json");
    }
    return true;
  }
  const difftest::Unit unit = difftest::decode_unit(bytes);
  difftest::UnitResults results;
  for (const difftest::CompiledKernel& compiled : unit.compiled_kernels)
    results.emplace_back(compiled.cases.size(),
                         difftest::CaseResult{.ending = difftest::Ending::Agrees});
  render_all(difftest::report_on(unit, results));
  difftest::summarise(unit, results);
  return true;
}

/// One of the debugger's test kernels. It writes no files.
std::shared_ptr<const debugger::Debuggee> debuggee_for(std::string_view input) {
  const auto load = [](const std::string& name) {
    const auto file = std::make_shared<api::LoadedFile>(
        api::load_file(CROQ_SOURCE_DIR "/tests/debugger/kernels/" + name, {}));
    auto owner = api::make_debuggee(file, *file->valid_kernels().at(0), {.step_limit = kSteps},
                                    interp::Arithmetic::Fast);
    auto debuggee = std::make_shared<debugger::Debuggee>(*owner);
    debuggee->save = [owner](const std::string&, const interp::Tensor& tensor) {
      interp::to_npy(tensor);
      throw UsageError("not saved");
    };
    return debuggee;
  };
  static const std::array debuggees = {load("scalar.co"), load("ring.co")};
  return debuggees[input.find("ring") == std::string_view::npos ? 0 : 1];
}

bool read_commands(std::string_view script) {
  std::istringstream in{std::string(script)};
  std::ostringstream out;
  debugger::run_terminal(*debuggee_for(script), {}, in, out);
  return out.str().find("\nerror: ") == std::string::npos;
}

/// Each line is one message, unless the input brings its own headers.
bool read_dap(std::string_view input) {
  std::string wire;
  for (const std::string_view line : split(input, '\n'))
    wire += "Content-Length: " + std::to_string(line.size()) + "\r\n\r\n" + std::string(line);
  std::istringstream in(input.starts_with("Content") ? std::string(input) : wire);
  std::ostringstream out;
  const std::filesystem::path folder = std::filesystem::current_path();
  debugger::dap::serve(
      [&](const auto&) { return debugger::dap::LaunchTarget{debuggee_for(input)}; }, in, out);
  std::filesystem::current_path(folder);
  return out.str().find(R"("success":false)") == std::string::npos;
}

constexpr std::array<Target, 6> kTargets = {{{"source", unless_refused<read_source>},
                                             {"npy", unless_refused<read_npy>},
                                             {"archive", unless_refused<read_archive>},
                                             {"pack", unless_refused<read_pack>},
                                             {"debugger", read_commands},
                                             {"dap", read_dap}}};

}  // namespace

std::span<const Target> targets() { return kTargets; }

}  // namespace croq::fuzz
