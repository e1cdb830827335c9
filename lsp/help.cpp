#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "api/build.h"
#include "lsp/features.h"
#include "lsp/vocabulary.h"
#include "support/text.h"
#include "tune/inspect/native.h"

namespace croq::lsp {
namespace {

using frontend::IndexedSymbol;
using frontend::SymbolKind;

constexpr FileId kMain = Document::kMain;

// Values of the protocol's `CompletionItemKind` and `InlayHintKind`.
constexpr int kFunctionItem = 3;
constexpr int kVariableItem = 6;
constexpr int kKeywordItem = 14;
constexpr int kTypeHint = 1;

bool is_word_character(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

/// The names and dots at the end of a text, such as `dma.copy`, or `.at` after a bracket.
std::string_view dotted_tail(std::string_view text) {
  size_t start = text.size();
  while (start > 0 && (is_word_character(text[start - 1]) || text[start - 1] == '.')) --start;
  return text.substr(start);
}

/// What is left of the cursor on its line. These features go by the text, which is seldom whole.
std::string_view text_before(const Query& query) {
  const Position position = query.position();
  return query.document.source().line(position.line).substr(0, position.column - 1);
}

bool is_in_clause(std::string_view before) { return before.find("//@") != std::string_view::npos; }

const Word* word_named(std::string_view dotted, bool in_clause) {
  if (const Word* word = find_word(in_clause ? Use::Contract : Use::Kernel, dotted)) return word;
  const size_t dot = dotted.rfind('.');
  return dot == std::string_view::npos ? find_word(Use::Level, dotted)
                                       : find_word(Use::Method, dotted.substr(dot + 1));
}

std::string usage_of(const Word& word) {
  return word.parameters.empty() ? word.name : fmt::format("{}({})", word.name, word.parameters);
}

std::string declaration_of(const IndexedSymbol& symbol) {
  if (symbol.kind == SymbolKind::Kernel) return symbol.name + symbol.type;
  if (symbol.kind == SymbolKind::Macro)
    return fmt::format("#define {} {}", symbol.name, symbol.type);
  return symbol.type.empty() ? symbol.name : fmt::format("{}: {}", symbol.name, symbol.type);
}

/// Indented, so that no text can end it.
std::string code_block(const std::string& line) { return "    " + printable(line); }

/// Those in scope. A clause sees the parameters of its kernel, which may stand below it.
std::vector<const IndexedSymbol*> symbols_at(const Query& query) {
  const frontend::SymbolIndex& index = query.document.file.symbols;
  const Position position = query.position();
  std::vector<const IndexedSymbol*> symbols = index.visible_at(kMain, position);
  if (!is_in_clause(text_before(query))) return symbols;
  const auto kernel = std::ranges::find_if(index.symbols, [&](const IndexedSymbol& symbol) {
    return symbol.kind == SymbolKind::Kernel && symbol.scope_file == kMain &&
           position < symbol.scope.end;
  });
  for (const IndexedSymbol& symbol : index.symbols) {
    if (kernel == index.symbols.end() || !symbol.kernel || &index[symbol.kernel] != &*kernel)
      continue;
    const bool is_seen =
        symbol.kind == SymbolKind::Parameter || symbol.kind == SymbolKind::Dimension ||
        (symbol.kind == SymbolKind::Definition && symbol.definition.range.end < position);
    if (is_seen && std::ranges::count(symbols, &symbol) == 0) symbols.push_back(&symbol);
  }
  return symbols;
}

/// Whether it is declared by `name = value`, which does not say its type.
bool has_unsaid_type(const IndexedSymbol& symbol, const SourceFile& source) {
  const Position begin = symbol.definition.range.begin;
  if (!symbol.kernel || symbol.definition.file != kMain || symbol.definition.from_macro ||
      symbol.type.empty() || symbol.kind == SymbolKind::LoopIndex ||
      symbol.kind == SymbolKind::Dimension)
    return false;
  const std::string_view before = trim(source.line(begin.line).substr(0, begin.column - 1));
  return before.empty() || std::string_view("{};").find(before.back()) != std::string_view::npos ||
         before.ends_with("auto");
}

/// The parts of a list between its commas, but for those in brackets.
std::vector<std::string> items_of(std::string_view list) {
  std::vector<std::string> items(1);
  int depth = 0;
  for (const char c : list) {
    depth += static_cast<int>(c == '(' || c == '[' || c == '{') -
             static_cast<int>(c == ')' || c == ']' || c == '}');
    if (c == ',' && depth == 0) {
      items.emplace_back();
    } else if (c != ' ' || !items.back().empty()) {
      items.back() += c;
    }
  }
  return items;
}

/// Where the innermost bracket that is still open starts, or `npos`.
size_t open_bracket(std::string_view text) {
  int depth = 0;
  for (size_t at = text.size(); at-- > 0;) {
    if (text[at] == ')' || text[at] == ']') ++depth;
    if ((text[at] == '(' || text[at] == '[') && depth-- == 0) return at;
  }
  return std::string_view::npos;
}

struct Signature {
  std::string parameters;
  std::string meaning;
};

/// Of what is called or, with a square bracket, subscripted.
std::optional<Signature> signature_of(std::string_view callee, bool is_subscript,
                                      const Query& query) {
  const bool is_element = is_subscript || callee.ends_with(".at");
  for (const IndexedSymbol* symbol : symbols_at(query)) {
    const std::string& type = symbol->type;
    const size_t shape = type.find('[');
    if (is_element && shape != std::string::npos &&
        callee == symbol->name + (is_subscript ? "" : ".at")) {
      const size_t end = type.find(']', shape);
      return Signature{type.substr(shape + 1, end - shape - 1),
                       "An element of " + declaration_of(*symbol)};
    }
  }
  if (is_subscript) return std::nullopt;
  for (const IndexedSymbol& symbol : query.document.file.symbols.symbols) {
    if (symbol.kind == SymbolKind::Kernel && symbol.name == callee)
      return Signature{symbol.type.substr(1, symbol.type.size() - 2)};
  }
  const Word* word = word_named(callee, is_in_clause(text_before(query)));
  if (word == nullptr || word->parameters.empty()) return std::nullopt;
  return Signature{std::string(word->parameters), std::string(word->meaning)};
}

}  // namespace

Json hover(const Query& query) {
  const Document& document = query.document;
  const Position position = query.position();
  const std::string_view line = document.source().line(position.line);
  std::vector<std::string> paragraphs;
  if (const IndexedSymbol* symbol = document.file.symbols.symbol_at(kMain, position)) {
    paragraphs = {fmt::format("{} `{}`", name_of(symbol->kind), symbol->name),
                  code_block(declaration_of(*symbol))};
    if (symbol->kind == SymbolKind::Kernel)
      paragraphs.push_back(code_block(verdict_of(document, symbol->name)));
    for (const Remark& remark : document.remarks) {
      const bool is_about_it =
          symbol->kind == SymbolKind::Kernel
              ? remark.kernel == symbol->name && remark.label.starts_with("shared:")
              : remark.line == symbol->definition.range.begin.line &&
                    remark.label.starts_with(symbol->name + ":");
      if (is_about_it) paragraphs.push_back(remark.explanation);
    }
  } else {
    size_t end = position.column - 1;
    while (end < line.size() && is_word_character(line[end])) ++end;
    const Word* word = word_named(dotted_tail(line.substr(0, end)), is_in_clause(line));
    if (word != nullptr && !word->meaning.empty())
      paragraphs = {code_block(usage_of(*word)), std::string(word->meaning)};
    for (const Remark& remark : document.remarks) {
      if (remark.line == position.line) paragraphs.push_back(remark.explanation);
    }
  }
  if (paragraphs.empty()) return nullptr;
  return {{"contents", {{"kind", "markdown"}, {"value", joined(paragraphs, "\n\n")}}}};
}

Json inlay_hints(const Query& query) {
  const SourceFile& source = query.document.source();
  const uint32_t first = position_in(source, query.params.at("range").at("start")).line;
  const uint32_t last = position_in(source, query.params.at("range").at("end")).line;
  Json hints = Json::array();
  for (const IndexedSymbol& symbol : query.document.file.symbols.symbols) {
    const Position end = symbol.definition.range.end;
    if (end.line < first || end.line > last || !has_unsaid_type(symbol, source)) continue;
    hints.push_back(
        {{"position", to_json(end, source)}, {"label", ": " + symbol.type}, {"kind", kTypeHint}});
  }
  for (const Remark& remark : query.document.remarks) {
    if (remark.line < first || remark.line > last) continue;
    const Position end{remark.line, static_cast<uint32_t>(source.line(remark.line).size() + 1)};
    hints.push_back({{"position", to_json(end, source)},
                     {"label", remark.label},
                     {"tooltip", remark.explanation},
                     {"paddingLeft", true}});
  }
  return hints;
}

Json completion(const Query& query) {
  const std::string_view before = text_before(query);
  const bool in_clause = is_in_clause(before);
  Json items = Json::array();
  if (!in_clause && before.find("//") != std::string_view::npos) return items;
  const auto offer = [&](Use use, std::string_view prefix) {
    for (const Word& word : vocabulary()) {
      if (word.use != use || !word.name.starts_with(prefix)) continue;
      items.push_back({{"label", word.name.substr(prefix.size())},
                       {"kind", word.parameters.empty() ? kKeywordItem : kFunctionItem},
                       {"detail", usage_of(word)},
                       {"documentation", word.meaning}});
    }
  };
  const std::string_view typed = dotted_tail(before);
  const std::string_view earlier = trim(before.substr(0, before.size() - typed.size()));
  if (const size_t dot = typed.rfind('.'); dot != std::string_view::npos) {
    if (std::isdigit(static_cast<unsigned char>(typed.front())) != 0) return items;
    offer(Use::Kernel, typed.substr(0, dot + 1));
    if (items.empty()) offer(Use::Method, "");
  } else if (!in_clause && earlier.ends_with(':') &&
             (earlier.find("parallel") != std::string_view::npos || earlier.starts_with("sync."))) {
    offer(Use::Level, "");
  } else {
    for (const IndexedSymbol* symbol : symbols_at(query)) {
      items.push_back({{"label", symbol->name},
                       {"kind", kVariableItem},
                       {"detail", printable(symbol->type)},
                       {"sortText", "0" + symbol->name}});
    }
    offer(in_clause ? Use::Contract : Use::Kernel, "");
  }
  return items;
}

Json signature_help(const Query& query) {
  const std::string_view before = text_before(query);
  for (size_t open = open_bracket(before); open != std::string_view::npos;
       open = open_bracket(before.substr(0, open))) {
    std::string_view head = before.substr(0, open);
    if (head.ends_with('>')) head = head.substr(0, head.rfind('<'));
    const std::string_view callee = dotted_tail(head);
    const std::optional<Signature> signature = signature_of(callee, before[open] == '[', query);
    if (!signature) continue;
    std::string label = std::string(callee) + before[open];
    Json parameters = Json::array();
    for (const std::string& item : items_of(signature->parameters)) {
      if (!parameters.empty()) label += ", ";
      parameters.push_back({{"label", {label.size(), label.size() + item.size()}}});
      label += item;
    }
    label += before[open] == '[' ? ']' : ')';
    const size_t active = std::min(items_of(before.substr(open + 1)).size(), parameters.size()) - 1;
    const Json only = {
        {"label", label}, {"documentation", signature->meaning}, {"parameters", parameters}};
    return {
        {"signatures", Json::array({only})}, {"activeSignature", 0}, {"activeParameter", active}};
  }
  return nullptr;
}

Json generated_code(const Query& query) {
  const Document& document = query.document;
  const std::string source =
      api::build(document.file, query.options, {.checks = api::EntryChecks::Stated}).bytes;
  Json lines = Json::array();
  auto origins = tune::map_lines(source, document.path);
  for (const tune::NativeLine& line : origins[query.position().line])
    lines.push_back(line.number - 1);
  return {{"backend", query.options.backend},
          {"text", tune::without_line_directives(source)},
          {"lines", lines}};
}

}  // namespace croq::lsp
