#pragma once

#include <functional>
#include <optional>

#include "verifier/logic/term.h"

namespace croq::verifier {

/// Replaces symbols by terms, all at once.
class Substitution {
 public:
  Substitution() = default;
  Substitution(Term symbol, Term value) { bind(symbol, value); }
  Substitution(const std::vector<Term>& symbols, const std::vector<Term>& values);

  void bind(Term symbol, Term value);
  bool binds(Term symbol) const { return values_.contains(symbol); }
  const TermMap<Term>& values() const { return values_; }

  Term operator()(Term term) const;
  std::vector<Term> operator()(const std::vector<Term>& list) const;
  /// This one, followed by `outer`.
  Substitution then(const Substitution& outer) const;
  /// That each value is in its symbol's range. Where it is not, the results mean nothing.
  Term in_range(Terms& terms) const;

 private:
  TermMap<Term> values_;
  mutable std::unordered_map<uint32_t, Term> results_;
};

/// Replaces each subterm for which `replacement` gives a term, outermost first.
Term rewrite(Term term, const std::function<Term(Term)>& replacement);

/// A term that equals `term` wherever `known` holds.
Term assuming(Term known, Term term);

/// Visits each distinct subterm once, after its operands.
void visit(Term term, const std::function<void(Term)>& visitor);

/// Whether the term or any subterm passes the test.
bool contains(Term term, bool (*test)(Term));

/// The values of symbols and calls.
using Valuation = TermMap<Wide>;

/// A formula gives 0 or 1. Absent if a leaf has no value or a number grows beyond `kUnbounded`.
std::optional<Wide> evaluate(Term term, const Valuation& valuation);

}  // namespace croq::verifier
