#pragma once

#include "verifier/logic/rewrite.h"

namespace croq::verifier {

/// Values for some symbols, other than the shape's, that follow from the formula's equations. With
/// them put in, much folds that would cost the solver a search.
Substitution solve_equations(Term formula);

/// A formula that can hold exactly if this one can.
Term without_equations(Term formula);

}  // namespace croq::verifier
