#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "interp/contract/evaluator.h"

namespace croq::interp {

/// Both ends are in it.
struct Interval {
  long double low = 0;
  long double high = 0;
  bool is_whole = true;

  bool has(long double value) const { return low <= value && value <= high; }
  bool is_empty() const { return !(low <= high); }
  /// Keeps the values for which `factor * value <= bound`.
  void limit(long double factor, long double bound);
};

/// Numbers, each within an interval, under linear inequalities. Fixing one narrows the others. For
/// inequalities between two numbers, as sorted offsets have, any value that is left then leads to a
/// solution.
class Intervals {
 public:
  /// The evaluator counts the work.
  explicit Intervals(ContractEvaluator& evaluator) : evaluator_(evaluator) {}

  /// Returns the number of the first.
  size_t add_numbers(int64_t count, const Interval& interval);
  void add_inequality(std::vector<std::pair<size_t, long double>> terms, long double bound);

  /// Must follow the last inequality. False if there is no solution.
  bool settle();
  /// False, with nothing changed, if that leaves no solution.
  bool fix(size_t number, long double value);

  const Interval& operator[](size_t number) const { return intervals_[number]; }

 private:
  struct Row {
    std::vector<std::pair<size_t, long double>> terms;
    long double bound = 0;
    bool is_due = false;
  };

  bool narrow(const Row& row);
  void change(size_t number, const Interval& narrower);
  bool propagate();

  ContractEvaluator& evaluator_;
  std::vector<Interval> intervals_;
  std::vector<Row> rows_;
  /// By number.
  std::vector<std::vector<uint32_t>> rows_of_;
  std::deque<uint32_t> due_;
  std::vector<std::pair<size_t, Interval>> undo_;
  bool is_settled_ = false;
};

}  // namespace croq::interp
