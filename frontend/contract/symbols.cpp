#include <algorithm>
#include <array>

#include "frontend/contract/contract.h"

namespace croq::frontend {
namespace {

constexpr std::array<std::string_view, 6> kWords = {"false", "for", "if", "inf", "result", "true"};

/// A clause begins with its keyword and ends with `End`.
bool is_name(const Tokens& clause, size_t at) {
  const Token& word = clause[at];
  return word.kind == TokenKind::Word && !clause[at - 1].is(".") && !clause[at + 1].is("(") &&
         !word.text.starts_with("__") && !ir::type_named(word.text) &&
         std::ranges::count(kWords, word.text) == 0;
}

/// An index may have the name of a tensor, but not that of a scalar.
bool stands_for_tensor(const Tokens& clause, size_t at) {
  const bool is_whole =
      at >= 2 && clause[at - 1].is("(") &&
      (clause[at - 2].is("old") || clause[at - 2].is("sorted") || clause[at - 2].is("distinct"));
  return is_whole || clause[at + 1].is("[") || clause[at + 1].is(".");
}

bool is_tensor(const IndexedSymbol& symbol) { return symbol.type.find('[') != std::string::npos; }

/// Such as `let [i, j]`.
std::string definition_type(const Tokens& clause) {
  std::string indices;
  for (size_t at = 2; at + 1 < clause.size() && !clause[at].is("="); ++at)
    indices.append(clause[at].text).append(clause[at].is(",") ? " " : "");
  return indices.empty() ? "let" : "let " + indices;
}

}  // namespace

void index_contract(std::vector<IndexedSymbol>& symbols, const std::vector<Tokens>& clauses) {
  const FileId file = symbols.front().definition.file;
  for (const Tokens& clause : clauses) {
    const size_t first_own = symbols.size();
    for (size_t at = 1; at + 1 < clause.size(); ++at) {
      const Token& word = clause[at];
      if (!is_name(clause, at) || word.location.file != file) continue;
      const Occurrence place{file, word.location.range};
      const auto is_meant = [&](const IndexedSymbol& symbol) {
        if (symbol.name != word.text) return false;
        if (symbol.kind == SymbolKind::ContractIndex)
          return &symbol >= symbols.data() + first_own && !stands_for_tensor(clause, at);
        return (symbol.kind == SymbolKind::Parameter || symbol.kind == SymbolKind::Dimension ||
                symbol.kind == SymbolKind::Definition) &&
               (!is_tensor(symbol) || stands_for_tensor(clause, at));
      };
      if (at == 1 && clause[0].is("let")) {
        const Position end = clauses.back()[clauses.back().size() - 2].location.range.end;
        symbols.push_back({SymbolKind::Definition,
                           std::string(word.text),
                           place,
                           file,
                           {place.range.begin, end},
                           definition_type(clause)});
      } else if (const auto meant = std::ranges::find_if(symbols, is_meant);
                 meant != symbols.end()) {
        meant->references.push_back(place);
      } else if (!stands_for_tensor(clause, at)) {
        const Position end = clause[clause.size() - 2].location.range.end;
        symbols.push_back({SymbolKind::ContractIndex,
                           std::string(word.text),
                           place,
                           file,
                           {clause[0].location.range.begin, end}});
      }
    }
  }
}

}  // namespace croq::frontend
