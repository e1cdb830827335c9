#include "frontend/definitions.h"

#include <algorithm>
#include <span>
#include <utility>

#include "frontend/lex/token.h"

namespace croq::frontend {

std::vector<Definition> definitions_of(const SourceFile& file, std::string_view name) {
  const Tokens tokens = lex(file.text(), FileId(0));
  std::vector<Definition> definitions;
  for (auto line = tokens.begin(); line != tokens.end();) {
    const auto next =
        std::find_if(line + 1, tokens.end(), [](const Token& token) { return token.starts_line; });
    const std::span<const Token> words(std::exchange(line, next), next);
    if (words.size() < 3 || !words[0].is("#") || !words[1].is("define") || !words[2].is(name))
      continue;
    const std::span<const Token> body = words.subspan(3);
    if (!body.empty() && body[0].is("(") && !body[0].spaced) continue;
    const size_t begin = body.empty() ? words[2].end() : body[0].offset;
    definitions.push_back({{words[2].location.range.end, words.back().location.range.end},
                           file.text().substr(begin, words.back().end() - begin)});
  }
  return definitions;
}

bool mentions(const SourceFile& file, std::string_view name) {
  return std::ranges::any_of(lex(file.text(), FileId(0)),
                             [&](const Token& token) { return token.is(name); });
}

}  // namespace croq::frontend
