#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "ir/analysis/range.h"

namespace croq::ir {

/// The range analysis of a finished kernel: it adds what the statements say of the variables.
///
/// Its one assumption is that inside a launch, the asserts that the host passed before it hold. The
/// kernel may gain expressions and variables while this is in use, but no launch.
class Facts {
 public:
  explicit Facts(const Kernel& kernel);
  Facts(const Facts&) = delete;
  Facts& operator=(const Facts&) = delete;

  /// What follows is about the body of this `Launch`, or about host code if there is none.
  void enter(StmtId launch);
  /// What follows is about host code that runs after all these asserts have passed.
  void enter_after(const Region& asserts);

  /// Runs `body` with `condition` taken to hold.
  void supposing(ExprId condition, const std::function<void()>& body);

  Range range(ExprId id) { return ranges_.of(id).range; }
  Range range(VariableId id) { return bounds(id).range; }
  int64_t alignment(ExprId id) { return ranges_.of(id).alignment; }
  bool may_wrap(ExprId id) { return ranges_.of(id).may_wrap; }

  /// The most threads that a block of the launch that was entered may have.
  int max_threads() const { return max_threads_; }

  /// The value of a variable that one `Assign` sets, or none.
  ExprId definition(VariableId id) const;
  /// Whether the launch that was entered sets the variable.
  bool set_in_launch(VariableId id) const;
  /// Describes a variable that was added to the kernel.
  void declare(VariableId id, Range range, int64_t alignment);

 private:
  struct Assignment {
    ExprId value;
    /// The `For` and `While` statements around it.
    std::vector<StmtId> loops;
  };
  /// Where a variable gets its values.
  struct Origin {
    std::vector<Assignment> assignments;
    /// For an index that counts from `begin`, or from zero, up to `end`.
    ExprId begin;
    ExprId end;
    int64_t step = 1;
    std::optional<Bounds> fixed;
    bool opaque = false;
  };

  void record_origins(const Region& region, std::vector<StmtId> loops);
  void bound_mutables();
  /// What a mutable variable's assignments give it, if the present bounds hold before each.
  Range assigned_range(VariableId id);
  /// The most times that a statement inside these loops runs in one thread, up to 2^62.
  int64_t executions(const std::vector<StmtId>& loops);

  void assume(ExprId condition);
  void assume_comparison(Op op, ExprId left, Range right);

  std::optional<Bounds> known(ExprId id);
  Bounds bounds(VariableId id);

  const Kernel& kernel_;
  RangeAnalysis ranges_;
  std::vector<Origin> origins_;
  /// The mutable signed integers that only `Assign` sets.
  std::vector<VariableId> mutables_;
  /// The conditions of the asserts directly in the kernel's body, and how many precede each launch.
  std::vector<ExprId> asserted_;
  std::map<StmtId, size_t> asserted_before_;
  std::vector<bool> set_in_launch_;
  int max_threads_ = 1;
  std::map<VariableId, Bounds> assumed_;
};

}  // namespace croq::ir
