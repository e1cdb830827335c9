// What the names in a contract stand for.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "frontend/contract/formulas.h"
#include "ir/query.h"
#include "support/text.h"

namespace croq::frontend {
namespace {

using ast::ExprKind;
using ir::FormulaId;

bool is_call_of(const ast::Expr& expr, std::string_view name) {
  return expr.kind == ExprKind::Component && expr.operands[0].kind == ExprKind::Name &&
         expr.operands[0].text == name;
}

bool is_element(const ast::Expr& expr) {
  return expr.kind == ExprKind::Subscript || (expr.kind == ExprKind::Method && expr.text == "at");
}

bool is_slice(const ast::Expr& expr) { return expr.kind == ExprKind::Binary && expr.text == ":"; }

}  // namespace

FormulaReader::FormulaReader(ContractBuilder& build, Reporter& reporter)
    : build_(build),
      kernel_(build.kernel()),
      reporter_(reporter),
      written_(ir::written_buffers(kernel_)) {}

void FormulaReader::fail(Location location, std::string message, std::string hint) {
  reporter_.fail(codes::kBadContract, location, std::move(message), std::move(hint));
}

void FormulaReader::begin_clause(bool at_entry) {
  indices_.clear();
  at_entry_ = at_entry;
  in_old_ = false;
}

ir::VariableId FormulaReader::find_variable(const std::string& name) const {
  for (const ir::VariableId id : kernel_.dimensions) {
    if (kernel_[id].name == name) return id;
  }
  const auto found = std::ranges::find(kernel_.parameters, name, &ir::Parameter::name);
  return found != kernel_.parameters.end() ? found->variable : ir::VariableId();
}

std::optional<ir::TensorRef> FormulaReader::find_tensor(const std::string& name) const {
  const auto found = std::ranges::find(kernel_.parameters, name, &ir::Parameter::name);
  if (found != kernel_.parameters.end() && found->buffer) {
    return ir::TensorRef{static_cast<int>(found - kernel_.parameters.begin()),
                         written_[found->buffer.index()] && !at_entry_};
  }
  if (name == "result" && kernel_.result) return ir::TensorRef{.at_exit = true};
  return std::nullopt;
}

ir::DefinitionId FormulaReader::find_definition(const std::string& name) const {
  const auto& definitions = build_.contract().definitions;
  const auto found = std::ranges::find(definitions, name, &ir::Definition::name);
  return found != definitions.end() ? ir::DefinitionId(found - definitions.begin())
                                    : ir::DefinitionId();
}

bool FormulaReader::is_scalar(const std::string& name) const {
  const ir::DefinitionId definition = find_definition(name);
  const std::optional<ir::TensorRef> tensor = find_tensor(name);
  return find_variable(name) || (definition && build_.contract()[definition].indices.empty()) ||
         (tensor && build_.rank_of(*tensor) == 0);
}

ir::IndexId FormulaReader::declare_index(const std::string& name, Location location) {
  if (is_scalar(name)) {
    fail(location, fmt::format("`{}` already has a value, so it cannot be an index", name),
         "a range is written `i < N` or `lo <= i < hi`, with a new name for `i`");
  }
  return indices_.emplace_back(build_.new_index(name));
}

FormulaReader::Subscripted FormulaReader::find_subscripted(const ast::Expr& base) const {
  if (is_call_of(base, "old") && base.operands.size() == 2) {
    Subscripted found = find_subscripted(base.operands[1]);
    found.is_old = true;
    if (found.tensor && found.tensor->parameter != ir::TensorRef::kResult)
      found.tensor->at_exit = false;
    return found;
  }
  if (base.kind != ExprKind::Name) return {};
  return {find_tensor(base.text), find_definition(base.text), in_old_};
}

ir::TensorRef FormulaReader::read_tensor(const ast::Expr& expr) {
  const Subscripted found = find_subscripted(expr);
  if (!found.tensor && expr.kind == ExprKind::Name && !is_scalar(expr.text) && !found.definition)
    read_name(expr);
  if (!found.tensor) fail(expr.location, "expected the name of a tensor");
  if (found.tensor->parameter == ir::TensorRef::kResult && (at_entry_ || found.is_old))
    fail(expr.location, "there is no `result` at entry", "speak of it in an `ensures`");
  return *found.tensor;
}

FormulaId FormulaReader::read_name(const ast::Expr& name) {
  for (auto index = indices_.rbegin(); index != indices_.rend(); ++index) {
    if (build_.contract()[*index].name == name.text) return build_.index(*index);
  }
  if (const ir::VariableId variable = find_variable(name.text)) return build_.variable(variable);
  if (find_tensor(name.text) || find_definition(name.text)) return read_element(name, {});
  if (name.text == "result")
    fail(name.location, fmt::format("`{}` returns nothing, so it has no `result`", kernel_.name));
  reporter_.fail(codes::kUnknownName, name.location, fmt::format("`{}` is not declared", name.text),
                 "a contract sees parameters, dimensions, macros and earlier `let` names; give an "
                 "index its range with `for i < N:`, or use it alone as a subscript");
}

FormulaId FormulaReader::use(ir::DefinitionId definition, std::vector<FormulaId> arguments) {
  const FormulaId body = build_.contract()[definition].body;
  ir::walk(build_.contract(), body, [&](FormulaId, const ir::Formula& part) {
    const bool is_result = part.tensor.parameter == ir::TensorRef::kResult;
    if (part.tensor.at_exit && (in_old_ || (at_entry_ && is_result))) {
      fail(build_.here,
           fmt::format("`{}` reads an output, which has no value at entry",
                       build_.contract()[definition].name),
           "write `old(x)` in the `let` itself");
    }
  });
  return build_.add({.form = ir::Form::Named,
                     .sort = build_.sort_of(body),
                     .operands = std::move(arguments),
                     .definition = definition});
}

FormulaId FormulaReader::read_element(const ast::Expr& base,
                                      std::span<const ast::Expr> subscripts) {
  const Subscripted found = find_subscripted(base);
  const size_t rank = found.definition ? build_.contract()[found.definition].indices.size()
                                       : build_.rank_of(read_tensor(base));
  if (subscripts.size() != rank) {
    const ast::Expr& name = base.kind == ExprKind::Name ? base : base.operands.back();
    fail(build_.here,
         fmt::format("`{}` takes {}, not {}", name.text,
                     counted(static_cast<int64_t>(rank), "subscript"), subscripts.size()),
         "an element is written `x[i, j]`");
  }
  std::vector<FormulaId> at;
  for (const ast::Expr& subscript : subscripts)
    at.push_back(read_integer(subscript, "a subscript"));
  if (found.definition) {
    const bool was_in_old = std::exchange(in_old_, found.is_old);
    const FormulaId value = use(found.definition, std::move(at));
    in_old_ = was_in_old;
    return value;
  }
  return build_.add({.form = ir::Form::Element,
                     .sort = sort_of(build_.type_of(*found.tensor)),
                     .operands = std::move(at),
                     .tensor = *found.tensor,
                     .is_old = found.is_old});
}

std::string FormulaReader::index_in(const ast::Expr& range) {
  if (range.kind != ExprKind::Binary) return {};
  const ast::Expr& left = range.operands[0];
  const ast::Expr& index = left.kind == ExprKind::Binary ? left.operands[1] : left;
  return index.kind == ExprKind::Name ? index.text : "";
}

void FormulaReader::find_implied(const ast::Expr& expr, std::vector<std::string>& bound,
                                 std::vector<std::pair<std::string, FormulaId>>& found) {
  const size_t outer = bound.size();
  if (expr.kind == ExprKind::Component && is_slice(expr.operands.back())) {
    for (const ast::Expr& range : expr.operands)
      bound.push_back(index_in(is_slice(range) ? range.operands[0] : range));
  }
  const Subscripted base = is_element(expr) ? find_subscripted(expr.operands[0]) : Subscripted();
  for (size_t nth = 0; nth < expr.operands.size(); ++nth) {
    const ast::Expr& operand = expr.operands[nth];
    find_implied(operand, bound, found);
    const auto is_it = [&](const auto& entry) { return entry.first == operand.text; };
    if (nth == 0 || operand.kind != ExprKind::Name || is_scalar(operand.text) ||
        std::ranges::count(bound, operand.text) > 0 || std::ranges::any_of(found, is_it)) {
      continue;
    }
    if (base.definition) {
      const std::vector<ir::IndexId>& indices = build_.contract()[base.definition].indices;
      if (nth <= indices.size() && extents_.contains(indices[nth - 1]))
        found.emplace_back(operand.text, extents_.at(indices[nth - 1]));
    } else if (base.tensor && nth <= build_.rank_of(*base.tensor)) {
      found.emplace_back(operand.text, build_.extent(*base.tensor, nth - 1));
    }
  }
  bound.resize(outer);
}

std::vector<ir::IndexRange> FormulaReader::imply_ranges(std::span<const ast::Expr* const> exprs,
                                                        std::vector<std::string> bound) {
  std::vector<std::pair<std::string, FormulaId>> found;
  for (const ast::Expr* expr : exprs) find_implied(*expr, bound, found);
  std::vector<ir::IndexRange> ranges;
  ranges.reserve(found.size());
  for (const auto& [name, extent] : found)
    ranges.push_back(
        {declare_index(name, build_.here), build_.integer(0), extent, /*is_implied=*/true});
  return ranges;
}

void FormulaReader::define(const ast::Name& name, const std::vector<ast::Name>& indices,
                           const ast::Expr& body) {
  if (find_variable(name.text) || find_tensor(name.text) || find_definition(name.text))
    fail(name.location, fmt::format("`{}` is already declared", name.text), "choose another name");
  std::vector<std::string> bound;
  std::vector<std::pair<std::string, FormulaId>> subscripts;
  find_implied(body, bound, subscripts);
  for (const ast::Name& index : indices) {
    if (std::ranges::count(indices, index.text, &ast::Name::text) > 1)
      fail(index.location, fmt::format("`{}` names two indices", index.text));
    const ir::IndexId id = declare_index(index.text, index.location);
    for (const auto& [subscript, extent] : subscripts) {
      if (subscript == index.text) extents_[id] = extent;
    }
  }
  const FormulaId value = read(body);
  build_.define({name.text, indices_, value, name.location});
}

}  // namespace croq::frontend
