#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "ir/kernel.h"

namespace croq::codegen {

struct Range {
  int64_t low = INT64_MIN;
  int64_t high = INT64_MAX;

  bool fits_int() const { return low >= INT32_MIN && high <= INT32_MAX; }
  std::optional<int64_t> point() const { return low == high ? std::optional(low) : std::nullopt; }
};

/// What is known of integer expressions wherever they stand: their range and their alignment.
///
/// It rests on two assumptions. `S32` arithmetic that feeds an index, a view or a loop bound does
/// not wrap, since that is a fault. And inside a launch, the asserts that the host passed before
/// it hold. The kernel may grow while this is in use.
class Facts {
 public:
  explicit Facts(const ir::Kernel& kernel);

  /// What follows is about the body of this `Launch`, or about host code if there is none.
  void enter(ir::StmtId launch);

  /// Runs `body` with `condition` taken to hold.
  void supposing(ir::ExprId condition, const std::function<void()>& body);

  Range range(ir::ExprId id);
  Range range(ir::VariableId id);
  /// The greatest power of two known to divide it, up to `kMaxAlignment`.
  int64_t alignment(ir::ExprId id);
  /// Whether this very operation can leave the range of its type.
  bool may_wrap(ir::ExprId id);

  /// The value of a variable that one `Assign` sets, or none.
  ir::ExprId definition(ir::VariableId id) const;
  /// Whether the launch that was entered sets the variable.
  bool set_in_launch(ir::VariableId id) const;
  /// Describes a variable that was added to the kernel.
  void declare(ir::VariableId id, Range range, int64_t alignment);

  static constexpr int64_t kMaxAlignment = int64_t{1} << 30;

 private:
  struct Fact {
    Range range;
    int64_t alignment = 1;
    bool wraps = false;
  };
  /// Where a variable gets its values.
  struct Origin {
    std::vector<ir::ExprId> values;
    /// For an index that counts from `begin`, or from zero, up to `end`.
    ir::ExprId begin;
    ir::ExprId end;
    int64_t step = 1;
    std::optional<Fact> fixed;
    bool opaque = false;
    bool never_negative = false;
  };

  void record_origins();
  void mark_index_arithmetic();
  void find_counters();
  void assume(ir::ExprId condition);
  void assume_comparison(ir::Op op, ir::ExprId left, int64_t right);

  Fact fact(ir::ExprId id);
  Fact fact(ir::VariableId id);
  Fact derive(ir::ExprId id);
  Fact derive(ir::VariableId id);

  const ir::Kernel& kernel_;
  std::vector<Origin> origins_;
  std::vector<bool> feeds_index_;
  std::vector<bool> set_in_launch_;
  int max_threads_ = 1;
  std::unordered_map<uint32_t, Fact> assumed_;
  std::unordered_map<uint32_t, Fact> known_;
};

}  // namespace croq::codegen
