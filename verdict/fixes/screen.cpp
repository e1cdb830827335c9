#include "verdict/fixes/screen.h"

#include <algorithm>
#include <utility>

#include "verdict/judge.h"
#include "verifier/symbolic_kernel.h"

namespace croq::verdict::fixes {
namespace {

constexpr int64_t kMaxWorkOfCase = 1'500'000;
constexpr int64_t kMaxWorkOfReference = 300'000;
/// An edit may do so many times the work of the kernel as it stands, and this much more.
constexpr int64_t kGrowth = 4;
constexpr int64_t kLeeway = 50'000;
constexpr size_t kMaxReferencesTried = 6;

double volume_of(const Scenario& scenario) {
  double volume = 1;
  for (const auto& [name, extent] : scenario.shape) volume *= static_cast<double>(extent);
  return volume;
}

/// Whether a global buffer has another shape, which the caller may notice.
bool reshapes(const Trial& before, const Trial& after) {
  return std::ranges::any_of(before.buffers, [&](const auto& entry) {
    const auto now = after.buffers.find(entry.first);
    return entry.second.storage == ir::Storage::Global && now != after.buffers.end() &&
           now->second.shape != entry.second.shape;
  });
}

bool has_fault(const Trial& trial) { return std::ranges::any_of(trial.findings, is_fault); }

}  // namespace

Screen::Screen(const Original& original, const Fault& fault, int64_t& budget)
    : original_(original), fault_(fault), budget_(budget) {
  if (fault.finding.confirmed) add_case(fault.finding.scenario);
  // The smallest case has one block and one trip, where many a wrong edit does no harm.
  if (!original.report.runs.empty()) add_case(original.report.runs.front());
  measured_ = cases_.size();
}

Trial Screen::run(const ir::Kernel& kernel, const Scenario& scenario, Values values,
                  int64_t max_work) {
  Trial trial = run_trial(kernel, scenario, original_.options, values, max_work);
  budget_ -= trial.work;
  return trial;
}

void Screen::add_case(const Scenario& scenario) {
  if (std::ranges::count(cases_, scenario, &Case::scenario) > 0) return;
  Trial before = run(original_.kernel, scenario, Values::Skipped, kMaxWorkOfCase);
  if (before.conclusive) cases_.push_back({scenario, std::move(before)});
}

void Screen::learn(const Scenario& scenario) { add_case(scenario); }

const Screen::Case* Screen::reference() {
  if (!std::exchange(sought_reference_, true) && !original_.report.runs.empty()) {
    const verifier::SymbolicKernel symbolic(original_.kernel,
                                            {.cancellation = original_.options.cancellation});
    std::vector<Scenario> scenarios = original_.report.runs;
    std::erase_if(scenarios, [&](const Scenario& scenario) {
      return !scenario.blocks.empty() || !symbolic.is_regular(scenario) ||
             volume_of(scenario) > kGrowth * volume_of(original_.report.runs.front());
    });
    std::ranges::stable_sort(scenarios, std::greater(), volume_of);
    // The largest say the most, and the smallest are the likeliest to be free of the fault.
    if (scenarios.size() > kMaxReferencesTried) {
      scenarios.erase(scenarios.begin() + kMaxReferencesTried / 2,
                      scenarios.end() - kMaxReferencesTried / 2);
    }
    for (size_t nth = 0; nth < scenarios.size() && !reference_; ++nth) {
      Trial before = run(original_.kernel, scenarios[nth], Values::Computed, kMaxWorkOfReference);
      if (before.conclusive && before.finished && !has_fault(before))
        reference_ = {scenarios[nth], std::move(before)};
    }
  }
  return reference_ ? &*reference_ : nullptr;
}

bool Screen::does_no_less(const Trial& before, const Trial& after, Effect effect) const {
  // What was loaded and never used need not be loaded, nor what a guard on data now skips.
  int64_t may_skip = std::max<int64_t>(before.wasted - after.wasted, 0);
  const bool keeps_reads = before.finished && !fault_.has_contract && !fault_.needs_data;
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
      const bool is_kept = !fault_.is(FindingClass::Race) || effect != Effect::Reach || lost <= 0;
      if (keeps_reads && !is_kept) return false;
    } else if (!keeps(old.written, now.written) && !fault_.has_contract) {
      return false;
    } else if (keeps_reads && !keeps(old.read, now.read)) {
      may_skip -= lost;
      if (lost <= 0 || may_skip < 0) return false;
    }
  }
  return true;
}

