#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "ir/kernel.h"

namespace croq::ir {

/// The furthest that a value can reach, through variables and through memory.
enum class Reach : uint8_t {
  Nothing,
  /// A condition or a divisor.
  Control,
  /// An index, a view, a slot or a loop bound, where an overflowed value is a fault.
  Index,
};

/// The operands of a statement that it only stores, prints or passes on. All its others count as
/// indices or conditions, and so do those of a statement that this does not know.
std::vector<ExprId> carried_by(const Stmt& stmt);

/// Which values can decide what a kernel touches, where it goes and whether it faults.
///
/// It starts from every index, condition and divisor, and follows each variable and buffer back to
/// all the statements that set it. It takes no account of their order, and treats a buffer as one
/// value, so it may say that a value reaches further than it does, but never less far.
class ReachAnalysis {
 public:
  /// Asked of each `Select`, `And` and `Or`: whether its choice counts as a condition even where
  /// its result reaches nothing.
  using ChoiceMatters = std::function<bool(const Expr&)>;

  ReachAnalysis(const Kernel& kernel, const ChoiceMatters& choice_matters);
  ReachAnalysis(const ReachAnalysis&) = delete;
  ReachAnalysis& operator=(const ReachAnalysis&) = delete;

  /// Adds a use that matters to one reader only.
  void mark(ExprId root, Reach reach);
  void mark(BufferId buffer, Reach reach);

  Reach of(VariableId variable) const { return variables_[variable.index()].reach; }
  Reach of(BufferId buffer) const { return buffers_[buffer.index()].reach; }

 private:
  /// An expression's value, or all those that a variable or a buffer holds.
  struct Holder {
    Reach reach = Reach::Nothing;
    std::vector<Holder*> sources;
  };

  void connect(ExprId id);
  void connect(const Stmt& stmt);
  void mark_uses(const Stmt& stmt, const ChoiceMatters& choice_matters);
  void mark_view(ViewId view);
  static void raise(Holder& first, Reach reach);

  const Kernel& kernel_;
  std::vector<Holder> exprs_;
  std::vector<Holder> variables_;
  std::vector<Holder> buffers_;
};

}  // namespace croq::ir
