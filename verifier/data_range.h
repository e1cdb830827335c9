#pragma once

#include "verifier/analysis.h"

namespace croq::verifier {

/// The widest range for the elements of one input that rules the obligation's violation out, after
/// a condition on the shape if the range could otherwise be empty. It lies within any range that
/// the analysis has for that input. None is given for an input that the contract speaks of.
Requirements infer_data_range(const Analysis& analysis, const Obligation& obligation);

/// The integer that an inequality says is at most zero. Empty for any other formula.
Term excess_of(Term formula);

/// `Domain::lift` for an integer, which turns `128 * k` into `K * 2` where `K` is `64 * k`.
Term sum_in_inputs(const Domain& domain, Term sum);

/// The largest number from `low` to `high` that passes, given that all below one that passes do.
std::optional<Wide> largest_passing(Wide low, Wide high, const std::function<bool(Wide)>& passes);

}  // namespace croq::verifier
