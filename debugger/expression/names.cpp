#include "debugger/expression/names.h"

#include <algorithm>
#include <map>
#include <set>

#include "ir/walk.h"
#include "support/overloaded.h"

namespace croq::debugger {
namespace {

/// The statements that mention something.
struct Reach {
  ir::StmtId home;
  uint32_t from = 0;
};

class Mentions {
 public:
  Mentions(const ir::Kernel& kernel, const interp::Program& program)
      : kernel_(kernel), program_(program) {
    ir::walk(kernel, kernel.body, [&](ir::StmtId id, const ir::Stmt& stmt) { visit(id, stmt); });
  }

  const std::map<Entity, Reach>& all() const { return reaches_; }

 private:
  void visit(ir::StmtId id, const ir::Stmt& stmt) {
    const ir::Operands operands = ir::operands_of(stmt);
    const ir::StmtId parent = program_[id].parent;
    const uint32_t begin = program_[id].begin;
    for (const ir::VariableId variable : operands.defined)
      note(variable, operands.regions.empty() ? parent : id, begin + 1);
    const auto note_view = [&](ir::ViewId view) { note(kernel_[view].buffer, parent, begin); };
    std::ranges::for_each(operands.read, note_view);
    std::ranges::for_each(operands.written, note_view);
    ir::walk_exprs(kernel_, stmt, [&](ir::ExprId, const ir::Expr& expr) {
      if (expr.op == ir::Op::Load) note_view(expr.view);
      if (expr.op == ir::Op::Variable && kernel_[expr.variable].kind == ir::VariableKind::Mutable) {
        note(expr.variable, parent, begin);
      }
    });
    if (const auto* request = std::get_if<ir::Allocate>(&stmt.op))
      note(request->buffer, parent, begin + 1);
    if (const auto* launch = std::get_if<ir::Launch>(&stmt.op)) {
      for (const ir::BufferId buffer : launch->buffers) {
        if (kernel_[buffer].storage == ir::Storage::Shared) note(buffer, id, begin + 1);
      }
      for (const ir::EventId event : launch->events) note(event, id, begin + 1);
      for (const ir::FutureId future : launch->futures) note(future, id, begin + 1);
    }
  }

  void note(Entity entity, ir::StmtId around, uint32_t pc) {
    ir::StmtId& home = reaches_.try_emplace(entity, Reach{around, pc}).first->second.home;
    const auto holds = [&](ir::StmtId outer) {
      return around && program_[outer].begin <= program_[around].begin &&
             program_[around].end <= program_[outer].end;
    };
    while (home && !holds(home)) home = program_[home].parent;
  }

