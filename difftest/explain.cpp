#include "difftest/explain.h"

#include <fmt/core.h>

#include <algorithm>

#include "difftest/compare.h"
#include "difftest/device_arithmetic.h"
#include "difftest/inputs.h"
#include "difftest/runner/trial.h"
#include "difftest/writer.h"
#include "support/codes/fault.h"
#include "support/text.h"

namespace croq::difftest {
namespace {

const Code& code_of(Ending ending, bool native) {
  switch (ending) {
    case Ending::Differs: return codes::kResultDiffers;
    case Ending::Varies: return codes::kResultVaries;
    case Ending::StrayWrite: return codes::kStrayWrite;
    case Ending::Hung: return codes::kLaunchHung;
    case Ending::Failed:
    case Ending::WrongSignature: return codes::kLaunchFailed;
    case Ending::NotCompiled: return native ? codes::kLaunchFailed : codes::kUnsupported;
    case Ending::NotRun: return codes::kLimitReached;
    case Ending::Agrees:
    case Ending::Inconclusive:
    case Ending::NoDevice: break;
  }
  return codes::kUnsupported;
}

std::string describe_rule(const Rule& rule, const Case& work) {
  double bound = 0;
  for (const Output& output : work.outputs) bound = std::max(bound, bound_of(rule, output.type));
  if (rule.exact()) return "bit for bit";
  return fmt::format("{}, as {}", bound > 0 ? fmt::format("within {:.2g}", bound) : "in some order",
                     rule.reason);
}

std::string describe_agreement(const Rule& rule, const Case& work, const CaseResult& result) {
  std::string text = "bit for bit";
  if (!result.identical) {
    text = describe_rule(rule, work);
    if (!rule.unordered) text += fmt::format(" (largest error {:.2g})", result.error);
  }
  if (!work.outputs.empty() && work.outputs.front().sampled) {
    size_t count = 0;
    for (const Output& output : work.outputs) count += output.sample.size();
    text += fmt::format(" on a sample of {}", counted(static_cast<int64_t>(count), "element"));
  }
  if (!result.milliseconds.empty()) {
    text += fmt::format(", in {:.4g} ms", median_of(result.milliseconds));
  }
  return text;
}

/// Says what is wrong with one output.
class Mismatch {
 public:
  Mismatch(const CompiledKernel& compiled, const Case& work, const CaseResult& result,
           const ir::Kernel* kernel, interp::RunOptions options)
      : compiled_(compiled),
        work_(work),
        result_(result),
        output_(work.outputs.at(result.output)),
        kernel_(kernel),
        options_(std::move(options)) {}

  void describe(Finding& finding, std::vector<HeatMap>& maps) const {
    const std::optional<std::string> expected = expected_values();
    if (!expected) {
      finding.message = describe_tiles(output_, result_.actual);
      return;
    }
    const Difference difference =
        compare_elements(output_.type, *expected, result_.actual, compiled_.rule);
    if (difference.elements.empty()) return;
    const int64_t first = difference.elements.front();
    const std::string values =
        fmt::format("is {}, not {}", describe_element(output_.type, result_.actual, first),
                    describe_element(output_.type, *expected, first));
    if (output_.shape.empty()) {
      finding.message = "the returned value " + values;
      return;
    }
    std::vector<int64_t> elements = difference.elements;
    for (int64_t& element : elements) element = output_.sampled ? output_.sample[element] : element;
    HeatMap& map = maps.emplace_back(output_.name, output_.shape);
    for (const int64_t element : elements) map.add(element);
    const std::string name =
        fmt::format("{}[{}]", output_.name, joined(interp::index_of(elements[0], output_.shape)));
    finding.message =
        fmt::format("{} of {} {}elements of `{}` differ{}, at {}; {} {}", elements.size(),
                    expected->size() / ir::byte_size(output_.type),
                    output_.sampled ? "sampled " : "", output_.name, unwritten(difference),
                    describe_cluster(output_.shape, elements), name, values);
    add_writer(finding, name, elements[0]);
    add_hint(finding, difference);
  }

 private:
  std::optional<std::string> expected_values() const {
    if (output_.hashes.empty()) return output_.values;
    if (kernel_ == nullptr) return std::nullopt;
    std::optional<std::string> values = recompute(*kernel_, work_, result_.output, options_);
    if (values && hash_tiles(output_.type, output_.shape, *values) != output_.hashes)
      values.reset();
    return values;
  }

  std::string unwritten(const Difference& difference) const {
    const size_t size = ir::byte_size(output_.type);
    const auto count = std::ranges::count_if(difference.elements, [&](int64_t element) {
      return is_poison(output_.type, result_.actual, element);
    });
    // One byte in 256 is the poison by chance.
    const bool telling = size > 1 ? count > 0 : count * 2 > std::ssize(difference.elements);
    return telling ? fmt::format(" ({} never written)", count) : "";
  }

  void add_writer(Finding& finding, const std::string& name, int64_t element) const {
    if (kernel_ == nullptr) return;
    const auto writer = find_writer(*kernel_, work_, result_.output, element, options_);
    if (!writer) return;
    finding.location = writer->location;
    finding.label = fmt::format("{} is written by {}", name, writer->who);
  }

  void add_hint(Finding& finding, const Difference& difference) const {
    constexpr double kLikeRounding = 0x1p-5;
    if (!compiled_.rule.exact()) {
      finding.message += fmt::format("; they must agree {}, and the largest error is {:.2g}",
                                     describe_rule(compiled_.rule, work_), difference.error);
    } else if (!compiled_.native.empty() && difference.error > 0 &&
               difference.error < kLikeRounding) {
      finding.hint = fmt::format(
          "the largest relative error is {:.2g}; if the edit only reorders sums, give a "
          "--tolerance",
          difference.error);
    }
  }

