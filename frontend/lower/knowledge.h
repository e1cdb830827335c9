#pragma once

#include <bitset>
#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "ir/builder.h"

namespace croq::frontend {

constexpr int kMaxBlockThreads = 1024;
/// Threads of a block, by id.
using ThreadSet = std::bitset<kMaxBlockThreads>;

ThreadSet first_threads(int count);
/// `threads` must not be empty.
int lowest_thread(const ThreadSet& threads);
/// The parts of `threads` that lie in different units of a scope; empty ones are left out.
std::vector<ThreadSet> split_by_unit(const ThreadSet& threads, ir::Scope scope);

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

  explicit Knowledge(ir::Kernel& kernel) : kernel_(kernel), build_(kernel) {}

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

  /// Its value in each thread, if the thread's id alone decides it. The answer stays valid.
  const std::vector<int64_t>* by_thread(ir::ExprId id);
  /// The threads for which a condition may have this value.
  ThreadSet threads_where(ir::ExprId condition, bool value = true);

 private:
  std::optional<std::vector<int64_t>> tabulate(ir::ExprId id);

  ir::Kernel& kernel_;
  ir::Builder build_;
  std::vector<Variable> variables_;
  std::unordered_map<uint32_t, std::optional<std::vector<int64_t>>> tables_;
};

}  // namespace croq::frontend