std::optional<Trial> Screen::passes(const Case& one, Values values, const Candidate& candidate,
                                    const ir::Kernel& edited) {
  // A run that hangs says little of how long a whole one takes.
  const int64_t max_work =
      one.before.finished ? kGrowth * one.before.work + kLeeway : kMaxWorkOfCase;
  Trial after = run(edited, one.scenario, values, max_work);
  if (!after.conclusive ||
      first_new_fault(original_, fault_.finding, candidate.fix, after.findings) != nullptr ||
      !does_no_less(one.before, after, candidate.effect)) {
    return std::nullopt;
  }
  return after;
}

std::optional<Merit> Screen::judge(const Candidate& candidate, const ir::Kernel& edited) {
  Merit merit;
  bool covers_all = true;
  bool is_compared = false;
  bool does_better = false;
  const bool keeps_work = candidate.effect <= Effect::Storage;
  for (size_t nth = 0; nth < cases_.size(); ++nth) {
    const Trial& before = cases_[nth].before;
    const std::optional<Trial> after = passes(cases_[nth], Values::Skipped, candidate, edited);
    if (!after) return std::nullopt;
    // No run shows that an output parameter is left unwritten.
    if (nth == 0 && fault_.is(FindingClass::Uninit) && fault_.finding.confirmed &&
        !has_fault(before) && cases_[0].scenario.blocks.empty() &&
        after->coverage() <= before.coverage() && after->wasted >= before.wasted) {
      return std::nullopt;
    }
    if (nth >= measured_) continue;
    // At the typical shape there is no edge, so each store has its use.
    const bool idles =
        after->writers.size() < before.writers.size() || after->wasted > before.wasted;
    if (!original_.report.runs.empty() && idles && !keeps_work && before.finished &&
        !fault_.has_contract && cases_[nth].scenario == original_.report.runs.front())
      return std::nullopt;
    does_better =
        does_better || after->coverage() > before.coverage() || after->wasted < before.wasted;
    merit.changes_results = merit.changes_results || reshapes(before, *after);
    merit.coverage += after->coverage();
    merit.wasted += after->wasted;
    covers_all = covers_all && (after->covers_all() || !cases_[nth].scenario.blocks.empty());
    is_compared = is_compared || before.finished;
  }
  const Case* right =
      candidate.effect == Effect::Order || fault_.has_contract ? nullptr : reference();
  if (right != nullptr) {
    const std::optional<Trial> after = passes(*right, Values::Computed, candidate, edited);
    if (!after) return std::nullopt;
    const bool differs = !same_results(right->before, *after);
    merit.changes_results = merit.changes_results || differs;
    // A loop that stops short can pass for right, so an edit that does more may change results.
    const bool does_more =
        fault_.finding.severity == Severity::Error &&
        (after->coverage() > right->before.coverage() || after->wasted < right->before.wasted);
    if (differs && candidate.effect < Effect::Index && !does_more) return std::nullopt;
  }
  // With no whole run to compare with, only doing everything shows that nothing was dropped.
  if (!keeps_work && !is_compared && right == nullptr && !fault_.has_contract && !covers_all)
    return std::nullopt;
  // Moving an access ends any race, so something must show that it was in the wrong place.
  const bool is_vouched = does_better || (right != nullptr && !merit.changes_results);
  if (fault_.is(FindingClass::Race) && candidate.effect == Effect::Index && !is_vouched &&
      !fault_.has_contract)
    return std::nullopt;
  merit.is_ideal = fault_.has_contract || (merit.wasted == 0 && candidate.effect < Effect::Index &&
                                           !merit.changes_results && (keeps_work || covers_all));
  return merit;
}

bool Screen::disagree(const ir::Kernel& one, const ir::Kernel& other) {
  const Scenario& scenario = cases_[measured_ - 1].scenario;
  const Trial first = run(one, scenario, Values::Computed, kMaxWorkOfReference);
  const Trial second = run(other, scenario, Values::Computed, kMaxWorkOfReference);
  return first.finished && second.finished && !same_results(first, second);
}

}  // namespace croq::verdict::fixes
