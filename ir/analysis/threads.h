#pragma once

#include <bitset>
#include <cstdint>
#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "ir/kernel.h"
#include "ir/target.h"

namespace croq::ir {

class Facts;

/// Threads of a block, by id.
using ThreadSet = std::bitset<kMaxBlockThreads>;

ThreadSet first_threads(int count);
/// `threads` must not be empty.
int lowest_thread(const ThreadSet& threads);
/// The parts of `threads` that lie in different units of a scope; empty ones are left out.
std::vector<ThreadSet> split_by_unit(const ThreadSet& threads, Scope scope);

/// The widest scope, up to `Block`, in each unit of which these threads have one value.
Scope uniform_scope(const std::vector<int64_t>& values, const ThreadSet& threads);

/// What the thread's id alone decides, found by evaluating an expression for every thread of a
/// block. That is exact. It gives up on an expression that holds a float, a load, a variable of
/// unknown value or a division by zero for some thread, even in an operand that is not chosen.
class ThreadValues {
 public:
  /// What is known of a variable: its one value as an expression, or as a number, or neither.
  struct Known {
    ExprId definition;
    std::optional<int64_t> constant;
  };
  using Lookup = std::function<Known(VariableId)>;

  /// Answers are remembered, so `lookup` must not change its own. The kernel may grow.
  ThreadValues(const Kernel& kernel, int threads, Lookup lookup);
  /// For the launch that the facts have entered.
  ThreadValues(const Kernel& kernel, int threads, Facts& facts);

  const ThreadSet& all() const { return all_; }

  /// Its value in each thread, or null. The answer stays valid.
  const std::vector<int64_t>* of(ExprId id);

  // In these, no condition means one that always holds. Any part of a condition that the thread's
  // id does not decide may go either way.
  ThreadSet may_hold(ExprId condition) { return may_be(condition, Outcome::Holds); }
  ThreadSet may_fail(ExprId condition) { return may_be(condition, Outcome::Fails); }
  /// The threads for which it holds, if it is sure to fail for all the others.
  std::optional<ThreadSet> exactly(ExprId condition);

 private:
  enum class Outcome : uint8_t { Holds, Fails };

  ThreadSet may_be(ExprId condition, Outcome outcome);
  std::optional<std::vector<int64_t>> tabulate(const Expr& expr);

  const Kernel& kernel_;
  int count_;
  ThreadSet all_;
  Lookup lookup_;
  std::unordered_map<uint32_t, std::optional<std::vector<int64_t>>> tables_;
};

}  // namespace croq::ir
