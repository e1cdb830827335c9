#include "interp/contract/intervals.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace croq::interp {
namespace {

/// A term beyond this is left out of a sum, in which it would swallow the others.
constexpr long double kUnlimited = 0x1p56L;
constexpr long double kLeastGain = 0x1p-40L;

}  // namespace

void Interval::limit(long double factor, long double bound) {
  const long double end = bound / factor;
  if (factor > 0) high = std::min(high, is_whole ? std::floor(end) : end);
  if (factor < 0) low = std::max(low, is_whole ? std::ceil(end) : end);
}

size_t Intervals::add_numbers(int64_t count, const Interval& interval) {
  evaluator_.spend(8 * count);
  intervals_.insert(intervals_.end(), count, interval);
  rows_of_.resize(intervals_.size());
  return intervals_.size() - count;
}

void Intervals::add_inequality(std::vector<std::pair<size_t, long double>> terms,
                               long double bound) {
  if (terms.size() == 1) return intervals_[terms[0].first].limit(terms[0].second, bound);
  for (const auto& [number, factor] : terms) rows_of_[number].push_back(rows_.size());
  rows_.push_back({std::move(terms), bound});
}

void Intervals::change(size_t number, const Interval& narrower) {
  if (is_settled_) undo_.emplace_back(number, intervals_[number]);
  intervals_[number] = narrower;
  for (const uint32_t row : rows_of_[number]) {
    if (!std::exchange(rows_[row].is_due, true)) due_.push_back(row);
  }
}

bool Intervals::narrow(const Row& row) {
  evaluator_.spend(2 * std::ssize(row.terms) + 2);
  const auto least_of = [&](const std::pair<size_t, long double>& term) {
    const Interval& interval = intervals_[term.first];
    return term.second * (term.second > 0 ? interval.low : interval.high);
  };
  long double least = 0;
  int unlimited = 0;
  for (const auto& term : row.terms) {
    const long double part = least_of(term);
    unlimited += part < -kUnlimited ? 1 : 0;
    least += part < -kUnlimited ? 0 : part;
  }
  if (unlimited == 0 && !(least <= row.bound)) return false;
  for (const auto& term : row.terms) {
    const long double own = least_of(term);
    if (unlimited != (own < -kUnlimited ? 1 : 0)) continue;
    const Interval& now = intervals_[term.first];
    Interval narrower = now;
    narrower.limit(term.second, row.bound - (unlimited == 0 ? least - own : least));
    // Rounding may cross the ends of a real that is already fixed.
    if (narrower.is_empty() && (now.is_whole || unlimited > 0)) return false;
    // Reals could narrow one another by a rounding at a time, for ever.
    const long double gain =
        now.is_whole ? 0
                     : kLeastGain * std::min(std::fabs(narrower.low) + std::fabs(narrower.high),
                                             1.0L + std::fabs(row.bound));
    if (!narrower.is_empty() && (narrower.low > now.low + gain || narrower.high < now.high - gain))
      change(term.first, narrower);
  }
  return true;
}

bool Intervals::propagate() {
  bool is_possible = true;
  for (; !due_.empty(); due_.pop_front()) {
    Row& row = rows_[due_.front()];
    is_possible = is_possible && narrow(row);
    row.is_due = false;
  }
  return is_possible;
}

bool Intervals::settle() {
  const auto holds = [&](const Row& row) { return narrow(row); };
  // One sweep each way settles a chain, which the queue would take a sweep for each link to do.
  const bool is_possible = std::ranges::none_of(intervals_, &Interval::is_empty) &&
                           std::all_of(rows_.begin(), rows_.end(), holds) &&
                           std::all_of(rows_.rbegin(), rows_.rend(), holds) && propagate();
  is_settled_ = true;
  return is_possible;
}

bool Intervals::fix(size_t number, long double value) {
  if (!intervals_[number].has(value)) return false;
  undo_.clear();
  change(number, {value, value, intervals_[number].is_whole});
  if (propagate()) return true;
  for (auto last = undo_.rbegin(); last != undo_.rend(); ++last)
    intervals_[last->first] = last->second;
  return false;
}

}  // namespace croq::interp
