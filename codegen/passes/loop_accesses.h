#pragma once

#include <optional>
#include <set>
#include <vector>

#include "codegen/passes/rewriter.h"
#include "ir/analysis/effects.h"
#include "ir/analysis/facts.h"

namespace croq::codegen {

/// The trips of a loop that counts from 0 in steps of 1 up to a literal.
std::optional<int64_t> fixed_trips(const ir::Kernel& kernel, const ir::For& loop);
bool counts_from_zero(const ir::Kernel& kernel, const ir::For& loop);

/// How expressions change as one variable goes from 0 up to `count`.
class Steps {
 public:
  /// Without a `count`, the variable may go any distance.
  Steps(ir::Kernel& kernel, ir::Facts& facts, ir::VariableId variable, int64_t count = 0);

  /// What each step adds to it, or none if that is not always the same.
  std::optional<int64_t> of(ir::ExprId id);
  /// Whether the steps go from each element of a view to the next in memory.
  bool walks_along(ir::ViewId view, const std::vector<ir::ExprId>& indices);

  /// Gives what an expression or a view is where the variable is 0.
  Rewriter at_start;

 private:
  std::optional<int64_t> derive(const ir::Expr& expr);
  bool starts_aligned(ir::ExprId id);

  ir::Kernel& kernel_;
  ir::Facts& facts_;
  ir::VariableId variable_;
  int64_t count_;
  std::map<ir::ExprId, std::optional<int64_t>> known_;
};

/// The accesses to global and shared memory of a loop that has only assignments, stores and
/// branches, with the loop's own constants written out.
class LoopAccesses {
 public:
  /// A condition under which an access runs.
  struct Guard {
    ir::ExprId original;
    ir::ExprId written_out;
    bool is_negated = false;
  };

  struct Access {
    /// One of the two.
    ir::ExprId load;
    ir::StmtId store;
    std::vector<Guard> guards;
  };

  /// All accesses to one element in an iteration, in order.
  struct Element {
    /// A `Load` of it.
    ir::ExprId place;
    std::vector<Access> accesses;

    bool is_stored() const;
  };

  static bool is_plain(const ir::Kernel& kernel, const ir::For& loop);

  LoopAccesses(ir::Kernel& kernel, const ir::For& loop);

  /// Whether it is small, and its value in an iteration can be found before the loop.
  bool is_foreseeable(ir::ExprId id) const;
  /// Whether no access to another element could be to this one's buffer and conflict with it.
  bool stands_alone(const Element& element) const;

  std::vector<Element> elements;

 private:
  void visit(const ir::Region& region, const std::vector<Guard>& guards);
  void visit(ir::ExprId id, const std::vector<Guard>& guards);
  std::vector<Guard> under(std::vector<Guard> guards, ir::ExprId condition, bool is_negated);
  void add(ir::ExprId place, Access access);

  ir::Kernel& kernel_;
  Rewriter write_out_;
  std::map<ir::VariableId, ir::ExprId> constants_;
  std::set<ir::VariableId> changing_;
  ir::BufferSet written_;
};

}  // namespace croq::codegen
