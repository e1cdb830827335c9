#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "debugger/execution/lines.h"
#include "ir/kernel.h"

namespace croq::debugger {

using NamedViewId = Id<ir::NamedView>;
using Entity = std::variant<ir::VariableId, ir::BufferId, NamedViewId, ir::EventId, ir::FutureId>;

/// The author's names, and where each can be used. The IR keeps scopes only for views, so any other
/// name's is taken to be the innermost statement around all that mention it.
class Names {
 public:
  struct Name {
    std::string text;
    Entity entity;
    Location declared;
    /// None is the whole kernel.
    ir::StmtId home;
    /// The instruction from which it has a meaning.
    uint32_t from = 0;
  };

  Names(const ir::Kernel& kernel, const Lines& lines);

  const ir::Kernel& kernel() const { return kernel_; }
  const std::vector<Name>& all() const { return names_; }
  const ir::NamedView& operator[](NamedViewId id) const { return views_[id]; }
  std::optional<Entity> find(std::string_view text, uint32_t pc) const;
  /// The same where a tile is wanted, so that a future stands for its data.
  std::optional<Entity> find_tile(const std::string& text, uint32_t pc) const;
  /// Outermost first, without those that another hides.
  std::vector<const Name*> visible(uint32_t pc) const;
  /// The variables that get their values directly in this statement, as its indices.
  std::vector<ir::VariableId> indices_of(ir::StmtId stmt) const;

 private:
  const Name* best_named(std::string_view text, uint32_t pc) const;
  bool is_visible(const Name& name, uint32_t pc) const;
  ir::StmtId launch_around(ir::StmtId stmt) const;

  const ir::Kernel& kernel_;
  const Lines& lines_;
  Table<ir::NamedView> views_;
  /// In order of declaration.
  std::vector<Name> names_;
};

}  // namespace croq::debugger
