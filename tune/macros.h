#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tune/space.h"

/// Reads and rewrites the `#define` lines of a file.
namespace croq::tune {

/// What the file defines a macro as; none unless exactly one line does.
std::optional<std::string> defined_value(std::string_view text, std::string_view name);

/// The file with these values written into its `#define`s, and at its top where it has none.
std::string with_values(std::string_view text, const Parameters& parameters);

}  // namespace croq::tune
