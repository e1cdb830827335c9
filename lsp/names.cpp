#include <fmt/core.h>

#include <algorithm>

#include "frontend/lex/token.h"
#include "lsp/features.h"
#include "support/edits.h"
#include "support/text.h"

namespace croq::lsp {
namespace {

using frontend::IndexedSymbol;
using frontend::Occurrence;
using frontend::SymbolKind;
using frontend::Token;
using frontend::TokenKind;

constexpr FileId kMain = Document::kMain;

bool holds(TextRange range, Position position) {
  return range.begin <= position && position <= range.end;
}

/// The index knows nothing of the C++ around the kernels, which calls them.
std::vector<Occurrence> calls_of(const IndexedSymbol& kernel, const Document& document) {
  std::vector<Occurrence> calls;
  const frontend::Tokens tokens = frontend::lex(document.source().text(), kMain);
  for (size_t at = 1; at + 1 < tokens.size(); ++at) {
    const Token& word = tokens[at];
    const auto is_around = [&](const IndexedSymbol& symbol) {
      return symbol.kind == SymbolKind::Kernel && symbol.scope_file == kMain &&
             holds(symbol.scope, word.extent.begin);
    };
    if (word.kind == TokenKind::Word && word.is(kernel.name) && tokens[at + 1].is("(") &&
        !tokens[at - 1].is(".") && !tokens[at - 1].is("->") && !tokens[at - 1].is("::") &&
        std::ranges::none_of(document.file.symbols.symbols, is_around))
      calls.push_back({kMain, word.extent});
  }
  return calls;
}

/// The definition first.
std::vector<Occurrence> occurrences_of(const IndexedSymbol& symbol, const Document& document) {
  std::vector<Occurrence> all =
      symbol.kind == SymbolKind::Kernel ? calls_of(symbol, document) : symbol.references;
  all.insert(all.begin(), symbol.definition);
  return all;
}

const IndexedSymbol* symbol_of(const Query& query) {
  const frontend::SymbolIndex& index = query.document.file.symbols;
  const Position position = query.position();
  if (const IndexedSymbol* symbol = index.symbol_at(kMain, position)) return symbol;
  for (const IndexedSymbol& symbol : index.symbols) {
    if (symbol.kind != SymbolKind::Kernel) continue;
    for (const Occurrence& call : calls_of(symbol, query.document)) {
      if (holds(call.range, position)) return &symbol;
    }
  }
  return nullptr;
}

Json location_of(const Occurrence& place, const Document& document) {
  return lsp::location_of(place.range, document.file.report.sources[place.file], document);
}

/// The protocol's `SymbolKind`, or 0 for a name that is too small for an outline.
int outline_kind(SymbolKind kind) {
  switch (kind) {
    case SymbolKind::Kernel: return 12;
    case SymbolKind::Macro:
    case SymbolKind::Definition: return 14;
    case SymbolKind::Dimension: return 26;
    case SymbolKind::Parameter: return 13;
    case SymbolKind::Buffer: return 18;
    case SymbolKind::Event:
    case SymbolKind::Future: return 24;
    default: return 0;
  }
}

/// The line of a `__cpp__` in the symbol's scope whose text has its name, or 0.
uint32_t pasted_use_of(const IndexedSymbol& symbol, const Document& document) {
  bool is_pasted = false;
  for (const Token& token : frontend::lex(document.source().text(), kMain)) {
    is_pasted = token.is("__cpp__") || (is_pasted && !token.is(";"));
    if (!is_pasted || token.kind != TokenKind::String || !holds(symbol.scope, token.extent.begin))
      continue;
    const std::string text = frontend::string_value(token.text);
    if (std::ranges::count(frontend::lex(text, kMain), symbol.name, &Token::text) > 0)
      return token.location.line;
  }
  return 0;
}

const IndexedSymbol& symbol_to_rename(const Query& query) {
  const IndexedSymbol* symbol = symbol_of(query);
  if (symbol == nullptr) throw Refusal("there is no name of a kernel here");
  for (const Occurrence& place : occurrences_of(*symbol, query.document)) {
    if (place.file != kMain)
      throw Refusal(fmt::format("`{}` is also named in a header", symbol->name));
    if (place.from_macro) {
      throw Refusal(fmt::format("`{}` is also named by the macro on line {}", symbol->name,
                                place.range.begin.line));
    }
  }
  if (const uint32_t line = pasted_use_of(*symbol, query.document))
    throw Refusal(
        fmt::format("`{}` is also named in the pasted C++ on line {}", symbol->name, line));
  return *symbol;
}

/// What a rename must leave alone: each name's kind and the lines of its uses, and the errors.
std::vector<std::vector<uint32_t>> meaning_of(const api::LoadedFile& file) {
  std::vector<std::vector<uint32_t>> meaning;
  for (const IndexedSymbol& symbol : file.symbols.symbols) {
    meaning.push_back({static_cast<uint32_t>(symbol.kind)});
    for (const Occurrence& place : symbol.references)
      meaning.back().push_back(place.range.begin.line);
  }
  return meaning;
}

int64_t error_count(const api::LoadedFile& file) {
  return std::ranges::count(file.report.findings, Severity::Error, &Finding::severity);
}

}  // namespace

Json definition(const Query& query) {
  const IndexedSymbol* symbol = symbol_of(query);
  if (symbol == nullptr || !symbol->definition.file) return nullptr;
  return location_of(symbol->definition, query.document);
}

Json references(const Query& query) {
  const IndexedSymbol* symbol = symbol_of(query);
  if (symbol == nullptr) return nullptr;
  const bool with_definition =
      query.params.value("context", Json::object()).value("includeDeclaration", true);
  Json locations = Json::array();
  for (const Occurrence& place : occurrences_of(*symbol, query.document)) {
    if (place.file && (with_definition || place != symbol->definition))
      locations.push_back(location_of(place, query.document));
  }
  return locations;
}

Json highlights(const Query& query) {
  const IndexedSymbol* symbol = symbol_of(query);
  if (symbol == nullptr) return nullptr;
  Json ranges = Json::array();
  for (const Occurrence& place : occurrences_of(*symbol, query.document)) {
    if (place.file == kMain)
      ranges.push_back({{"range", to_json(place.range, query.document.source())}});
  }
  return ranges;
}

Json outline(const Query& query) {
  const SourceFile& source = query.document.source();
  Json top = Json::array();
  for (const IndexedSymbol& symbol : query.document.file.symbols.symbols) {
    if (symbol.definition.file != kMain || outline_kind(symbol.kind) == 0 || symbol.name.empty())
      continue;
    const TextRange name = symbol.definition.range;
    const bool is_kernel = symbol.kind == SymbolKind::Kernel;
    const TextRange whole = is_kernel ? TextRange{std::min(symbol.scope.begin, name.begin),
                                                  std::max(symbol.scope.end, name.end)}
                                      : name;
    const Json entry = {{"name", symbol.name},
                        {"detail", printable(symbol.type)},
                        {"kind", outline_kind(symbol.kind)},
                        {"range", to_json(whole, source)},
                        {"selectionRange", to_json(name, source)}};
    (symbol.kernel && !top.empty() ? top.back()["children"] : top).push_back(entry);
  }
  return top;
}

Json prepare_rename(const Query& query) {
  for (const Occurrence& place : occurrences_of(symbol_to_rename(query), query.document)) {
    if (holds(place.range, query.position())) return to_json(place.range, query.document.source());
  }
  return nullptr;
}

Json rename(const Query& query) {
  const Document& document = query.document;
  const IndexedSymbol& symbol = symbol_to_rename(query);
  const std::string name = query.params.at("newName");
  const frontend::Tokens words = frontend::lex(name, kMain);
  if (words.empty() || words.front().kind != TokenKind::Word || words.front().text != name)
    throw Refusal(fmt::format("`{}` is not a name", printable(name)));
  std::vector<TextEdit> edits;
  for (const Occurrence& place : occurrences_of(symbol, document))
    edits.push_back({kMain, place.range, name});
  const api::LoadedFile renamed =
      api::load_text(document.path, apply_edits(document.text, edits), query.options);
  if (error_count(renamed) > error_count(document.file) ||
      meaning_of(renamed) != meaning_of(document.file))
    throw Refusal(fmt::format("`{}` is taken, so the kernel would change its meaning", name));
  return edit_of(edits, document.file.report.sources, document);
}

}  // namespace croq::lsp
