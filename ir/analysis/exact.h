#pragma once

#include "ir/analysis/facts.h"
#include "ir/builder.h"

namespace croq::ir {

/// Builds conditions on integers that do not wrap, out of the IR's operations, which do.
///
/// A number that may leave `S64` is carried twice: modulo 2^64, and roughly as an `F64`. While the
/// rough value is small the first is the number itself, and otherwise the second has its sign. That
/// decides comparisons of sums of products up to 2^100. What goes further, or divides a number
/// beyond 2^62, is recorded as a limit, outside which `within_limits` makes the condition false.
class ExactBuilder {
 public:
  __extension__ using Constant = __int128;

  struct Number {
    /// An `S64`: the number modulo 2^64.
    ExprId low;
    /// An `F64`, or none if `low` is the number.
    ExprId rough;
    /// Of a rough number: the most that its magnitude can be, and whether it is a sum, whose error
    /// may be large beside its value.
    double bound = 0;
    bool is_sum = false;
    /// `low` is the number when read as a `U64`.
    bool is_unsigned = false;
  };

  /// `facts` must hold wherever the conditions are used.
  ExactBuilder(Kernel& kernel, Facts& facts);

  /// The value of an expression of any integer type.
  Number number(ExprId integer);
  Number constant(Constant value);
  /// `Add`, `Sub`, `Mul`, `Div`, `Rem`, `CeilDiv`, `Min` or `Max`.
  Number binary(Op op, Number left, Number right);
  /// The remainder of a division that rounds down, by a positive divisor.
  Number modulo(const Number& left, const Number& right);
  Number select(ExprId condition, const Number& if_true, const Number& if_false);
  ExprId compare(Op op, const Number& left, const Number& right);

  /// `condition`, and that the limits recorded since the last call hold.
  ExprId within_limits(ExprId condition);

 private:
  ExprId rough(const Number& value);
  double bound(const Number& value);
  ExprId is_within(ExprId rough, double limit);
  /// As an `S64`, with a limit if it may not be one.
  ExprId narrow(const Number& value);

  Kernel& kernel_;
  Builder build_;
  Facts& facts_;
  ExprId limits_;
};

}  // namespace croq::ir
