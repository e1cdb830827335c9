#include "tune/macros.h"

#include <fmt/core.h>

#include <vector>

#include "frontend/definitions.h"
#include "support/edits.h"

namespace croq::tune {

std::optional<std::string> defined_value(std::string_view text, std::string_view name) {
  const std::vector<frontend::Definition> definitions =
      frontend::definitions_of(SourceFile("", text), name);
  return definitions.size() == 1 ? std::optional(definitions[0].value) : std::nullopt;
}

std::string with_values(std::string_view text, const Parameters& parameters) {
  constexpr Position kTop{1, 1};
  const SourceFile file("", text);
  std::vector<TextEdit> edits;
  for (const auto& [name, value] : parameters) {
    const std::vector<frontend::Definition> definitions = frontend::definitions_of(file, name);
    for (const frontend::Definition& definition : definitions)
      edits.push_back({.range = definition.body, .replacement = " " + value});
    if (!definitions.empty()) continue;
    edits.insert(edits.begin(), {.range = {kTop, kTop},
                                 .replacement = fmt::format("#define {} {}\n", name, value)});
  }
  return apply_edits(text, std::move(edits));
}

}  // namespace croq::tune
