#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/source.h"

/// What a file's text says about macros, on every side of every `#if`.
namespace croq::frontend {

/// A `#define` without parameters.
struct Definition {
  /// From the end of the macro's name to the end of its last token.
  TextRange body;
  /// That text, without the space in front.
  std::string value;
};

std::vector<Definition> definitions_of(const SourceFile& file, std::string_view name);

/// Whether the name occurs outside comments and strings.
bool mentions(const SourceFile& file, std::string_view name);

}  // namespace croq::frontend
