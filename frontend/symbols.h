#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/id.h"
#include "support/source.h"

namespace croq::frontend {

enum class SymbolKind : uint8_t {
  Kernel,
  Parameter,
  Dimension,
  /// A scalar, a shape or a tuple. Also a name whose declaration is too broken to tell.
  Variable,
  /// In memory, or a fragment in registers.
  Buffer,
  View,
  Event,
  Future,
  /// A variable of a `parallel`, `with`, `foreach` or `apply`.
  LoopIndex,
  Macro,
  /// A `let` of a contract, and an index of one clause.
  Definition,
  ContractIndex,
};

std::string_view name_of(SymbolKind kind);

/// A place where a name is written.
struct Occurrence {
  FileId file;
  TextRange range;
  /// The name comes from the body of a macro, whose use is the range. It cannot be edited here.
  bool from_macro = false;

  bool operator==(const Occurrence&) const = default;
};

struct IndexedSymbol;
using SymbolId = Id<IndexedSymbol>;

struct IndexedSymbol {
  SymbolKind kind = SymbolKind::Variable;
  std::string name;
  Occurrence definition;
  /// The file of its definition; for a macro, always the main file, which includes that.
  FileId scope_file;
  /// From its definition to where it can last be named. For a kernel, its text.
  TextRange scope;
  /// Such as `shared f16 [64, K]`, or a macro's replacement. Empty if its declaration failed.
  std::string type;
  /// The kernel that declares it, if any does.
  SymbolId kernel;
  /// In source order, without the definition.
  std::vector<Occurrence> references;
};

/// The names of one compilation, as lowering and the preprocessor resolved them. Positions are
/// those of the text, whatever `#line` says.
struct SymbolIndex {
  const IndexedSymbol& operator[](SymbolId id) const { return symbols[id.index()]; }

  /// The symbol whose name is written at the position, or ends just before it. Null if none is.
  const IndexedSymbol* symbol_at(FileId file, Position position) const;
  /// What a name would mean at the position: one symbol a name, sorted by name.
  std::vector<const IndexedSymbol*> visible_at(FileId file, Position position) const;

  /// The macros, then each kernel followed by its own symbols and its contract's, in source order.
  std::vector<IndexedSymbol> symbols;
};

/// Puts the references in order, once each, and marks what came from a macro.
void finish_index(SymbolIndex& index, const Sources& sources);

}  // namespace croq::frontend
