#pragma once

#include "verifier/proof/invert.h"

namespace croq::verifier {

/// Guesses the unknowns as `invert` does, simplest equation first and those in `known` last.
/// Two calls of one function are taken to have equal arguments.
Substitution unify(const std::vector<Equation>& equations, const TermMap<Term>& defaults,
                   Term known);

/// Defaults for it.
TermMap<Term> zeros_for(const std::vector<Term>& unknowns);

/// Other than prefix sums; the inner ones first.
std::vector<Term> calls_in(Term term);
/// For the symbols that the term has in the open.
Term without_calls(Term term);

}  // namespace croq::verifier
