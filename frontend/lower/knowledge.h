#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "ir/analysis/threads.h"
#include "ir/builder.h"

namespace croq::frontend {

using ir::first_threads;
using ir::kMaxBlockThreads;
using ir::lowest_thread;
using ir::split_by_unit;
using ir::ThreadSet;

/// An `ir::Range`, with room to add and subtract its ends.
struct Interval {
  __extension__ __int128 low = 0;
  __extension__ __int128 high = 0;
};

/// What can be told about a kernel's integer expressions without a solver.
class Knowledge {
 public:
  struct Variable {
    /// Its value in terms of variables that have no definition, if that is known and small.
    ir::ExprId definition;
    std::optional<Interval> range;
    /// The bound of an index that counts up from 0 or more and stays below it.
    ir::ExprId limit;
    bool on_host = false;
  };

  explicit Knowledge(ir::Kernel& kernel);
  Knowledge(const Knowledge&) = delete;
  Knowledge& operator=(const Knowledge&) = delete;

  Variable& operator[](ir::VariableId id);
  /// Records the one value that a variable ever has.
  void define(ir::VariableId id, ir::ExprId value);

  /// Rebuilds an expression with each node for which `replacement` gives an id replaced by it.
  ir::ExprId rewrite(ir::ExprId root, const std::function<ir::ExprId(ir::ExprId)>& replacement);
  /// Puts definitions in the place of variables.
  ir::ExprId expand(ir::ExprId id);
  bool equal(ir::ExprId left, ir::ExprId right);
  /// The same value in terms that the host knows, or nothing.
  ir::ExprId on_host(ir::ExprId id);

  bool reads_memory(ir::ExprId id) const;
  /// Whether it reads neither memory nor a mutable, so that it can be evaluated later instead.
  bool is_stable(ir::ExprId id) const;
  bool mentions_thread(ir::ExprId id);
  /// Whether it is cheap to walk as a tree.
  bool is_small(ir::ExprId id) const;

  /// Bounds its value for these threads.
  Interval range(ir::ExprId id, const ThreadSet& threads);

  /// For a block of the greatest size, since its own is not known while it is lowered.
  ir::ThreadValues& thread_values() { return thread_values_; }
  const std::vector<int64_t>* by_thread(ir::ExprId id) { return thread_values_.of(id); }
  ThreadSet threads_where(ir::ExprId condition) { return thread_values_.may_hold(condition); }

 private:
  ir::Kernel& kernel_;
  ir::Builder build_;
  std::vector<Variable> variables_;
  ir::ThreadValues thread_values_;
};

}  // namespace croq::frontend