  const CompiledKernel& compiled_;
  const Case& work_;
  const CaseResult& result_;
  const Output& output_;
  const ir::Kernel* kernel_;
  interp::RunOptions options_;
};

Finding explain(const Unit& unit, const CompiledKernel& compiled, const Case& work,
                const CaseResult& result, const Original& original, std::vector<HeatMap>& maps) {
  const std::string code = compiled.native.empty() ? "the generated code" : compiled.native;
  Finding finding(code_of(result.ending, !compiled.native.empty()),
                  {FileId(0), compiled.line, compiled.column}, code + " " + result.detail);
  finding.kernel = compiled.kernel;
  if (result.ending == Ending::NotRun) {
    finding.message = "time ran out before this kernel was compared";
  } else if (result.ending == Ending::NotCompiled) {
    finding.message = fmt::format("{} cannot be built: {}", code, result.detail);
  } else if (result.ending != Ending::WrongSignature) {
    finding.scenario = work.scenario;
    finding.confirmed = true;
  }
  if (result.actual.empty()) return finding;
  if (result.ending == Ending::Differs && !compiled.unknown_arithmetic.empty()) {
    Finding incomplete(codes::kUnsupported, finding.location,
                       "the results cannot be compared: " + compiled.unknown_arithmetic);
    incomplete.kernel = compiled.kernel;
    return incomplete;
  }

  const ir::Target target =
      as_run_on(*unit.language.target, result.device).value_or(*unit.language.target);
  const interp::RunOptions options{
      .target = &target,
      .arithmetic = unit.fast_numerics ? interp::Arithmetic::Fast : interp::Arithmetic::Exact,
      .device_code = original.device_code};
  Mismatch(compiled, work, result, find_kernel(original.module, compiled.kernel), options)
      .describe(finding, maps);
  if (result.ending == Ending::Varies) finding.message = result.detail + ": " + finding.message;
  if (!compiled.native.empty()) finding.message = "with " + code + ", " + finding.message;
  if (result.ending == Ending::Inconclusive) {
    finding.message = "the results cannot be compared: " + finding.message;
  }
  return finding;
}

KernelReport& kernel_report(FileReport& report, const std::string& name) {
  for (KernelReport& kernel : report.kernels) {
    if (kernel.name == name) return kernel;
  }
  return report.kernels.emplace_back(KernelReport{name});
}

}  // namespace

const ir::Kernel* find_kernel(const ir::Module* module, const std::string& name) {
  if (module == nullptr) return nullptr;
  for (const ir::Kernel& kernel : module->kernels) {
    if (kernel.valid && kernel.name == name) return &kernel;
  }
  return nullptr;
}

void add_results(const Unit& unit, const UnitResults& results, const Original& original,
                 FileReport& report) {
  for (size_t index = 0; index < unit.compiled_kernels.size(); ++index) {
    const CompiledKernel& compiled = unit.compiled_kernels[index];
    std::vector<Comparison>& comparisons = kernel_report(report, compiled.kernel).comparisons;
    for (size_t nth = 0; nth < compiled.cases.size(); ++nth) {
      const Case& work = compiled.cases[nth];
      const CaseResult& result = results[index][nth];
      Comparison comparison{work.scenario, result.ending == Ending::Agrees, "", compiled.native,
                            result.device};
      if (comparison.agrees) {
        comparison.detail = describe_agreement(compiled.rule, work, result);
        const auto looks_alike = [&](const Case& other) {
          return describe_shape(other.scenario) == describe_shape(work.scenario);
        };
        if (std::ranges::count_if(compiled.cases, looks_alike) > 1)
          comparison.detail += fmt::format(" (seed {})", work.scenario.seed);
        comparison.identical = result.identical;
        comparison.milliseconds = median_of(result.milliseconds);
        comparisons.push_back(std::move(comparison));
        continue;
      }
      report.findings.push_back(
          explain(unit, compiled, work, result, original, comparison.mismatches));
      const Code& code = *report.findings.back().code;
      comparison.detail = fmt::format("[{}]", code.name);
      if (code.finding_class == FindingClass::Mismatch)
        comparisons.push_back(std::move(comparison));
      break;
    }
  }
}

FileReport report_on(const Unit& unit, const UnitResults& results) {
  FileReport report{.path = unit.path};
  const FileId file = report.sources.add(unit.path, unit.text);
  const bool mismatch = std::any_of(results.begin(), results.end(), [](const auto& cases) {
    return std::any_of(cases.begin(), cases.end(),
                       [](const CaseResult& result) { return !result.actual.empty(); });
  });
  frontend::Compilation compilation;
  if (mismatch) compilation = frontend::compile(report.sources, file, unit.language);
  add_results(unit, results, {&compilation.module}, report);
  return report;
}

Measurement summarise(const Unit& unit, const UnitResults& results) {
  Measurement measurement{unit.tag};
  if (results.empty()) return measurement;
  const CompiledKernel& compiled = unit.compiled_kernels.back();
  for (size_t nth = 0; nth < compiled.cases.size(); ++nth) {
    const CaseResult& result = results.back()[nth];
    measurement.ending = result.ending;
    measurement.device = result.device;
    measurement.milliseconds = median_of(result.milliseconds);
    if (result.ending == Ending::Agrees) continue;
    if (result.ending == Ending::Differs && !compiled.unknown_arithmetic.empty())
      measurement.ending = Ending::Inconclusive;
    std::vector<HeatMap> maps;
    const Finding finding = explain(unit, compiled, compiled.cases[nth], result, {}, maps);
    const std::string shape = describe_shape(finding.scenario);
    measurement.detail = shape.empty() ? finding.message : "at " + shape + ", " + finding.message;
    break;
  }
  return measurement;
}

}  // namespace croq::difftest
