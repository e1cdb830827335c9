#include "debugger/execution/lines.h"

#include <optional>

namespace croq::debugger {
namespace {

using interp::Action;

bool same_line(Location left, Location right) {
  return left.file == right.file && left.line == right.line;
}

/// Whether the instruction starts its statement, as opposed to closing a branch or a loop.
bool opens_statement(const interp::Program& program, uint32_t pc) {
  const ir::StmtId stmt = program.code[pc].stmt;
  return stmt && program[stmt].begin == pc;
}

}  // namespace

Lines::Lines(const ir::Kernel& kernel)
    : kernel_(kernel), program_(kernel), stop_points_(program_.code.size()) {
  std::optional<uint32_t> previous;
  uint32_t first = 0;
  for (uint32_t pc = 0; pc < program_.code.size(); ++pc) {
    if (!opens_statement(program_, pc) || location(pc).line == 0) continue;
    if (!previous || starts_anew(pc, *previous)) first = pc;
    // A line that shows up only for what lowering added is not worth a stop.
    if (is_written(pc)) stop_points_[first] = true;
    previous = pc;
  }
}

bool Lines::is_written(uint32_t pc) const {
  if (const auto* barrier = executes<ir::Barrier>(pc))
    return barrier->origin == ir::Origin::Written;
  if (const auto* assign = executes<ir::Assign>(pc)) return !kernel_[assign->variable].hidden;
  // The check of a rule is hoisted to the host, away from the line that it is about.
  if (const auto* check = executes<ir::Assert>(pc))
    return check->code->finding_class == FindingClass::Assert;
  const auto* wait = executes<ir::WaitMma>(pc);
  return wait == nullptr || wait->origin == ir::Origin::Written;
}

bool Lines::starts_anew(uint32_t pc, uint32_t previous) const {
  if (!same_line(location(pc), location(previous)) || executes<ir::Launch>(previous) != nullptr)
    return true;
  if (program_.code[pc - 1].action == Action::Finish) return true;
  // A loop that is all on one line stops at each round.
  const interp::Instruction& before = program_.code[previous];
  if (before.action != Action::LoopBegin || program_.code[pc].action == Action::LoopBegin)
    return false;
  for (uint32_t inner = pc; inner < program_[before.stmt].end; ++inner) {
    if (!same_line(location(inner), location(pc))) return false;
  }
  return true;
}

Location Lines::location(uint32_t pc) const {
  const ir::StmtId stmt = program_.code[pc].stmt;
  return stmt ? kernel_[stmt].location : kernel_.location;
}

std::vector<uint32_t> Lines::stop_points_from(FileId file, uint32_t line) const {
  std::vector<uint32_t> found;
  for (uint32_t pc = 0; pc < stop_points_.size(); ++pc) {
    const Location at = location(pc);
    if (!stop_points_[pc] || at.file != file || at.line < line) continue;
    if (!found.empty() && at.line < location(found.front()).line) found.clear();
    if (found.empty() || at.line == location(found.front()).line) found.push_back(pc);
  }
  return found;
}

std::vector<uint32_t> Lines::stop_points_inside(uint32_t pc) const {
  for (uint32_t next = pc + 1; next < stop_points_.size(); ++next) {
    if (!stop_points_[next]) continue;
    const ir::StmtId parent = program_[program_.code[next].stmt].parent;
    if (parent && same_line(kernel_[parent].location, location(pc))) return {next};
    break;
  }
  return {};
}

std::vector<ir::StmtId> Lines::enclosing(uint32_t pc) const {
  std::vector<ir::StmtId> found;
  for (ir::StmtId at = program_.code[pc].stmt; at; at = program_[at].parent) {
    if (is_inside(pc, at) && !std::holds_alternative<ir::If>(kernel_[at].op)) found.push_back(at);
  }
  return found;
}

}  // namespace croq::debugger
