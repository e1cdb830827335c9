#include "api/tune/tuner.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/diff/cases.h"
#include "api/report.h"
#include "api/tune/baseline.h"
#include "difftest/device_arithmetic.h"
#include "difftest/explain.h"
#include "ir/contract.h"
#include "ir/query.h"
#include "support/codes/fault.h"
#include "support/error.h"
#include "support/system/parallel.h"

namespace croq::api {
namespace {

using tune::Candidate;
using tune::Standing;

void drop(Candidate& candidate, std::string_view code, std::string reason) {
  candidate.standing = Standing::Dropped;
  candidate.code = code;
  candidate.reason = std::move(reason);
}

/// Drops it for its first error, or else for what leaves its verification incomplete.
bool drop_if_faulty(Candidate& candidate, FileReport& report, const Options& options) {
  finish_report(report, options);
  if (status_of({&report, 1}, options) == Status::Passed) return false;
  const auto weight = [](const Finding& finding) {
    return std::pair(finding.severity, finding.code->finding_class == FindingClass::Unsupported);
  };
  const auto worst = std::max_element(
      report.findings.begin(), report.findings.end(),
      [&](const Finding& left, const Finding& right) { return weight(left) < weight(right); });
  if (worst == report.findings.end() || worst->severity == Severity::Note) {
    drop(candidate, codes::kUnsupported.name, "not every property could be settled");
  } else {
    drop(candidate, worst->code->name,
         fmt::format("line {}: {}", worst->location.line, worst->message));
  }
  return true;
}

bool out_of_time(const Options& options) { return options.cancellation.is_due(); }

/// All that a kernel's drawn inputs depend on.
std::string inputs_key(const ir::Kernel& kernel) {
  std::string key = codegen::signature_of(kernel);
  const ir::Contract& contract = ir::contract_of(kernel);
  for (const auto* clauses : {&contract.requirements, &contract.unset}) {
    for (const ir::Clause& clause : *clauses) key += "\n" + ir::to_string(kernel, clause);
  }
  for (const ir::Definition& named : contract.definitions)
    key += "\n" + ir::to_string(kernel, named.body);
  const std::vector<bool> read = difftest::read_buffers(kernel);
  const std::vector<bool> written = ir::written_buffers(kernel);
  for (const ir::Parameter& parameter : kernel.parameters) {
    if (parameter.buffer)
      key += fmt::format("\n{} {} {}", parameter.name, read[parameter.buffer.index()],
                         written[parameter.buffer.index()]);
  }
  return key;
}

}  // namespace

Tuner::Tuner(std::string path, Entrant start, const Options& options, tune::Tree& tree,
             difftest::RunSettings settings, std::optional<double> tolerance)
    : path_(std::move(path)),
      start_(std::move(start)),
      options_(options),
      tree_(tree),
      settings_(std::move(settings)),
      tolerance_(tolerance) {
  settings_.jobs = options.jobs;
  settings_.cancellation = options.cancellation;
  settings_.progress = options.progress;
}

Tuner::~Tuner() = default;

Baseline& Tuner::baseline() {
  std::call_once(loaded_,
                 [&] { baseline_ = std::make_unique<Baseline>(path_, start_.texts.co, options_); });
  return *baseline_;
}

bool Tuner::needs_verdict(const std::optional<Candidate>& recorded) const {
  if (!recorded) return true;
  if (recorded->standing == Standing::Failed) return false;
  if (recorded->judged_by.empty()) return recorded->standing != Standing::Dropped;
  return recorded->judged_by != start_.candidate.origin;
}

Options Tuner::options_for(const Candidate& candidate, size_t sharers) const {
  Options options = options_;
  options.progress = ignore_progress;
  options.frontend.overrides = tune::to_overrides(candidate.parameters);
  options.jobs = std::max(1, options.jobs / static_cast<int>(sharers));
  return options;
}

void Tuner::show(std::string_view stage, size_t done, size_t total) {
  options_.progress(fmt::format("{} {} of {}", stage, done, total));
}

void Tuner::verify(Candidate& candidate, const tune::Texts& texts, size_t sharers) {
  const Options options = options_for(candidate, sharers);
  // A time stays good, but native code that was timed without these checks must run again.
  if (candidate.standing == Standing::Dropped ||
      (candidate.level == tune::Level::Native && candidate.judged_by.empty())) {
    candidate.standing = Standing::Verified;
    candidate.milliseconds = 0;
  }
  candidate.code = candidate.reason = candidate.values = "";
  candidate.judged_by = start_.candidate.origin;
  try {
    LoadedFile file = load_text(path_, texts.co, options);
    Baseline::verify_safety(file, options);
    if (drop_if_faulty(candidate, file.report, options)) return;
    if (file.only_kernel() == nullptr) throw UsageError("it has no kernel");
    const bool is_start =
        texts.co == start_.texts.co && (candidate.key == start_.candidate.key ||
                                        candidate.parameters == start_.candidate.parameters);
    ValueRuling ruling = baseline().judge(file, options, is_start);
    if (!ruling.code.empty()) return drop(candidate, ruling.code, std::move(ruling.text));
    candidate.values = std::move(ruling.text);
  } catch (const UsageError& error) {
    drop(candidate, codes::kUnsupported.name, error.what());
  } catch (const Cancelled& error) {
    drop(candidate, codes::kLimitReached.name, error.what());
  }
}

std::vector<Candidate> Tuner::admit(std::span<const Entrant> entrants) {
  std::vector<std::optional<Candidate>> recorded(entrants.size());
  std::vector<bool> settled(entrants.size());
  std::vector<std::optional<Candidate>> judged(entrants.size());
  for (size_t nth = 0; nth < entrants.size(); ++nth) {
    recorded[nth] = tree_.find(entrants[nth].candidate.key);
  }
  size_t next = 0;
  parallel_for(entrants.size(), options_.jobs, [&](size_t nth) {
    std::optional<Candidate> candidate;
    if (needs_verdict(recorded[nth]) && !out_of_time(options_)) {
      candidate = recorded[nth].value_or(entrants[nth].candidate);
      verify(*candidate, entrants[nth].texts, entrants.size());
      // A verdict that the time limit may have caused is no verdict.
      if (out_of_time(options_)) candidate.reset();
    }
    // They are recorded in order, so that ids do not depend on the threads' timing.
    const std::lock_guard lock(mutex_);
    judged[nth] = std::move(candidate);
    settled[nth] = true;
    for (; next < entrants.size() && settled[next]; ++next) {
      if (judged[next] && recorded[next]) tree_.update(*judged[next]);
      if (judged[next]) recorded[next] = tree_.add(*judged[next], entrants[next].texts);
      if (recorded[next])
        options_.progress(fmt::format("verified candidate {}", recorded[next]->id));
    }
  });
  std::vector<Candidate> candidates;
  for (std::optional<Candidate>& candidate : recorded) {
    if (candidate) candidates.push_back(std::move(*candidate));
  }
  return candidates;
}

std::optional<difftest::Unit> Tuner::make_unit(Candidate& candidate, const tune::Texts& texts,
                                               size_t sharers) {
  const Options options = options_for(candidate, sharers);
  LoadedFile file = load_text(path_, texts.co, options);
  const ir::Kernel* kernel = file.only_kernel();
  if (drop_if_faulty(candidate, file.report, options)) return std::nullopt;
  UnitMaker maker(file, options);
  difftest::Unit unit = maker.empty_unit();
  unit.tag = candidate.key;
  difftest::CompiledKernel& compiled =
      unit.compiled_kernels.emplace_back(maker.compiled_kernel_for(*kernel, tolerance_));
  const bool is_native = candidate.level == tune::Level::Native;
  if (is_native) {
    compiled.native = fmt::format("candidate {}", candidate.id);
    compiled.rule = difftest::rule_for_rival(
        *kernel, file.report.sources, {options.fast_math, options.fast_numerics, tolerance_});
    unit.libraries.push_back(
        maker.native_library(*kernel, compiled.native, texts.native, Compile::Later));
  } else {
    unit.libraries.push_back(maker.library_of(maker.source_of({kernel}), Compile::Later));
  }
  const Scenario& given = options.inputs.scenario;
  const std::string key = inputs_key(*kernel);
  std::unique_lock lock(mutex_);
  if (!stimuli_.contains(key))
    stimuli_.emplace(key, maker.stimulus_for(*kernel, for_timing(*kernel, given)));
  const difftest::Stimulus& stimulus = stimuli_.at(key);
  const std::optional<Candidate> start = tree_.find(start_.candidate.key);
  lock.unlock();
  std::optional<difftest::Case> timed = maker.large_case(*kernel, compiled.rule, stimulus);
  const bool has_small_shape = !kernel->dimensions.empty() || (timed && is_small(*timed));
  if (is_native && has_small_shape) {
    compiled.cases = maker.free_cases(*kernel, compiled.rule);
    if (compiled.cases.empty()) {
      drop(candidate, kNotCompared,
           "its values were not compared: the `.co` kernel runs at no small shape");
      return std::nullopt;
    }
  } else if (has_small_shape && (!kernel->dimensions.empty() || constrains_data(*kernel))) {
    compiled.cases = maker.whole_cases(*kernel, compiled.rule, without_shape(given), Author::Croq);
  }
  if (drop_if_faulty(candidate, file.report, options)) return std::nullopt;
  if (!timed) throw UsageError("the interpreter finds a fault at the timed shape");
  timed->timed = true;
  compiled.cases.push_back(std::move(*timed));
  if (is_native) {
    add_generated_peer(*kernel, unit.libraries.size(), compiled);
    if (compiled.peer)
      unit.libraries.push_back(maker.library_of(maker.source_of({kernel}), Compile::Later));
  } else {
    baseline().add_peer(file, start && !start->values.empty() && start->code.empty(), unit);
  }
  return unit;
}

std::vector<difftest::Unit> Tuner::prepare(std::span<const Candidate> candidates) {
  std::vector<std::optional<difftest::Unit>> made(candidates.size());
  size_t done = 0;
  parallel_for(candidates.size(), options_.jobs, [&](size_t nth) {
    Candidate candidate = candidates[nth];
    std::unique_lock lock(mutex_);
    const tune::Texts texts = tree_.texts_of(candidate.id);
    lock.unlock();
    try {
      if (!out_of_time(options_)) made[nth] = make_unit(candidate, texts, candidates.size());
    } catch (const UsageError& error) {
      drop(candidate, codes::kUnsupported.name, error.what());
    } catch (const Cancelled&) {
      return;
    }
    lock.lock();
    if (!made[nth] && !out_of_time(options_)) tree_.update(candidate);
    show("interpreted", ++done, candidates.size());
  });
  std::vector<difftest::Unit> units;
  for (std::optional<difftest::Unit>& unit : made) {
    if (unit) units.push_back(std::move(*unit));
  }
  return units;
}

void Tuner::measure(std::span<const Candidate> candidates, Timing timing) {
  const bool in_turns = timing == Timing::InTurns;
  std::vector<difftest::Unit> units = prepare(candidates);
  if (device_.empty())
    device_ = difftest::probe_device(options_.backend, options_.frontend.target->name);
  parallel_for(units.size(), options_.jobs,
               [&](size_t nth) { difftest::expect_arithmetic_of(device_, units[nth]); });
  const auto record = [&](size_t unit, const difftest::UnitResults& results) {
    record_measurement(tree_, difftest::summarise(units[unit], results));
  };
  difftest::RunSettings settings = settings_;
  settings.time_again = in_turns;
  settings.finished = record;
  const std::vector<difftest::UnitResults> results = difftest::run_units(units, settings);
  for (size_t unit = 0; in_turns && unit < units.size(); ++unit) record(unit, results[unit]);
}

bool record_measurement(tune::Tree& tree, const difftest::Measurement& measurement) {
  std::optional<Candidate> candidate = tree.find(measurement.tag);
  if (!candidate) return false;
  // One good run does not clear a candidate that has been caught.
  if (measurement.ending == difftest::Ending::NotRun || candidate->standing == Standing::Failed ||
      candidate->standing == Standing::Dropped) {
    return true;
  }
  const bool agrees = measurement.ending == difftest::Ending::Agrees;
  candidate->standing = agrees ? Standing::Timed : Standing::Failed;
  candidate->code = agrees ? "" : difftest::name_of(measurement.ending);
  candidate->reason = measurement.detail;
  candidate->milliseconds = measurement.milliseconds;
  candidate->device = measurement.device;
  tree.update(*candidate);
  return true;
}

}  // namespace croq::api
