#pragma once

#include "verifier/value/scope.h"
#include "verifier/value/series.h"

/// Two series are equal if each product of atoms occurs equally often in both. For each kind of
/// product, new symbols stand for its arguments. Each monomial is shown to reach them at most once,
/// by inverting its own arguments; the count is then a sum of conditions, which the solver
/// compares.
///
/// What it can miss: sums whose indices `invert.h` cannot undo, and identities between different
/// products.
namespace croq::verifier {

bool are_equal(Scope& scope, const Series& a, const Series& b);

/// As sets of monomials: whether each term of `part` is one of `whole` too.
bool includes(Scope& scope, const Series& whole, const Series& part);

}  // namespace croq::verifier
