#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/finding.h"

namespace croq::host {

/// The file of that path, which is read and added if it is new. None if it cannot be read.
FileId file_named(const std::string& path, Sources& sources);

/// Clang's errors as `cpp-error` findings; at least one. An error inside a library header is placed
/// at the user's line that led to it.
Findings parse_errors(std::string_view output, std::string_view runtime_directory,
                      Sources& sources);

/// The prerequisites in a dependency file that Clang wrote for `make`.
std::vector<std::string> parse_dependencies(std::string_view rule);

}  // namespace croq::host
