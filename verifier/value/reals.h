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

  /// Whether single terms beside a sum count as part of it, as those peeled off a loop are.
  enum class Peeled : uint8_t { WithSum, Apart };
  static constexpr int kMaxCaseDepth = 8;

  /// Calls `action` in each case of the operands' conditions, other than those inside sums.
  Series by_cases(std::vector<Series> operands, const Case& action, Peeled peeled = Peeled::WithSum,
                  int depth = 0);
  Series finite(Series series);
  Factors factors_of(Series series) const;
  /// At most one monomial for each case, and no sum.
  Series as_one_factor(const Series& series);
  Series exponential(const Series& series);
  Series sigmoid(const Series& series);
  Series uninterpreted(const std::string& name, std::vector<Series> operands);
  void doubt(const Atom& atom);

  // maxima.cpp
  std::optional<Series> as_clamp(const Monomial& low, const Monomial& other);
  Series largest_of_few(Series members, int depth);
  bool has_member(const Series& members);

  Scope& scope_;
  Terms& terms_;
  Atoms atoms_;
};

}  // namespace croq::verifier
