#include "verdict/fixes/conditions.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/lex/token.h"
#include "ir/walk.h"
#include "support/text.h"

namespace croq::verdict {
namespace {

using verifier::Term;

constexpr std::string_view kClauseStart = "//@ requires ";

bool is_asserted(const ir::Kernel& kernel, ir::VariableId input) {
  return std::ranges::any_of(kernel.body, [&](ir::StmtId id) {
    const auto* check = std::get_if<ir::Assert>(&kernel[id].op);
    return check != nullptr && check->precondition &&
           ir::any_node(kernel, check->condition,
                        [&](const ir::Expr& part) { return part.variable == input; });
  });
}

/// An input of which the asserts allow many values, and the condition only one. Null if none is.
const verifier::Input* pinned_by(verifier::SymbolicKernel& symbolic, Term condition) {
  symbolic.solver.begin_task();
  const verifier::Oracle oracle(symbolic.solver, symbolic.assumptions);
  const verifier::Valuation example = oracle.solve(condition, "advice").values;
  const auto found = std::ranges::find_if(symbolic.inputs, [&](const verifier::Input& input) {
    if (!example.contains(input.symbol) || !is_asserted(symbolic.kernel, input.variable))
      return false;
    const Term differs = !equal(input.symbol, example.at(input.symbol));
    return oracle.refutes(condition && differs, "advice") && oracle.finds(differs, "advice");
  });
  return found == symbolic.inputs.end() ? nullptr : &*found;
}

/// Whether an `assert` can say it: in 32 bits a product may wrap, and a `?` has no name.
bool suits_assert(const verifier::SymbolicKernel& symbolic, const verifier::Requirement& one) {
  if (one.tensor != nullptr) return false;
  const auto is_unnamed = [&](const verifier::Input& input) {
    return one.condition.mentions(input.symbol) &&
           std::ranges::any_of(symbolic.kernel.parameters, [&](const ir::Parameter& tensor) {
             return input.symbol->name.starts_with(tensor.name + "_") && input.is_dimension;
           });
  };
  return std::ranges::none_of(symbolic.inputs, is_unnamed) &&
         !verifier::contains(one.condition,
                             [](Term part) { return part.is(verifier::Kind::Product); });
}

/// None if the `__co__` comes from a macro.
std::optional<Position> start_of(const SourceFile& file, Position name) {
  std::optional<Position> start;
  for (const frontend::Token& token : frontend::lex(file.text(), {})) {
    if (token.location.range.begin >= name) break;
    if (token.is("__co__")) start = token.location.range.begin;
    if (token.is("{") || token.is(";") || token.is("}")) start.reset();
  }
  return start;
}

}  // namespace

void offer_conditions(const verifier::Analysis& analysis,
                      const std::vector<const verifier::Requirement*>& broken, Finding& finding) {
  if (broken.empty()) return;
  verifier::SymbolicKernel& symbolic = analysis.symbolic();
  const ir::Kernel& kernel = symbolic.kernel;
  std::vector<std::string> texts;
  Term on_shape = symbolic.terms.truth(true);
  bool as_assert = kernel.first_statement.line > 0;
  for (const verifier::Requirement* one : broken) {
    texts.push_back(one->text);
    if (one->tensor == nullptr) on_shape = on_shape && one->condition;
    as_assert = as_assert && suits_assert(symbolic, *one);
  }
  const std::string condition = joined(texts, " && ");
  const verifier::Input* pinned = on_shape.is_true() ? nullptr : pinned_by(symbolic, on_shape);
  if (pinned != nullptr) {
    const std::string remark = fmt::format(
        "mend the kernel: {} avoids this, but leaves only one of the values that are "
        "asserted for `{}`",
        condition, pinned->symbol->name);
    finding.hint = finding.hint.empty() ? remark : finding.hint + "; " + remark;
    return;
  }
  std::vector<std::string> options;
  if (as_assert) {
    const std::string statement = fmt::format("assert({}, \"unsupported shape\");", condition);
    const Position begin = kernel.first_statement.range.begin;
    options.push_back(fmt::format("`{}`", statement));
    finding.fixes.push_back({"add " + options.back(),
                             {{kernel.first_statement.file,
                               {begin, begin},
                               statement + "\n" + std::string(begin.column - 1, ' ')}}});
  }
  // Each tensor's subscripts range over that tensor alone.
  std::vector<std::string> clauses = {condition};
  if (std::ranges::count(broken, nullptr, &verifier::Requirement::tensor) + 1 < std::ssize(broken))
    clauses = texts;
  for (std::string& clause : clauses) clause.insert(0, kClauseStart);
  const Position name = kernel.location.range.begin;
  options.push_back(fmt::format("`{}` above `__co__`", joined(clauses, "` and `")));
  finding.fixes.push_back({"add " + options.back(),
                           {{kernel.location.file, {name, name}, joined(clauses, "\n") + "\n"}}});
  const std::string advice = "add " + joined(options, " or ");
  finding.hint = finding.hint.empty() ? advice : advice + ", or " + finding.hint;
}

void place_clauses(const Sources& sources, const ir::Kernel& kernel, Findings& findings) {
  const auto adds_clause = [](const Fix& fix) {
    return fix.edits.size() == 1 && fix.edits[0].replacement.starts_with(kClauseStart);
  };
  for (Finding& finding : findings) {
    const auto fix = std::ranges::find_if(finding.fixes, adds_clause);
    if (fix == finding.fixes.end()) continue;
    TextEdit& edit = fix->edits[0];
    const SourceFile& file = sources[kernel.location.file];
    const std::optional<Position> start = start_of(file, edit.range.begin);
    if (!start) {
      finding.fixes.erase(fix);
      continue;
    }
    const std::string_view before = file.line(start->line).substr(0, start->column - 1);
    edit.range = {*start, *start};
    edit.replacement =
        trim(before).empty() ? edit.replacement + std::string(before) : "\n" + edit.replacement;
  }
}

}  // namespace croq::verdict
