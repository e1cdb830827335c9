#include "interp/prepare/program.h"

#include <algorithm>

#include "ir/walk.h"
#include "support/overloaded.h"

namespace croq::interp {
namespace {

class Flattener {
 public:
  Flattener(const ir::Kernel& kernel, Program& program) : kernel_(kernel), program_(program) {}

  void flatten(const ir::Region& region) {
    for (const ir::StmtId id : region) flatten(id);
  }

  uint32_t emit(Action action, ir::StmtId stmt, uint32_t target = 0, uint32_t spare = 0) {
    program_.code.push_back({action, stmt, target, spare});
    return here() - 1;
  }

 private:
  struct Jumps {
    std::vector<uint32_t> breaks;
    std::vector<uint32_t> continues;
  };

  uint32_t here() const { return static_cast<uint32_t>(program_.code.size()); }
  void land(uint32_t jump) { program_.code[jump].target = here(); }

  void flatten(ir::StmtId id) {
    const Placement outer = place_;
    const uint32_t begin = here();
    place_.parent = id;
    std::visit(
        Overloaded{
            [&](const ir::If& op) { branch(id, op.then_body, op.else_body); },
            [&](const ir::Role& op) {
              place_.role = id;
              branch(id, op.body, {});
            },
            [&](const ir::For& op) {
              const uint32_t limit = program_.registers++;
              place_.loops.push_back(op.index);
              const uint32_t entry = emit(Action::LoopBegin, id, 0, limit);
              loop(entry, op.body, {Action::LoopNext, id, entry + 1, limit});
            },
            [&](const ir::While& op) {
              const uint32_t entry = emit(Action::Branch, id);
              loop(entry, op.body, {Action::Jump, id, entry});
            },
            [&](const ir::Break&) { jumps_.back().breaks.push_back(emit(Action::Jump, id)); },
            [&](const ir::Continue&) { jumps_.back().continues.push_back(emit(Action::Jump, id)); },
            [&](const ir::Apply& op) { apply(id, op); },
            [&](const ir::Launch& op) {
              place_.outermost_loop = {};
              const uint32_t entry = emit(Action::Execute, id);
              flatten(op.body);
              emit(Action::Finish, id);
              land(entry);
            },
            [&](const auto&) { emit(Action::Execute, id); },
        },
        kernel_[id].op);
    place_ = outer;
    Placement& placement = program_.placements[id.index()] = outer;
    placement.begin = begin;
    placement.end = here();
  }

  void branch(ir::StmtId id, const ir::Region& then_body, const ir::Region& else_body) {
    uint32_t jump = emit(Action::Branch, id);
    flatten(then_body);
    if (!else_body.empty()) {
      const uint32_t over_else = emit(Action::Jump, id);
      land(jump);
      flatten(else_body);
      jump = over_else;
    }
    land(jump);
  }

  void loop(uint32_t entry, const ir::Region& body, const Instruction& back_edge) {
    if (!place_.outermost_loop) place_.outermost_loop = back_edge.stmt;
    jumps_.emplace_back();
    flatten(body);
    for (const uint32_t jump : jumps_.back().continues) land(jump);
    program_.code.push_back(back_edge);
    for (const uint32_t jump : jumps_.back().breaks) land(jump);
    land(entry);
    jumps_.pop_back();
  }

  void apply(ir::StmtId id, const ir::Apply& op) {
    const uint32_t rows = program_.registers++;
    emit(Action::CountBegin, id, 0, rows);
    const uint32_t row = emit(Action::PickRow, id, 0, rows);
    place_.loops.push_back(op.row);
    flatten(op.row_body);
    if (op.columns > 0) {
      const uint32_t columns = program_.registers++;
      emit(Action::CountBegin, id, 0, columns);
      const uint32_t column = emit(Action::PickColumn, id, 0, columns);
      place_.loops.push_back(op.column);
      flatten(op.element_body);
      land(column);
      emit(Action::NextColumn, id, column, columns);
    } else {
      flatten(op.element_body);
    }
    land(row);
    emit(Action::NextRow, id, row, rows);
  }

  const ir::Kernel& kernel_;
  Program& program_;
  Placement place_;
  std::vector<Jumps> jumps_;
};

/// As in generated code, nothing runs before the preconditions that every call reaches.
ir::Region with_preconditions_first(const ir::Kernel& kernel) {
  ir::Region body = kernel.body;
  const auto may_return = std::ranges::find_if(body, [&](ir::StmtId id) {
    bool found = false;
    ir::walk(kernel, ir::Region{id}, [&](ir::StmtId, const ir::Stmt& stmt) {
      found = found || std::holds_alternative<ir::Return>(stmt.op);
    });
    return found;
  });
  std::stable_partition(body.begin(), may_return, [&](ir::StmtId id) {
    const auto* check = std::get_if<ir::Assert>(&kernel[id].op);
    return check != nullptr && check->precondition;
  });
  return body;
}

}  // namespace

Program::Program(const ir::Kernel& kernel)
    : placements(kernel.stmts.size()), registers(static_cast<uint32_t>(kernel.variables.size())) {
  Flattener flattener(kernel, *this);
  flattener.flatten(with_preconditions_first(kernel));
  flattener.emit(Action::Finish, {});
}

}  // namespace croq::interp