  const ir::Kernel& kernel_;
  const interp::Program& program_;
  std::map<Entity, Reach> reaches_;
};

/// Futures that are swapped share one buffer, and each has a hidden variable `NAME_slot` that says
/// which part is its own. Gives the name that stands for that part, if the view is one.
std::optional<Names::Name> swapped_future(const ir::Kernel& kernel, const ir::View& view,
                                          const std::map<Entity, Reach>& reaches) {
  constexpr std::string_view kSuffix = "_slot";
  std::optional<Names::Name> name;
  if (view.axes.empty() || !view.axes[0].squeezed) return name;
  ir::walk(kernel, view.axes[0].origin, [&](ir::ExprId, const ir::Expr& expr) {
    if (expr.op != ir::Op::Variable || !reaches.contains(expr.variable)) return;
    const ir::Variable& slot = kernel[expr.variable];
    if (!slot.hidden || !slot.name.ends_with(kSuffix)) return;
    const Reach& reach = reaches.at(expr.variable);
    name = {slot.name.substr(0, slot.name.size() - kSuffix.size()),
            {},
            slot.location,
            reach.home,
            reach.from};
  });
  return name;
}

}  // namespace

Names::Names(const ir::Kernel& kernel, const Lines& lines) : kernel_(kernel), lines_(lines) {
  std::map<Entity, Reach> reaches = Mentions(kernel, lines.program()).all();
  for (const ir::VariableId dimension : kernel.dimensions) reaches[dimension] = {};
  for (const ir::Parameter& parameter : kernel.parameters) {
    if (parameter.kind == ir::ParameterKind::Tensor) reaches[parameter.buffer] = {};
    if (parameter.kind == ir::ParameterKind::Scalar) reaches[parameter.variable] = {};
  }
  for (const auto& mentioned : reaches) {
    const Reach& reach = mentioned.second;
    const auto add = [&](auto id) {
      if (!kernel[id].name.empty())
        names_.push_back({kernel[id].name, id, kernel[id].location, reach.home, reach.from});
    };
    std::visit(Overloaded{add, [](NamedViewId) {},
                          [&](ir::VariableId id) {
                            if (!kernel[id].hidden) add(id);
                          }},
               mentioned.first);
  }
  for (const ir::NamedView& view : kernel.named_views)
    names_.push_back({view.name, views_.add(view), view.declared});
  std::set<std::pair<std::string, Location>> futures;
  for (const ir::View& view : kernel.views) {
    // The first is the destination of its copy, and so the whole part.
    auto name = swapped_future(kernel, view, reaches);
    if (!name || !futures.emplace(name->text, name->declared).second) continue;
    name->entity = views_.add({name->text, name->declared, {}, {{view}}});
    names_.push_back(std::move(*name));
  }
  // A future is named after its copy's result, so on a tie it comes first and gives way.
  std::ranges::stable_sort(names_, {}, [](const Name& name) {
    return std::pair(name.declared.line, !std::holds_alternative<ir::FutureId>(name.entity));
  });
}

bool Names::is_visible(const Name& name, uint32_t pc) const {
  if (const auto* view = std::get_if<NamedViewId>(&name.entity);
      view != nullptr && name.from == 0) {
    const Location here = lines_.location(pc);
    return name.declared < here && Position{here.line, here.column} <= views_[*view].last_use;
  }
  if (name.home && !lines_.is_inside(pc, name.home)) return false;
  const auto* variable = std::get_if<ir::VariableId>(&name.entity);
  const bool set_once = variable != nullptr && kernel_[*variable].kind != ir::VariableKind::Mutable;
  return pc >= name.from || (!set_once && name.declared.line < lines_.location(pc).line);
}

ir::StmtId Names::launch_around(ir::StmtId stmt) const {
  while (stmt && !std::holds_alternative<ir::Launch>(kernel_[stmt].op))
    stmt = lines_.program()[stmt].parent;
  return stmt;
}

const Names::Name* Names::best_named(std::string_view text, uint32_t pc) const {
  // The best is visible and declared above; memory that is neither can still be looked at.
  const Name* best = nullptr;
  int best_rank = 0;
  for (const Name& name : names_) {
    if (name.text != text) continue;
    const bool visible = is_visible(name, pc);
    const ir::StmtId launch = launch_around(name.home);
    const auto* variable = std::get_if<ir::VariableId>(&name.entity);
    const bool lasts = variable == nullptr || kernel_[*variable].kind == ir::VariableKind::Mutable;
    if (!visible && (!lasts || (launch && !lines_.is_inside(pc, launch)))) continue;
    const bool above = name.declared.line <= lines_.location(pc).line;
    const int rank = 1 + (visible ? 2 : 0) + (above ? 1 : 0);
    if (rank > best_rank || (rank == best_rank && above)) {
      best = &name;
      best_rank = rank;
    }
  }
  return best;
}

std::optional<Entity> Names::find(std::string_view text, uint32_t pc) const {
  const Name* name = best_named(text, pc);
  if (name == nullptr) name = best_named(std::string(text) + ".data", pc);
  return name != nullptr ? std::optional(name->entity) : std::nullopt;
}

std::optional<Entity> Names::find_tile(const std::string& text, uint32_t pc) const {
  const Name* plain = best_named(text, pc);
  const Name* data = best_named(text + ".data", pc);
  if (data == nullptr) return find(text, pc);
  const bool is_hidden = plain != nullptr && !std::holds_alternative<ir::FutureId>(plain->entity) &&
                         is_visible(*plain, pc) &&
                         (!is_visible(*data, pc) || data->declared < plain->declared);
  return is_hidden ? plain->entity : data->entity;
}

std::vector<const Names::Name*> Names::visible(uint32_t pc) const {
  std::vector<const Name*> found;
  for (const Name& name : names_) {
    if (is_visible(name, pc) && find(name.text, pc) == name.entity) found.push_back(&name);
  }
  return found;
}

std::vector<ir::VariableId> Names::indices_of(ir::StmtId stmt) const {
  std::vector<ir::VariableId> indices;
  for (const Name& name : names_) {
    const auto* variable = std::get_if<ir::VariableId>(&name.entity);
    if (variable == nullptr || !name.home) continue;
    const ir::VariableKind kind = kernel_[*variable].kind;
    const bool parallel =
        kind == ir::VariableKind::BlockIndex || kind == ir::VariableKind::ThreadIndex;
    if (parallel ? launch_around(name.home) == stmt
                 : kind == ir::VariableKind::LoopIndex && name.home == stmt) {
      indices.push_back(*variable);
    }
  }
  return indices;
}

}  // namespace croq::debugger
