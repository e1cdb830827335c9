#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/analysis/facts.h"
#include "ir/builder.h"

namespace croq::codegen {

using ir::Facts;
using ir::Range;

class Algebra;

/// An integer as a constant plus multiples of expressions. Addresses and bounds are worked out in
/// this form, so that tile origins cancel and guards that cannot fail disappear.
class Term {
 public:
  Term(int64_t constant = 0) : constant_(constant) {}  // NOLINT(google-explicit-constructor)

  std::optional<int64_t> constant() const;
  Range range() const;
  /// The greatest power of two known to divide it.
  int64_t alignment() const;

  bool operator==(const Term& other) const {
    return constant_ == other.constant_ && parts_ == other.parts_;
  }
  friend Term operator+(Term left, const Term& right);
  friend Term operator-(const Term& left, const Term& right);
  friend Term operator*(const Term& left, const Term& right);
  /// For operands that are not negative wherever the result matters.
  friend Term operator/(const Term& left, const Term& right);
  friend Term operator%(const Term& left, const Term& right);
  friend Term operator^(const Term& left, const Term& right);
  friend Term min(const Term& left, const Term& right);
  friend Term max(const Term& left, const Term& right);

 private:
  friend class Algebra;

  Term scaled(int64_t factor) const;
  /// `*this == divisor * first + second`, with as little as possible in `second`.
  std::pair<Term, Term> split(int64_t divisor) const;
  static Term apply(ir::Op op, const Term& left, const Term& right);

  Algebra* algebra_ = nullptr;
  std::map<ir::ExprId, int64_t> parts_;
  int64_t constant_ = 0;
};

Term min(const Term& left, const Term& right);
Term max(const Term& left, const Term& right);

/// A conjunction, of which the parts that are known to hold were left out.
struct Condition {
  std::vector<ir::ExprId> parts;
  bool refuted = false;

  bool always() const { return !refuted && parts.empty(); }
  Condition& operator&=(const Condition& other);
  friend Condition operator&(Condition left, const Condition& right) { return left &= right; }
};

/// Whether it is the literal 0 or +0.0, perhaps converted.
bool is_all_zero_bits(const ir::Kernel& kernel, ir::ExprId id);

/// Moves between a kernel's expressions and terms. It adds expressions and variables to the kernel,
/// so references to those do not outlive a call.
class Algebra {
 public:
  explicit Algebra(ir::Kernel& kernel) : kernel_(kernel), builder_(kernel), facts_(kernel) {}

  const ir::Kernel& kernel() const { return kernel_; }
  Facts& facts() { return facts_; }
  ir::Builder& builder() { return builder_; }

  Term term(ir::ExprId id);
  Term term(ir::VariableId id) { return term(builder_.variable(id)); }
  Term thread() { return term(builder_.thread_id()); }
  /// As `S64`.
  ir::ExprId expr(const Term& value);
  ir::ExprId expr(const Condition& condition);
  /// A new hidden `S32` variable.
  ir::VariableId fresh(std::string name, Range range, int64_t alignment = 1);

  Condition less_equal(const Term& left, const Term& right);
  Condition less(const Term& left, const Term& right) { return less_equal(left + 1, right); }
  Condition equal(const Term& left, const Term& right);
  /// `divisor` is a power of two.
  Condition multiple_of(const Term& value, int64_t divisor);

  /// Without the parts that have been settled since it was made.
  Condition refold(const Condition& condition);

  /// The same value in terms of what the host knows before the launch that was entered, or none.
  ir::ExprId on_host(ir::ExprId id);

 private:
  friend class Term;

  Term atom(ir::ExprId id);
  /// One id for all expressions of the same structure.
  ir::ExprId canonical(ir::ExprId id);
  Condition compare(ir::Op op, const Term& left, const Term& right);

  ir::Kernel& kernel_;
  ir::Builder builder_;
  Facts facts_;
  std::unordered_map<uint32_t, ir::ExprId> canonical_;
  std::map<std::vector<int64_t>, ir::ExprId> structures_;
};

}  // namespace croq::codegen
