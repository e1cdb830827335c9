#pragma once

#include <span>
#include <string>

#include "tune/candidate.h"

namespace croq::tune {

/// The fastest timed candidate whose values were checked, or null.
const Candidate* fastest(std::span<const Candidate> candidates);

/// One line: its id, standing, time or reason, and parameters.
std::string render_line(const Candidate& candidate);

/// The outcome of a search whose first candidate is its starting point: why candidates were
/// dropped, a ranked table and a plot of the best so far. `brief` gives a few lines instead.
std::string render_search(std::span<const Candidate> candidates, bool brief);

/// Each candidate under its parent. `brief` leaves out those that were dropped.
std::string render_tree(std::span<const Candidate> candidates, bool brief);

/// Two candidates, what differs between them, and `patch`, the difference of their sources.
std::string render_pair(const Candidate& first, const Candidate& second, const std::string& patch);

/// `patch` is included unless it is empty.
std::string render_json(std::span<const Candidate> candidates, const std::string& patch = "");

}  // namespace croq::tune
