#include "api/diff/cases.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/device_code.h"
#include "api/diff/skeleton.h"
#include "api/layer_options.h"
#include "difftest/sample.h"
#include "ir/print.h"
#include "support/codes/fault.h"
#include "support/error.h"
#include "support/text.h"
#include "verdict/verify.h"

namespace croq::api {
namespace {

constexpr size_t kShapes = 4;
/// A case whose tensors hold more elements than this is checked on a sample.
constexpr int64_t kMaxWholeElements = int64_t{1} << 20;

bool includes_own_headers(std::string_view source) {
  return source.find("#include \"") != std::string_view::npos;
}

}  // namespace

UnitMaker::UnitMaker(LoadedFile& file, const Options& options, EntryChecks checks)
    : file_(file),
      options_(options),
      generator_(file, options, checks),
      device_code_(load_device_code(file, options)) {}

difftest::Unit UnitMaker::empty_unit() const {
  return {.path = file_.report.path,
          .text = file_.report.sources[FileId(0)].text(),
          .language = options_.frontend,
          .backend = options_.backend,
          .fast_math = options_.fast_math,
          .fast_numerics = options_.fast_numerics};
}

difftest::CompiledKernel UnitMaker::compiled_kernel_for(const ir::Kernel& kernel,
                                                        std::optional<double> tolerance) const {
  return {.kernel = kernel.name,
          .line = kernel.location.file == FileId(0) ? kernel.location.line : 0,
          .column = kernel.location.column,
          .signature = codegen::signature_of(kernel),
          .rule = difftest::rule_for(kernel, file_.report.sources,
                                     {options_.fast_math, options_.fast_numerics, tolerance})};
}

interp::RunOptions UnitMaker::run_options() const {
  interp::RunOptions run = api::run_options(options_);
  run.device_code = device_code_.get();
  return run;
}

/// Hashes will do if the result must be exact and the runner could work it out again.
bool UnitMaker::keeps_values(const ir::Kernel& kernel, const difftest::Rule& rule) {
  if (!rule.exact() || codegen::calls_cpp(kernel)) return true;
  if (file_.report.sources.size() == 1) return false;
  if (!alone_) {
    frontend::Options language = options_.frontend;
    language.include_directories.clear();
    language.files = nullptr;
    Sources sources;
    const FileId id = sources.add("/dev/null/alone.co", file_.report.sources[FileId(0)].text());
    alone_ = frontend::compile(sources, id, language).module;
  }
  return std::none_of(alone_->kernels.begin(), alone_->kernels.end(), [&](const ir::Kernel& other) {
    return other.valid && other.name == kernel.name &&
           ir::to_string(other) == ir::to_string(kernel);
  });
}

std::optional<Finding> UnitMaker::refusal(const ir::Kernel& kernel,
                                          const difftest::Stimulus& stimulus) {
  if (options_.runtime_checks == codegen::RuntimeChecks::None) return std::nullopt;
  ir::Kernel checks = generator_.optimised(kernel);
  checks.result.reset();
  checks.body.erase(std::ranges::find_if(checks.body,
                                         [&](ir::StmtId id) {
                                           const auto* check =
                                               std::get_if<ir::Assert>(&checks[id].op);
                                           return check == nullptr || !check->precondition;
                                         }),
                    checks.body.end());
  interp::RunOptions options = run_options();
  options.blocks.clear();
  const Findings findings = interp::run(checks, stimulus.arguments, options).findings;
  if (findings.empty()) return std::nullopt;
  Finding finding(codes::kUnsupported, findings.front().location,
                  "generated code refuses these arguments: " + findings.front().message);
  finding.kernel = kernel.name;
  finding.scenario = stimulus.scenario;
  return finding;
}

void UnitMaker::add_findings(Findings findings) {
  Findings& known = file_.report.findings;
  for (Finding& finding : findings) {
    const auto repeats = [&](const Finding& other) {
      return other.code == finding.code && other.location == finding.location;
    };
    if (std::none_of(known.begin(), known.end(), repeats)) known.push_back(std::move(finding));
  }
}

difftest::Stimulus UnitMaker::stimulus_for(const ir::Kernel& kernel,
                                           const Scenario& scenario) const {
  interp::GivenInputs given = options_.inputs;
  given.scenario = scenario;
  interp::Inputs inputs = interp::load_inputs(kernel, given, run_options());
  return difftest::make_stimulus(kernel, inputs.scenario, std::move(inputs.arguments));
}

std::vector<Scenario> UnitMaker::scenarios_for(const ir::Kernel& kernel,
                                               const Scenario& given) const {
  const auto is_given = [&](ir::VariableId id) { return given.shape.contains(kernel[id].name); };
  if (!given.shape.empty() && std::ranges::all_of(kernel.dimensions, is_given)) return {given};
  verdict::Options options = verdict_options(options_);
  options.inputs.scenario = given;
  return verdict::choose_scenarios(skeleton_of(kernel), options, kShapes);
}

std::vector<difftest::Case> UnitMaker::whole_cases(const ir::Kernel& kernel,
                                                   const difftest::Rule& rule,
                                                   const Scenario& given) {
  std::vector<difftest::Case> cases;
  Findings findings;
  Findings refusals;
  for (const Scenario& scenario : scenarios_for(kernel, given)) {
    const difftest::Stimulus stimulus = stimulus_for(kernel, scenario);
    difftest::Reference reference =
        difftest::interpret(kernel, stimulus, run_options(), keeps_values(kernel, rule));
    findings.insert(findings.end(), reference.findings.begin(), reference.findings.end());
    if (!reference.work) continue;
    if (auto refused = refusal(kernel, stimulus)) {
      refusals.push_back(std::move(*refused));
    } else {
      cases.push_back(std::move(*reference.work));
    }
  }
  if (cases.empty()) add_findings(std::move(refusals));
  // A fault at only some of the shapes that we chose is for `croq verify` to judge.
  for (Finding& finding : findings) {
    if (!cases.empty()) finding.severity = std::min(finding.severity, Severity::Warning);
  }
  add_findings(std::move(findings));
  return cases;
}

std::optional<difftest::Case> UnitMaker::large_case(const ir::Kernel& kernel,
                                                    const difftest::Rule& rule,
                                                    difftest::Stimulus stimulus) {
  int64_t elements = 0;
  for (const difftest::Input& input : stimulus.inputs)
    elements += interp::element_count(input.shape);
  if (elements > kMaxWholeElements) {
    stimulus.scenario.blocks = difftest::sample_blocks(kernel, stimulus.scenario);
    if (stimulus.scenario.blocks.empty()) return difftest::unchecked_case(kernel, stimulus);
  }
  difftest::Reference reference =
      difftest::interpret(kernel, stimulus, run_options(), keeps_values(kernel, rule));
  add_findings(std::move(reference.findings));
  if (auto refused = reference.work ? refusal(kernel, stimulus) : std::nullopt) {
    add_findings({std::move(*refused)});
    return std::nullopt;
  }
  return std::move(reference.work);
}

std::string UnitMaker::source_of(const std::vector<const ir::Kernel*>& kernels,
                                 std::vector<codegen::LaunchSurvey>* survey) {
  codegen::Options settings = codegen_options(options_, file_.report.path);
  settings.survey = survey;
  return generator_.source_of(kernels, settings, Cpp::IfCalled);
}

difftest::Library UnitMaker::library_of(std::string source, Compile when) const {
  if (when == Compile::Later && !includes_own_headers(source))
    return {.compiled = false, .bytes = std::move(source)};
  return {.compiled = true, .bytes = compile(source, codegen::Artifact::Shared).bytes};
}

codegen::Compiled UnitMaker::compile(std::string_view source, codegen::Artifact artifact) const {
  return chosen_backend(options_).compile(source, artifact,
                                          codegen_options(options_, file_.report.path));
}

difftest::Library UnitMaker::native_library(const ir::Kernel& kernel, const std::string& path,
                                            std::string source, Compile when) const {
  const std::string signature = codegen::signature_of(kernel);
  if (source.find('"' + signature + '"') == std::string::npos) {
    throw UsageError(fmt::format(
        "'{}' does not have the kernel's signature: its `croq_library` must list \"{}\". To change "
        "the parameters, edit '{}' and export it again",
        path, signature, file_.report.path));
  }
  try {
    return library_of(std::move(source), when);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("'{}' cannot be built: {}", path, error.what()));
  }
}

Scenario without_shape(Scenario scenario) {
  scenario.shape.clear();
  scenario.blocks.clear();
  scenario.data.clear();
  return scenario;
}

}  // namespace croq::api
