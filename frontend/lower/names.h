#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "frontend/lower/context.h"
#include "frontend/symbols.h"

/// The names that a statement writes, and what lowering takes them to mean.
namespace croq::frontend {

enum class Role : uint8_t {
  Uses,
  /// `name = value`, which declares the name only if it is new.
  Assigns,
  Declares,
};

struct Mention {
  ast::Name name;
  Role role = Role::Uses;
  /// What it declares, as far as the syntax tells.
  SymbolKind kind = SymbolKind::Variable;
  /// Of the statement's own declarations, it sees those that were written before this.
  Position horizon;
};

/// Without those in its body.
std::vector<Mention> mentions_in(const ast::Stmt& stmt);
std::vector<Mention> mentions_in_header(const ast::Kernel& kernel);

/// Builds the index of one round. It has no rules of scope: it asks the context what each name of
/// a statement means, before the statement is lowered and after. So it also learns the names that
/// lowering never reached because the statement failed.
class NameRecorder {
 public:
  void begin(Context& cx, std::vector<Mention> mentions);
  void end(Context& cx);
  /// A header's names are declared by now, and last as long as the block.
  void enter_block(Context& cx, const ast::Block& block);
  void leave_block() { block_ends_.pop_back(); }

  std::vector<IndexedSymbol> symbols;

 private:
  struct Pending {
    std::vector<Mention> mentions;
    /// For each, the declaration that it named before the statement.
    std::vector<std::optional<Location>> before;
  };

  void resolve(Context& cx);
  void define(Context& cx, const Mention& mention, const Symbol& symbol);

  Pending pending_;
  std::vector<Position> block_ends_;
  /// By where its name begins; one use of a macro may declare several.
  std::map<std::pair<Position, std::string>, size_t> numbers_;
};

}  // namespace croq::frontend
