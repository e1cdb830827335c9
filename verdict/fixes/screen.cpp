#include "verdict/fixes/screen.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "ir/analysis/flags.h"
#include "ir/contract.h"
#include "support/codes/fault.h"
#include "verdict/judge.h"
#include "verdict/value/check.h"
#include "verifier/symbolic_kernel.h"

namespace croq::verdict::fixes {
namespace {

constexpr int64_t kMaxWorkOfCase = 1'500'000;
/// With a costlier case, the budget for warnings would pay for hardly any edit.
constexpr int64_t kMaxWorkOfWarning = 150'000;
constexpr int64_t kMaxWorkOfReference = 300'000;
constexpr int64_t kMaxWorkOfStretch = 500'000;
/// An edit may do so many times the work of the kernel as it stands, and this much more.
constexpr int64_t kGrowth = 4;
constexpr int64_t kLeeway = 50'000;
/// The kernel and its contract are each computed with and without rounding.
constexpr int64_t kRunsToCheckValues = 4;
constexpr size_t kMaxReferencesTried = 6;
/// Blocks forwards, backwards, by turns, shuffled, and shuffled by turns.
constexpr std::array<uint64_t, 5> kSchedules = {0, 1, 3, 4, 6};
constexpr int64_t kMaxWorkOfSchedule = 50'000;

double volume_of(const Scenario& scenario) {
  double volume = 1;
  for (const auto& [name, extent] : scenario.shape) volume *= static_cast<double>(extent);
  return volume;
}

/// Whether a global buffer has another shape, which the caller may notice.
bool reshapes(const Recording& before, const Recording& after) {
  return std::ranges::any_of(before.buffers, [&](const auto& entry) {
    const auto now = after.buffers.find(entry.first);
    return entry.second.storage == ir::Storage::Global && now != after.buffers.end() &&
           now->second.shape != entry.second.shape;
  });
}

bool improves(const Recording& before, const Recording& after) {
  return after.coverage() > before.coverage() || after.wasted < before.wasted;
}

/// Whether the value check says what this buffer must hold, and so how much of it must be written.
bool is_specified(const Original& original, const std::string& buffer) {
  const ir::Contract& contract = ir::contract_of(original.kernel);
  return original.options.reference.kernel != nullptr ||
         std::ranges::any_of(contract.formulas, [&](const ir::Formula& formula) {
           return formula.form == ir::Form::Element && formula.tensor.at_exit &&
                  ir::to_string(original.kernel, formula.tensor) == buffer;
         });
}

bool has_fault(const Recording& recording) {
  return std::ranges::any_of(recording.findings, is_fault);
}

}  // namespace

Screen::Screen(const Original& original, const Fault& fault, int64_t& budget)
    : original_(original), fault_(fault), budget_(budget) {
  if (fault.finding.confirmed) learn(fault.finding.scenario);
  if (fault.finding.confirmed && fault.finding.severity != Severity::Error && cases_.empty())
    return;
  // The smallest case has one block and one trip, where many a wrong edit does no harm.
  if (!original.report.runs.empty()) learn(original.report.runs.front());
  measured_ = cases_.size();
  has_flags_ = std::ranges::any_of(ir::flag_uses(original.kernel), [](const auto& entry) {
    return entry.second.orders_blocks || !entry.second.signals.empty();
  });
  if (has_flags_ && is_usable()) add_schedules();
}

void Screen::add_schedules() {
  const bool is_cheap = cases_.back().before.work <= kMaxWorkOfSchedule;
  Scenario scenario = (is_cheap ? cases_.back() : cases_.front()).scenario;
  for (const uint64_t seed : kSchedules) {
    scenario.seed = seed;
    learn(scenario);
  }
}

Recording Screen::run(const ir::Kernel& kernel, const Scenario& scenario, Values values,
                      int64_t max_work, const FindingTest& ends_it) {
  Recording recording = record_run(kernel, scenario, original_.options, values, max_work, ends_it);
  budget_ -= recording.work;
  return recording;
}

void Screen::add_case(const Scenario& scenario, std::vector<Case>& cases) {
  if (std::ranges::count(cases_, scenario, &Case::scenario) > 0) return;
  const bool is_of_warning = cases_.empty() && fault_.finding.severity != Severity::Error;
  Recording before = run(original_.kernel, scenario, Values::Skipped,
                         is_of_warning ? kMaxWorkOfWarning : kMaxWorkOfCase);
  if (before.conclusive) cases.push_back({scenario, std::move(before)});
}

void Screen::prepare() {
  if (std::exchange(is_prepared_, true) || original_.report.runs.empty()) return;
  const verifier::SymbolicKernel symbolic(original_.kernel,
                                          {.cancellation = original_.options.cancellation});
  const Scenario& typical = original_.report.runs.front();
  const bool is_free = typical.blocks.empty() && !original_.options.inputs.has_any();
  const int64_t affordable = kMaxWorkOfStretch / (cases_[measured_ - 1].before.work + 1);
  for (const auto& [name, extent] : typical.shape) {
    Scenario longer = typical;
    const int64_t longest = std::ranges::max(std::views::values(typical.shape));
    const int64_t growth = std::min({longest / extent + 1, kGrowth, affordable});
    longer.shape[name] = growth * extent;
    if (is_free && growth > 1 && typical.shape.size() > 1 && symbolic.allows(longer))
      add_case(longer, stretched_);
  }
  // Such a kernel is wrong at regular shapes too, though no run says so.
  if (fault_.finding.code == &codes::kWorkSkipped) return;
  std::vector<Scenario> scenarios = original_.report.runs;
  std::erase_if(scenarios, [&](const Scenario& scenario) {
    return !scenario.blocks.empty() || !symbolic.is_regular(scenario) ||
           volume_of(scenario) > kGrowth * volume_of(typical);
  });
  std::ranges::stable_sort(scenarios, std::greater(), volume_of);
  // The largest say the most, and the smallest are the likeliest to be free of the fault.
  if (scenarios.size() > kMaxReferencesTried) {
    scenarios.erase(scenarios.begin() + kMaxReferencesTried / 2,
                    scenarios.end() - kMaxReferencesTried / 2);
  }
  for (size_t nth = 0; nth < scenarios.size() && !reference_; ++nth) {
    Recording before =
        run(original_.kernel, scenarios[nth], Values::Computed, kMaxWorkOfReference, is_fault);
    if (before.conclusive && before.finished && !has_fault(before))
      reference_ = {scenarios[nth], std::move(before)};
  }
}

bool Screen::does_no_less(const Case& one, const Recording& after, Effect effect) const {
  const Recording& before = one.before;
  // At the typical shape there is no edge, so each store has its use.
  const bool is_typical =
      !original_.report.runs.empty() && one.scenario == original_.report.runs.front();
  if (is_typical && before.finished && effect > Effect::Storage && !fault_.has_contract &&
      (after.writers.size() < before.writers.size() || after.wasted > before.wasted))
    return false;
  // A hang also ends when the wait is skipped.
  if (after.sightings.size() < before.sightings.size() && one.scenario == cases_[0].scenario)
    return false;
  // Where tables share the work out, a segment that overruns also touches what belongs to none.
  const auto is_table = [&](const ir::Parameter& input) {
    return ir::is_constrained(original_.kernel, input);
  };
  if (fault_.is(FindingClass::Race) && effect == Effect::Reach &&
      std::ranges::any_of(original_.kernel.parameters, is_table))
    return after.writers.size() >= before.writers.size();
  // What was loaded and never used need not be loaded, nor what a guard on data now skips.
  int64_t may_skip = std::max<int64_t>(before.wasted - after.wasted, 0);
  const bool reads_garbage =
      fault_.is(FindingClass::Uninit) && !ir::contract_of(original_.kernel).unset.empty();
  const bool keeps_reads =
      before.finished && !fault_.has_contract && !fault_.needs_data && !reads_garbage;
  const Footprint nothing;
  for (const auto& [name, old] : before.buffers) {
    const auto found = after.buffers.find(name);
    const Footprint& now = found != after.buffers.end() ? found->second : nothing;
    const bool may_move = effect >= Effect::Index || old.shape != now.shape;
    const auto keeps = [&](const Elements& then, const Elements& since) {
      return may_move ? since.size() >= then.size() : since.includes(then);
    };
    const int64_t lost = old.read.size() - now.read.size();
    if (old.storage == ir::Storage::Shared) {
      // A race also ends when one side gives up its work.
      if (keeps_reads && fault_.is(FindingClass::Race) && effect == Effect::Reach && lost > 0)
        return false;
    } else if (!keeps(old.written, now.written) && !is_specified(original_, name)) {
      return false;
    } else if (has_flags_ && effect == Effect::Order && old.written.size() > 0) {
      // Which partial results are read is a matter of the schedule, which any such edit changes.
      continue;
    } else if (keeps_reads && !keeps(old.read, now.read)) {
      may_skip -= lost;
      if (lost <= 0 || may_skip < 0) return false;
    }
  }
  return true;
}

bool Screen::has_right_values(const Case& one, const Recording& after, const ir::Kernel& edited) {
  const bool is_own = fault_.is(FindingClass::Value) && one.scenario == fault_.finding.scenario;
  // A warning that may stay would be taken for the edit's.
  const bool is_clouded =
      has_fault(after) || !one.scenario.blocks.empty() ||
      std::ranges::any_of(original_.findings, [&](const Finding& other) {
        return &other != &fault_.finding && other.code->finding_class == FindingClass::Value;
      });
  if (!fault_.has_contract || (!is_own && is_clouded)) return true;
  budget_ -= kRunsToCheckValues * after.work;
  return !has_wrong_values(edited, one.scenario, original_.options, budget_);
}

std::optional<Recording> Screen::passes(const Case& one, Values values, const Candidate& candidate,
                                        const ir::Kernel& edited) {
  // A run that hangs says little of how long a whole one takes.
  const int64_t max_work =
      one.before.finished ? kGrowth * one.before.work + kLeeway : kMaxWorkOfCase;
  const auto is_new = [&](const Finding& finding) {
    return is_new_fault(original_, fault_.finding, candidate.fix, finding);
  };
  Recording after = run(edited, one.scenario, values, max_work, [&](const Finding& finding) {
    // Other kinds may yet turn out to follow from a warning that is allowed to stay.
    return (is_concurrency_fault(finding) || finding.code->finding_class == FindingClass::Bounds) &&
           is_new(finding);
  });
  if (!after.conclusive || std::ranges::any_of(after.findings, is_new) ||
      !does_no_less(one, after, candidate.effect) || !has_right_values(one, after, edited)) {
    return std::nullopt;
  }
  return after;
}

bool Screen::is_faithful(const Candidate& candidate, const ir::Kernel& edited, Merit& merit) {
  prepare();
  for (const Case& one : stretched_) {
    if (candidate.effect == Effect::Storage || !one.before.finished) continue;
    const Recording after =
        run(edited, one.scenario, Values::Skipped, kGrowth * one.before.work + kLeeway);
    if (after.conclusive && !does_no_less(one, after, candidate.effect)) return false;
  }
  if (!reference_) {
    // With no whole run to compare with, only doing everything shows that nothing was dropped.
    const bool is_compared =
        std::ranges::any_of(cases_, [](const Case& one) { return one.before.finished; });
    if (candidate.effect > Effect::Storage && !is_compared && !merit.covers_all) return false;
  } else if (const auto after = passes(*reference_, Values::Computed, candidate, edited); !after) {
    return false;
  } else if (!same_results(reference_->before, *after)) {
    merit.changes_results = true;
    // A loop that stops short can pass for right, so an edit that does more may change results.
    const bool does_more =
        fault_.finding.severity == Severity::Error && improves(reference_->before, *after);
    if (candidate.effect < Effect::Index && !does_more) return false;
  }
  // Moving an access ends any race, so something must show that it was in the wrong place.
  return !fault_.is(FindingClass::Race) || candidate.effect != Effect::Index || merit.improves ||
         (reference_ && !merit.changes_results);
}

std::optional<Merit> Screen::judge(const Candidate& candidate, const ir::Kernel& edited) {
  Merit merit;
  for (size_t nth = 0; nth < cases_.size(); ++nth) {
    const auto& [scenario, before] = cases_[nth];
    const std::optional<Recording> after = passes(cases_[nth], Values::Skipped, candidate, edited);
    if (!after) return std::nullopt;
    // No run shows that an output parameter is left unwritten, or that a load is not used.
    if (fault_.is(FindingClass::Uninit) && scenario == fault_.finding.scenario &&
        scenario.blocks.empty() && !has_fault(before) && !improves(before, *after))
      return std::nullopt;
    if (nth >= measured_) continue;
    merit.coverage += after->coverage();
    merit.wasted += after->wasted;
    merit.covers_all = merit.covers_all && (after->covers_all() || !scenario.blocks.empty());
    merit.changes_results = merit.changes_results || reshapes(before, *after);
    merit.improves = merit.improves || improves(before, *after);
  }
  const bool only_orders = candidate.effect == Effect::Order;
  if (!fault_.has_contract && !only_orders && !is_faithful(candidate, edited, merit))
    return std::nullopt;
  merit.is_ideal = fault_.has_contract || fault_.is(FindingClass::Overflow) ||
                   (has_flags_ && only_orders) ||
                   (merit.wasted == 0 && candidate.effect < Effect::Index &&
                    !merit.changes_results && (only_orders || merit.covers_all));
  return merit;
}

bool Screen::agree(const ir::Kernel& one, const ir::Kernel& other) {
  return std::ranges::all_of(cases_, [&](const Case& each) {
    const Recording first = run(one, each.scenario, Values::Computed, kMaxWorkOfReference);
    const Recording second = run(other, each.scenario, Values::Computed, kMaxWorkOfReference);
    return first.finished && second.finished && same_results(first, second);
  });
}

bool Screen::disagree(const ir::Kernel& one, const ir::Kernel& other) {
  const Scenario& scenario = cases_[measured_ - 1].scenario;
  const Recording first = run(one, scenario, Values::Computed, kMaxWorkOfReference);
  const Recording second = run(other, scenario, Values::Computed, kMaxWorkOfReference);
  return first.finished && second.finished && !same_results(first, second);
}

}  // namespace croq::verdict::fixes
