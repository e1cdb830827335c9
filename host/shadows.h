#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace croq::host {

/// Paths at which nothing is now, and at which a new file or folder could change what a compilation
/// reads. It compiled `text`, searched `folders` and read `inputs`.
std::vector<std::string> possible_shadows(std::string_view text,
                                          const std::vector<std::string>& folders,
                                          const std::vector<std::string>& inputs);

}  // namespace croq::host
