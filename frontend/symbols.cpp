#include "frontend/symbols.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "support/ranges.h"

namespace croq::frontend {
namespace {

bool touches(TextRange range, Position position) {
  return range.begin <= position && position <= range.end;
}

}  // namespace

std::string_view name_of(SymbolKind kind) {
  switch (kind) {
    case SymbolKind::Kernel: return "kernel";
    case SymbolKind::Parameter: return "parameter";
    case SymbolKind::Dimension: return "dimension";
    case SymbolKind::Variable: return "variable";
    case SymbolKind::Buffer: return "buffer";
    case SymbolKind::View: return "view";
    case SymbolKind::Event: return "event";
    case SymbolKind::Future: return "future";
    case SymbolKind::LoopIndex: return "loop index";
    case SymbolKind::Macro: return "macro";
    case SymbolKind::Definition: return "definition";
    case SymbolKind::ContractIndex: return "index";
  }
  return {};
}

const IndexedSymbol* SymbolIndex::symbol_at(FileId file, Position position) const {
  const auto is_here = [&](const Occurrence& place) {
    return place.file == file && !place.from_macro && touches(place.range, position);
  };
  const auto found = std::ranges::find_if(symbols, [&](const IndexedSymbol& symbol) {
    return is_here(symbol.definition) || std::ranges::any_of(symbol.references, is_here);
  });
  return found == symbols.end() ? nullptr : &*found;
}

std::vector<const IndexedSymbol*> SymbolIndex::visible_at(FileId file, Position position) const {
  std::map<std::string_view, const IndexedSymbol*> by_name;
  for (const IndexedSymbol& symbol : symbols) {
    if (symbol.kind == SymbolKind::Kernel || symbol.scope_file != file ||
        position < symbol.scope.begin || position >= symbol.scope.end) {
      continue;
    }
    // A later declaration hides an earlier one, but a macro is expanded before any is looked at.
    const IndexedSymbol*& winner = by_name[symbol.name];
    if (winner == nullptr || winner->kind != SymbolKind::Macro || symbol.kind == SymbolKind::Macro)
      winner = &symbol;
  }
  std::vector<const IndexedSymbol*> visible;
  visible.reserve(by_name.size());
  for (const auto& [name, symbol] : by_name) visible.push_back(symbol);
  return visible;
}

void finish_index(SymbolIndex& index, const Sources& sources) {
  for (IndexedSymbol& symbol : index.symbols) {
    const auto mark = [&](Occurrence& place) {
      place.from_macro = text_in(sources[place.file], place.range) != symbol.name;
    };
    std::vector<Occurrence>& references = symbol.references;
    std::ranges::sort(references, {}, [](const Occurrence& place) {
      return std::tuple(place.file, place.range.begin, place.range.end);
    });
    references.erase(std::unique(references.begin(), references.end()), references.end());
    mark(symbol.definition);
    std::ranges::for_each(references, mark);
  }
}

}  // namespace croq::frontend
