#include "frontend/lex/macro_recorder.h"

#include <algorithm>
#include <limits>
#include <string>
#include <utility>

#include "support/text.h"

namespace croq::frontend {
namespace {

constexpr Position kEndOfFile{std::numeric_limits<uint32_t>::max(), 1};

std::string text_of(const Macro& macro) {
  std::string text;
  if (macro.takes_arguments)
    text = "(" +
           joined(std::vector<std::string>(macro.parameters.begin(), macro.parameters.end())) + ")";
  for (const Token& token : macro.body)
    text.append(token.spaced && !text.empty() ? " " : "").append(token.text);
  return text;
}

}  // namespace

void MacroRecorder::pass(const Token& token) {
  if (token.location.file == main_file_) position_ = token.extent.end;
}

bool MacroRecorder::refer(const Token& word) {
  const auto found = defined_.find(word.text);
  if (found == defined_.end()) return false;
  symbols[found->second].references.push_back({word.location.file, word.extent});
  return true;
}

void MacroRecorder::read(std::span<const Token> ahead, const Macros& macros) {
  pass(ahead[0]);
  const auto macro = ahead[0].kind == TokenKind::Word ? macros.find(ahead[0].text) : macros.end();
  if (macro == macros.end()) return;
  if (!macro->second.takes_arguments || (ahead.size() > 1 && ahead[1].is("("))) refer(ahead[0]);
}

void MacroRecorder::read_directive(std::span<const Token> line) {
  pass(line.back());
  const bool defines = line[0].is("define") && line.size() > 1;
  const bool tests = line[0].text.starts_with("if") || line[0].is("elif") || line[0].is("undef");
  const bool includes_by_name = line[0].is("include") && line.size() == 2;
  if (!defines && !tests && !includes_by_name) return;
  const auto macro = defines ? parse_macro(line.subspan(2)) : std::nullopt;
  for (const Token& word : line.subspan(defines ? 2 : 1)) {
    if (word.kind != TokenKind::Word ||
        (macro && std::ranges::count(macro->parameters, word.text) > 0))
      continue;
    if (!refer(word)) early_uses_[word.text].push_back({word.location.file, word.extent});
  }
}

void MacroRecorder::update(std::string_view name, const Macros& macros) {
  if (const auto old = defined_.find(name); old != defined_.end()) {
    symbols[old->second].scope.end = position_;
    defined_.erase(old);
  }
  const auto found = macros.find(name);
  if (found == macros.end() || found->second.from_command_line) return;
  const Location place = found->second.location;
  const auto [entry, is_new] =
      numbers_.try_emplace({place.file, place.range.begin}, symbols.size());
  if (is_new) {
    symbols.push_back({.kind = SymbolKind::Macro,
                       .name = std::string(name),
                       .definition = {place.file, place.range},
                       .scope_file = main_file_,
                       .scope = {position_},
                       .type = text_of(found->second),
                       .references = std::exchange(early_uses_[name], {})});
  }
  symbols[entry->second].scope.end = kEndOfFile;
  defined_[name] = entry->second;
}

void MacroRecorder::update_all(const Macros& macros) {
  for (const auto& [name, number] : std::map(defined_)) update(name, macros);
  for (const auto& [name, macro] : macros) update(name, macros);
}

}  // namespace croq::frontend
