#pragma once

#include <functional>

#include "verifier/value/atoms.h"

namespace croq::verifier {

/// Arithmetic on series. A function is an atom, once a few identities have given it a standard
/// form. Each method may throw `NotFollowed`.
class Reals {
 public:
  explicit Reals(Scope& scope) : scope_(scope), terms_(scope.terms()), atoms_(scope) {}

  Series number(double value);
  Series input(int place, std::vector<Term> coordinates);
  Series negated(Series series);
  Series times(const Series& a, const Series& b);
  Series inverse(const Series& series);
  /// `name` is that of a contract's function, "trunc" or "fmod".
  Series apply(const std::string& name, std::vector<Series> operands);

  /// The value as the one member of a set, which is empty for minus infinity.
  Series member(const Series& value);
  Series largest(Series members);

  /// -1, 0 or 1.
  Term sign_of(const Series& series);
  /// The series must be a whole number.
  Term integer_of(const Series& series);

  /// For messages.
  Location location;
  /// The atoms that may have no value, such as a logarithm, each with where it was needed. They may
  /// have cancelled since, but zero times NaN is no zero.
  Series doubts;

 private:
  /// A series as `scale` times `rest`, where `rest` is in a standard form.
  struct Factors {
    Monomial scale;
    Series rest;
  };

  using Case = std::function<Series(std::vector<Series>)>;

  /// Calls `action` where each monomial that is no sum is either there or not.
  Series by_cases(std::vector<Series> operands, const Case& action, int depth = 0);
  Series unless_sums(std::vector<Series> operands, const Case& action);
  Series finite(Series series);
  Factors factors_of(Series series) const;
  Series as_one_monomial(const Series& series);
  Series exponential(const Series& series);
  Series sigmoid(const Series& series);
  Series uninterpreted(const std::string& name, std::vector<Series> operands);
  void doubt(const Atom& atom);
  Series largest_of_few(Series members, int depth);
  bool has_member(const Series& members) const;

  Scope& scope_;
  Terms& terms_;
  Atoms atoms_;
};

}  // namespace croq::verifier
