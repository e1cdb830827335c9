#pragma once

#include <string>
#include <vector>

#include "tune/tree.h"

namespace croq::tune {

/// A candidate's source at a level. A `.co` file has the candidate's parameters written into it.
std::string source_of(const Tree& tree, const Candidate& candidate, Level level);

/// How the sources of two candidates differ, at the lowest level that both have.
std::string patch_between(const Tree& tree, const std::vector<Candidate>& pair);

}  // namespace croq::tune
