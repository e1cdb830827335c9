#include "api/tune/baseline.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "api/device_code.h"
#include "api/diff/cases.h"
#include "api/layer_options.h"
#include "api/reference.h"
#include "api/report.h"
#include "ir/contract.h"
#include "ir/print.h"
#include "support/codes/fault.h"
#include "support/error.h"
#include "support/text.h"
#include "verdict/verify.h"

namespace croq::api {
namespace {

/// Two right kernels may round quite differently. The interpreter has judged that already, so on
/// the device only a gross difference counts.
constexpr double kGrossError = 0x1p-3;
constexpr double kOutliers = 0x1p-8;

constexpr std::string_view kName = "the file as written";

bool has_ensures(const ir::Kernel& kernel) { return !ir::contract_of(kernel).guarantees.empty(); }

bool is_about_rounding(const Finding& finding) {
  return finding.code == &codes::kNotFinite || finding.code == &codes::kPrecisionLost;
}

const Finding* find(const Findings& findings, const Code& code) {
  const auto found = std::ranges::find_if(findings, [&](const Finding& finding) {
    return finding.code == &code && finding.severity != Severity::Note;
  });
  return found == findings.end() ? nullptr : &*found;
}

std::string describe(const Finding& finding) {
  const std::string shape = describe_shape({.shape = finding.scenario.shape});
  return fmt::format("line {}: {}{}", finding.location.line,
                     shape.empty() ? "" : "at " + shape + ", ", finding.message);
}

ValueRuling not_compared(std::string why) {
  return {std::string(kNotCompared), "its values were not compared: " + std::move(why)};
}

/// The `//@` lines, without their spaces.
std::string contract_text(const LoadedFile& file) {
  std::string text;
  for (const std::string_view line : split(file.report.sources[FileId(0)].text(), '\n')) {
    if (trim(line).starts_with("//@")) text += line;
  }
  std::erase_if(text,
                [](char letter) { return letter == ' ' || letter == '\t' || letter == '\r'; });
  return text;
}

/// The clauses that say what the input tensors hold.
std::multiset<std::string> assumptions_of(const ir::Kernel& kernel) {
  const ir::Contract& contract = ir::contract_of(kernel);
  std::multiset<std::string> clauses;
  for (const ir::Clause& clause : contract.requirements) {
    if (!ir::tensors_in(contract, clause).empty()) clauses.insert(ir::to_string(kernel, clause));
  }
  for (const ir::Clause& clause : contract.unset) clauses.insert(ir::to_string(kernel, clause));
  return clauses;
}

std::vector<std::string> formulas_of(const ir::Kernel& kernel) {
  const ir::Contract& contract = ir::contract_of(kernel);
  std::vector<std::string> texts;
  texts.reserve(contract.guarantees.size() + contract.definitions.size());
  for (const ir::Clause& clause : contract.guarantees)
    texts.push_back(ir::to_string(kernel, clause));
  for (const ir::Definition& named : contract.definitions)
    texts.push_back(ir::to_string(kernel, named.body));
  return texts;
}

/// Whether an `ensures` gives a formula for every element of this output.
bool is_determined(const ir::Kernel& kernel, int parameter) {
  const ir::Contract& contract = ir::contract_of(kernel);
  const auto is_every_element = [&](const ir::Clause& clause, const ir::Formula& side) {
    if (side.form != ir::Form::Element || side.tensor.parameter != parameter) return false;
    std::set<ir::IndexId> indices;
    for (const ir::FormulaId subscript : side.operands) {
      if (contract[subscript].form == ir::Form::Index) indices.insert(contract[subscript].index);
    }
    return side.tensor.at_exit && indices.size() == side.operands.size() &&
           std::ranges::all_of(clause.ranges, &ir::IndexRange::is_implied);
  };
  return std::ranges::any_of(contract.guarantees, [&](const ir::Clause& clause) {
    const ir::Formula& subject = contract[clause.subject];
    return !clause.filter && subject.form == ir::Form::Operation && subject.op == ir::Op::Equal &&
           is_every_element(clause, contract[subject.operands[0]]);
  });
}

/// What is left of the given inputs once the shape is free: data and counts belong to their shape.
interp::GivenInputs for_small_shapes(const ir::Kernel& kernel, const Scenario& given) {
  Scenario scenario{.seed = given.seed};
  for (const ir::Parameter& parameter : kernel.parameters) {
    if (parameter.kind == ir::ParameterKind::Scalar && given.scalars.contains(parameter.name) &&
        ir::is_float(kernel[parameter.variable].type))
      scenario.scalars[parameter.name] = given.scalars.at(parameter.name);
  }
  return {std::move(scenario)};
}

/// On shapes that Croq chooses, and then on the given inputs, unless it has failed already.
std::vector<verdict::ValueReport> examine(const ir::Kernel& kernel, verdict::Options settings) {
  const interp::GivenInputs given = settings.inputs;
  settings.inputs = for_small_shapes(kernel, given.scenario);
  std::vector<verdict::ValueReport> reports = {verdict::judge_values(kernel, settings)};
  const bool is_new = given.has_tensors() || given.scenario != settings.inputs.scenario;
  settings.inputs = given;
  if (is_new && reports[0].outcome.verdict != Verdict::Failed)
    reports.push_back(verdict::judge_values(kernel, settings));
  return reports;
}

ValueRuling rule_on(const std::vector<verdict::ValueReport>& reports, const Findings& earlier) {
  std::vector<std::string> agreements;
  for (const verdict::ValueReport& report : reports) {
    for (const Finding& finding : report.findings) {
      if (finding.code->finding_class == FindingClass::Unsupported) continue;
      const bool is_ragged =
          finding.code == &codes::kWrongValue && finding.severity != Severity::Error;
      return {std::string(finding.code->name),
              describe(finding) + (is_ragged && !finding.hint.empty() ? "; " + finding.hint : "")};
    }
    if (report.outcome.verdict == Verdict::Tested) {
      agreements.push_back((&report == reports.data() ? "" : "on the given inputs, ") +
                           report.outcome.reason);
    }
  }
  if (agreements.empty()) return not_compared(reports[0].outcome.reason);
  // A sample of blocks cannot show that an element is left out.
  const Finding* skipped = find(earlier, codes::kWorkSkipped);
  if (skipped != nullptr && std::ranges::none_of(reports, &verdict::ValueReport::saw_whole_grid))
    return {std::string(skipped->code->name), describe(*skipped)};
  return {"", joined(agreements, "; ")};
}

}  // namespace

Baseline::Baseline(const std::string& path, std::string_view text, const Options& options)
    : options_(options), file_(load_text(path, text, options)), kernel_(file_.only_kernel()) {
  options_.progress = ignore_progress;
}

LoadedFile Baseline::load() const {
  return load_text(file_.report.path, file_.report.sources[FileId(0)].text(), options_);
}

void Baseline::verify_safety(LoadedFile& candidate, const Options& options) {
  const ir::Kernel* kernel = candidate.only_kernel();
  if (kernel == nullptr) return;
  const std::unique_ptr<interp::DeviceCode> device_code = load_device_code(candidate, options);
  verdict::Options settings = verdict_options(options);
  settings.device_code = device_code.get();
  settings.judges_values = false;
  candidate.report_of(*kernel) = verdict::verify_kernel(candidate.report, *kernel, settings);
}

const Baseline::Habits& Baseline::habits() {
  std::call_once(learnt_, [&] {
    LoadedFile file = load();
    const std::unique_ptr<interp::DeviceCode> device_code = load_device_code(file, options_);
    verdict::Options settings = verdict_options(options_);
    settings.device_code = device_code.get();
    habits_.guarded = verdict::guard_kernel(*kernel_, settings).kernel;
    settings.inputs = for_small_shapes(*kernel_, options_.inputs.scenario);
    if (has_ensures(*kernel_)) {
      habits_.faults = verdict::judge_values(*kernel_, settings).findings;
    } else {
      verify_safety(file, options_);
      finish_report(file.report, options_);
    }
    const Finding* wrong = find(habits_.faults, codes::kWrongValue);
    if (wrong == nullptr) wrong = find(file.report.findings, codes::kWorkSkipped);
    if (wrong != nullptr) habits_.doubt = describe(*wrong);
  });
  return habits_;
}

bool Baseline::has_same_contract(const LoadedFile& candidate) const {
  return contract_text(candidate) == contract_text(file_);
}

/// An edit cannot choose its own contract.
bool Baseline::goes_by_contract(const LoadedFile& candidate) const {
  const ir::Kernel& kernel = *candidate.only_kernel();
  if (!has_ensures(kernel) || !has_same_contract(candidate)) return false;
  // A macro may switch clauses off.
  return kernel_ == nullptr ||
         ir::contract_of(kernel).guarantees.size() >= ir::contract_of(*kernel_).guarantees.size();
}

std::optional<ValueRuling> Baseline::why_no_reference(const LoadedFile& candidate) {
  constexpr std::string_view kAdvice = "; say what it must compute with `ensures`";
  if (kernel_ == nullptr) return not_compared(fmt::format("{} does not compile{}", kName, kAdvice));
  const ir::Kernel& kernel = *candidate.only_kernel();
  if (!have_same_parameters(kernel, *kernel_))
    return not_compared(fmt::format("its parameters differ from those of {}{}", kName, kAdvice));
  if (!habits().doubt.empty())
    return not_compared(fmt::format("{} seems to be wrong itself ({})", kName, habits().doubt));
  const std::vector<int> outputs = ir::output_parameters(*kernel_);
  for (const int place : ir::output_parameters(kernel)) {
    if (std::ranges::count(outputs, place) > 0) continue;
    return ValueRuling{
        std::string(codes::kWrongValue.name),
        fmt::format("it writes `{}`, which {} does not", kernel.parameters[place].name, kName)};
  }
  return std::nullopt;
}

ValueRuling Baseline::judge(LoadedFile& candidate, const Options& options, bool is_itself) {
  const ir::Kernel& kernel = *candidate.only_kernel();
  if (is_itself && !has_ensures(kernel)) {
    const Finding* skipped = find(candidate.report.findings, codes::kWorkSkipped);
    if (skipped != nullptr) return {std::string(skipped->code->name), describe(*skipped)};
    return {"", "it is the reference"};
  }
  if (kernel_ != nullptr) {
    const std::multiset<std::string> own = assumptions_of(kernel);
    const std::multiset<std::string> usual = assumptions_of(*kernel_);
    if (own != usual && (own.size() != usual.size() || !has_same_contract(candidate)))
      return not_compared(fmt::format("it does not assume the same of its data as {}", kName));
  }
  const bool by_contract = goes_by_contract(candidate);
  if (std::optional<ValueRuling> refusal = by_contract ? std::nullopt : why_no_reference(candidate))
    return *refusal;

  const std::unique_ptr<interp::DeviceCode> own_code = load_device_code(candidate, options);
  LoadedFile given = load();
  const std::unique_ptr<interp::DeviceCode> given_code =
      kernel_ != nullptr ? load_device_code(given, options_) : nullptr;
  verdict::Options settings = verdict_options(options);
  settings.device_code = own_code.get();
  if (!by_contract) settings.reference = {&habits().guarded, given_code.get()};
  // Under `--strict` a warning fails, whoever has it.
  if (kernel_ != nullptr && !options.strict) {
    settings.forerunner = {&habits().guarded, given_code.get()};
    for (const Finding& fault : habits().faults) {
      if (is_about_rounding(fault)) settings.forerunner.faults.push_back(fault.code);
    }
  }
  return rule_on(examine(kernel, settings), candidate.report.findings);
}

const difftest::Library* Baseline::library() {
  std::call_once(built_, [&] {
    LoadedFile file = load();
    try {
      UnitMaker maker(file, options_);
      library_ = maker.library_of(maker.source_of({file.only_kernel()}), Compile::Later);
    } catch (const UsageError&) {
      // The baseline's own job reports why.
      library_.reset();
    }
  });
  return library_ ? &*library_ : nullptr;
}

void Baseline::add_peer(const LoadedFile& candidate, bool is_sound, difftest::Unit& unit) {
  const ir::Kernel& kernel = *candidate.only_kernel();
  difftest::CompiledKernel& compiled = unit.compiled_kernels.back();
  const bool by_contract = goes_by_contract(candidate);
  difftest::Peer peer{.name = std::string(kName),
                      .library = compiled.library,
                      .rule = {.relative = kGrossError, .ulps = 2},
                      .outliers = kOutliers,
                      .outputs = outputs_of(kernel, compiled.cases.back()),
                      .are_filled = by_contract};
  std::erase_if(peer.outputs, [&](const difftest::Output& output) {
    return by_contract ? !is_determined(kernel, output.parameter) : compiled.rule.unordered;
  });
  if (peer.outputs.empty()) return;
  // A macro in the contract may change what is right.
  const bool is_alike = is_sound && kernel_ != nullptr && kernel.name == kernel_->name &&
                        have_same_parameters(kernel, *kernel_) &&
                        (!by_contract || formulas_of(kernel) == formulas_of(*kernel_)) &&
                        assumptions_of(kernel) == assumptions_of(*kernel_);
  const difftest::Library* given = is_alike ? library() : nullptr;
  if (given != nullptr && given->bytes != unit.libraries[compiled.library].bytes) {
    peer.library = unit.libraries.size();
    unit.libraries.push_back(*given);
  } else if (!by_contract) {
    return;
  }
  compiled.peer = std::move(peer);
}

}  // namespace croq::api
