#include "api/diff/cases.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/device_code.h"
#include "api/diff/skeleton.h"
#include "api/layer_options.h"
#include "difftest/sample.h"
#include "interp/arguments.h"
#include "interp/contract/entry.h"
#include "ir/contract.h"
#include "ir/print.h"
#include "support/codes/fault.h"
#include "support/error.h"
#include "support/text.h"
#include "verdict/verify.h"

namespace croq::api {
namespace {

constexpr size_t kShapes = 4;
constexpr size_t kShapesForEdits = 12;
/// With the first, these seeds give each way to spread data within a contract.
constexpr uint64_t kOtherSeeds = 4;
/// A case whose tensors hold more elements than this is checked on a sample.
constexpr int64_t kMaxWholeElements = int64_t{1} << 20;

bool includes_own_headers(std::string_view source) {
  return source.find("#include \"") != std::string_view::npos;
}

int64_t elements_of(const std::vector<difftest::Input>& inputs) {
  int64_t elements = 0;
  for (const difftest::Input& input : inputs) elements += interp::element_count(input.shape);
  return elements;
}

/// The same shape with other data.
std::vector<Scenario> variations_of(const ir::Kernel& kernel, const difftest::Case& work,
                                    const interp::GivenInputs& given, Author author) {
  std::vector<Scenario> scenarios;
  if (!is_small(work)) return scenarios;
  if (author == Author::User || constrains_data(kernel)) {
    for (uint64_t step = 1; step <= kOtherSeeds; ++step)
      scenarios.emplace_back(work.scenario).seed = (work.scenario.seed & ~interp::kEvenSeed) + step;
  }
  if (author == Author::Croq) return scenarios;
  // These show a maximum that starts at 0, a clamp or an overflow, and a lost epsilon.
  for (const auto& [mean, deviation] : {std::pair(-6.0, 1.0), {0.0, 32.0}, {0.0, 0x1p-8}}) {
    Scenario scenario = work.scenario;
    for (const difftest::Input& input : work.inputs) {
      if (!input.shape.empty() && input.kind != difftest::Input::Kind::Poison &&
          ir::is_float(input.type) && ir::byte_size(input.type) > 1 &&
          !given.has_tensor(input.name) && !scenario.ranges.contains(input.name))
        scenario.scalars.try_emplace(input.name, interp::normal_text(mean, deviation));
    }
    if (scenario != work.scenario) scenarios.push_back(std::move(scenario));
  }
  return scenarios;
}

/// The first `requires` that the arguments break.
std::optional<Finding> breach_in(const ir::Kernel& kernel, const difftest::Stimulus& stimulus) {
  const interp::CallValues values(kernel, stimulus.arguments);
  interp::ContractEvaluator evaluator(kernel, values, {});
  for (const ir::Clause& clause : ir::contract_of(kernel).requirements) {
    std::optional<Finding> breach = interp::breach_of(evaluator, clause);
    if (!breach) continue;
    breach->kernel = kernel.name;
    breach->scenario = stimulus.scenario;
    return breach;
  }
  return std::nullopt;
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

interp::GivenInputs UnitMaker::given_with(const Scenario& scenario) const {
  interp::GivenInputs given = options_.inputs;
  given.scenario = scenario;
  return given;
}

difftest::Stimulus UnitMaker::stimulus_for(const ir::Kernel& kernel,
                                           const Scenario& scenario) const {
  interp::Inputs inputs = interp::load_inputs(kernel, given_with(scenario), run_options());
  return difftest::make_stimulus(kernel, inputs.scenario, std::move(inputs.arguments));
}

std::vector<Scenario> UnitMaker::scenarios_for(const ir::Kernel& kernel,
                                               const Scenario& given) const {
  return scenarios_for(kernel, given_with(given), Author::Croq);
}

std::vector<Scenario> UnitMaker::scenarios_for(const ir::Kernel& kernel,
                                               const interp::GivenInputs& given,
                                               Author author) const {
  const auto& shape = given.scenario.shape;
  const auto is_given = [&](ir::VariableId id) { return shape.contains(kernel[id].name); };
  if (!shape.empty() && std::ranges::all_of(kernel.dimensions, is_given)) return {given.scenario};
  verdict::Options options = verdict_options(options_);
  options.inputs = given;
  return verdict::choose_scenarios(skeleton_of(kernel), options,
                                   author == Author::User ? kShapesForEdits : kShapes);
}

void UnitMaker::add_accepted(const ir::Kernel& kernel, const difftest::Rule& rule,
                             interp::GivenInputs given, const std::vector<Scenario>& scenarios,
                             std::vector<difftest::Case>& cases) {
  for (const Scenario& scenario : scenarios) {
    given.scenario = scenario;
    interp::Inputs inputs = interp::load_inputs(kernel, given, run_options());
    if (inputs.search != interp::Search::Found) continue;
    const difftest::Stimulus stimulus =
        difftest::make_stimulus(kernel, inputs.scenario, std::move(inputs.arguments));
    difftest::Reference reference =
        difftest::interpret(kernel, stimulus, run_options(), keeps_values(kernel, rule));
    if (reference.work && !refusal(kernel, stimulus)) cases.push_back(std::move(*reference.work));
    // On data that the contract allows, a fault is the kernel's.
    std::erase_if(reference.findings, [&](const Finding& finding) {
      return !constrains_data(kernel) || interp::is_breach(kernel, finding);
    });
    for (Finding& finding : reference.findings)
      finding.severity = std::min(finding.severity, Severity::Warning);
    add_findings(std::move(reference.findings));
  }
}

std::vector<difftest::Case> UnitMaker::free_cases(const ir::Kernel& kernel,
                                                  const difftest::Rule& rule) {
  const interp::GivenInputs nothing{{.seed = options_.inputs.scenario.seed}};
  std::vector<difftest::Case> cases;
  add_accepted(kernel, rule, nothing, scenarios_for(kernel, nothing, Author::User), cases);
  if (!cases.empty())
    add_accepted(kernel, rule, nothing, variations_of(kernel, cases[0], nothing, Author::User),
                 cases);
  return cases;
}

std::vector<difftest::Case> UnitMaker::whole_cases(const ir::Kernel& kernel,
                                                   const difftest::Rule& rule,
                                                   const Scenario& given, Author author) {
  std::vector<difftest::Case> cases;
  Findings findings;
  Findings refusals;
  for (const Scenario& scenario : scenarios_for(kernel, given_with(given), author)) {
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
  if (cases.empty()) return cases;
  // The last case is the one that may be timed, and stays last.
  std::vector<difftest::Case> varied;
  add_accepted(kernel, rule, options_.inputs,
               variations_of(kernel, cases[0], options_.inputs, author), varied);
  cases.insert(cases.end() - 1, varied.begin(), varied.end());
  return cases;
}

std::optional<difftest::Case> UnitMaker::large_case(const ir::Kernel& kernel,
                                                    const difftest::Rule& rule,
                                                    difftest::Stimulus stimulus) {
  if (std::optional<Finding> breach = breach_in(kernel, stimulus)) {
    add_findings({std::move(*breach)});
    return std::nullopt;
  }
  if (elements_of(stimulus.inputs) > kMaxWholeElements) {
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

bool is_small(const difftest::Case& work) { return elements_of(work.inputs) <= kMaxWholeElements; }

bool constrains_data(const ir::Kernel& kernel) {
  return std::ranges::any_of(kernel.parameters, [&](const ir::Parameter& parameter) {
    return parameter.buffer && ir::is_constrained(kernel, parameter);
  });
}

Scenario for_timing(const ir::Kernel& kernel, Scenario scenario) {
  if (constrains_data(kernel)) scenario.seed |= interp::kEvenSeed;
  return scenario;
}

std::vector<difftest::Output> outputs_of(const ir::Kernel& kernel, const difftest::Case& work) {
  std::vector<difftest::Output> outputs;
  for (const int place : ir::output_parameters(kernel)) {
    const difftest::Input& input = work.inputs[place];
    outputs.push_back({input.name, place, input.type, input.shape});
  }
  if (kernel.result) {
    outputs.push_back({"result", difftest::kReturned, kernel.result->type,
                       std::vector<int64_t>(kernel.result->rank)});
  }
  return outputs;
}

void add_generated_peer(const ir::Kernel& kernel, size_t library,
                        difftest::CompiledKernel& edited) {
  const difftest::Case& last = edited.cases.back();
  std::vector<difftest::Output> outputs = outputs_of(kernel, last);
  if (last.outputs.size() < outputs.size() ||
      std::ranges::any_of(last.outputs, &difftest::Output::sampled)) {
    edited.peer = {.name = "the generated code",
                   .library = library,
                   .rule = edited.rule,
                   .outputs = std::move(outputs)};
  }
}

Scenario without_shape(Scenario scenario) {
  scenario.shape.clear();
  scenario.blocks.clear();
  scenario.data.clear();
  return scenario;
}

}  // namespace croq::api
