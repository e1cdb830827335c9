#pragma once

#include <limits>
#include <string>
#include <vector>

#include "verifier/logic/rewrite.h"

/// A real number in normal form: a sum of monomials, each of which is itself summed over the values
/// of its bound symbols that meet its condition. All that is integer stays a `Term`, so the solver
/// never sees a real.
namespace croq::verifier {

struct Head;

/// A real that is not taken apart. Two with one head and equal arguments are equal.
struct Atom {
  const Head* head = nullptr;
  std::vector<Term> arguments;
  bool is_inverse = false;

  bool operator==(const Atom&) const = default;
};

/// `coefficient * weight` times the atoms. In an integer, each coefficient is 1 or -1.
struct Monomial {
  double coefficient = 1;
  Term weight;
  Term when;
  std::vector<Term> bound;
  /// By head.
  std::vector<Atom> atoms;
};

using Series = std::vector<Monomial>;

struct Interval {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();

  bool has_zero() const { return low <= 0 && high >= 0; }
};

struct Head {
  enum class Kind : uint8_t {
    /// An element of parameter number `place`, or that scalar.
    Input,
    /// Its one argument.
    Integer,
    PlusInfinity,
    MinusInfinity,
    /// `name` of the operands.
    Function,
    /// Its operand, as one factor.
    Group,
    /// The largest of its operand's monomials.
    Largest,
  };

  Kind kind = Kind::Input;
  int place = 0;
  std::string name;
  /// Over `parameters`, for which an atom has its arguments.
  std::vector<Series> operands;
  std::vector<Term> parameters;
  /// Whether some operand has a bound symbol. If not, each integer in them is a parameter.
  bool has_sums = false;

  /// Ascends with age.
  size_t number = 0;
  Interval values;
  bool is_integral = false;
  /// Made when they are first needed. They give an atom's sign, and its value if that is whole.
  mutable const Function* sign = nullptr;
  mutable const Function* integer = nullptr;
};

/// Constants are written to the precision of `f32`, so two that round alike count as one.
bool are_close(double a, double b);

Series constant(Terms& terms, double value);
Series series_of(Term integer);
Series series_of(Terms& terms, Atom atom);
/// Empty unless it is an integer with no atom and no bound symbol.
Term term_of(Terms& terms, const Series& series);

bool has_sums(const Series& series);
bool is_infinite(const Atom& atom);
bool has_infinity(const Series& series);
bool is_minus_infinity(const Monomial& monomial);
/// Whether it is that plus something finite.
bool is_minus_infinity(const Series& series);
/// Its coefficient, with its weight if that is a literal.
double number_of(const Monomial& monomial);
bool is_integral(const Series& series);
/// Unless `trusts_ranges`, an integer that is no literal may be anything.
Interval interval_of(const Series& series, bool trusts_ranges = true);
Interval interval_of(const Atom& atom, bool trusts_ranges = true);

/// It joins monomials that differ only in their numbers.
void add_to(Series& sum, const Series& more);
/// The series must have no infinity.
Series scaled(Series series, double factor);
Series guarded(Series series, Term condition);
/// At most one may have bound symbols. An atom cancels its inverse.
Series product(const Series& a, const Series& b);
Series substituted(Series series, const Substitution& names);

/// Orders atoms by head, and then as far as their arguments' constants tell.
bool comes_before(const Atom& a, const Atom& b);
bool have_same_heads(const Monomial& a, const Monomial& b);
/// Those of its atoms, in a row.
std::vector<Term> arguments_of(const Monomial& monomial);
bool mentions_any(Term term, const std::vector<Term>& symbols);

}  // namespace croq::verifier
