#include "ir/contract.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <set>

#include "ir/query.h"

namespace croq::ir {
namespace {

/// The tanh approximation, as `__gelu` is.
double gelu(double x) {
  const double inner = std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x);
  return x / (1 + std::exp(-2 * inner));
}

// These use the C library, and so check Croq's own math builtins as well.
constexpr std::array<RealFunction, 28> kFunctions{{
    {"abs", 1, [](double x, double) { return std::fabs(x); }},
    {"acos", 1, [](double x, double) { return std::acos(x); }},
    {"asin", 1, [](double x, double) { return std::asin(x); }},
    {"atan", 1, [](double x, double) { return std::atan(x); }},
    {"atan2", 2, [](double y, double x) { return std::atan2(y, x); }},
    {"ceil", 1, [](double x, double) { return std::ceil(x); }},
    {"cos", 1, [](double x, double) { return std::cos(x); }},
    {"cosh", 1, [](double x, double) { return std::cosh(x); }},
    {"erf", 1, [](double x, double) { return std::erf(x); }},
    {"exp", 1, [](double x, double) { return std::exp(x); }},
    {"exp2", 1, [](double x, double) { return std::exp2(x); }},
    {"expm1", 1, [](double x, double) { return std::expm1(x); }},
    {"floor", 1, [](double x, double) { return std::floor(x); }},
    {"gelu", 1, [](double x, double) { return gelu(x); }},
    {"log", 1, [](double x, double) { return std::log(x); }},
    {"log1p", 1, [](double x, double) { return std::log1p(x); }},
    {"log2", 1, [](double x, double) { return std::log2(x); }},
    {"pow", 2, [](double x, double y) { return std::pow(x, y); }},
    {"round", 1, [](double x, double) { return std::round(x); }},
    {"rsqrt", 1, [](double x, double) { return 1 / std::sqrt(x); }},
    {"sigmoid", 1, [](double x, double) { return 1 / (1 + std::exp(-x)); }},
    {"sign", 1, [](double x, double) { return x == 0 ? 0 : std::copysign(1.0, x); }},
    {"sin", 1, [](double x, double) { return std::sin(x); }},
    {"sinh", 1, [](double x, double) { return std::sinh(x); }},
    {"softplus", 1,
     [](double x, double) { return std::fmax(x, 0) + std::log1p(std::exp(-std::fabs(x))); }},
    {"sqrt", 1, [](double x, double) { return std::sqrt(x); }},
    {"tan", 1, [](double x, double) { return std::tan(x); }},
    {"tanh", 1, [](double x, double) { return std::tanh(x); }},
}};

using Visitor = std::function<void(FormulaId, const Formula&)>;

void walk_unseen(const Contract& contract, FormulaId id, const Visitor& visit,
                 std::set<FormulaId>& seen) {
  if (!id || !seen.insert(id).second) return;
  const Formula& formula = contract[id];
  visit(id, formula);
  for (const FormulaId operand : formula.operands) walk_unseen(contract, operand, visit, seen);
  if (formula.form == Form::Named)
    walk_unseen(contract, contract[formula.definition].body, visit, seen);
}

}  // namespace

const RealFunction* real_function(std::string_view name) {
  const auto* found = std::ranges::find(kFunctions, name, &RealFunction::name);
  return found == kFunctions.end() ? nullptr : found;
}

const Contract& contract_of(const Kernel& kernel) {
  static const Contract none;
  return kernel.contract ? *kernel.contract : none;
}

void walk(const Contract& contract, FormulaId root, const Visitor& visit) {
  std::set<FormulaId> seen;
  walk_unseen(contract, root, visit, seen);
}

void walk(const Contract& contract, const Clause& clause, const Visitor& visit) {
  std::set<FormulaId> seen;
  walk_unseen(contract, clause.subject, visit, seen);
  for (const IndexRange& range : clause.ranges) {
    walk_unseen(contract, range.low, visit, seen);
    walk_unseen(contract, range.high, visit, seen);
  }
  walk_unseen(contract, clause.filter, visit, seen);
}

std::vector<FormulaId> conjuncts_of(const Contract& contract, FormulaId condition) {
  const Formula& formula = contract[condition];
  if (formula.form != Form::Operation || formula.op != Op::And) return {condition};
  std::vector<FormulaId> parts = conjuncts_of(contract, formula.operands[0]);
  for (const FormulaId part : conjuncts_of(contract, formula.operands[1])) parts.push_back(part);
  return parts;
}

std::vector<int> tensors_in(const Contract& contract, const Clause& clause) {
  std::set<int> places;
  walk(contract, clause, [&](FormulaId, const Formula& formula) {
    const bool reads = formula.form == Form::Element || formula.form == Form::Distinct;
    if (reads && formula.tensor.parameter != TensorRef::kResult)
      places.insert(formula.tensor.parameter);
  });
  return {places.begin(), places.end()};
}

bool is_constrained(const Kernel& kernel, const Parameter& tensor) {
  const Contract& contract = contract_of(kernel);
  return std::ranges::any_of(contract.requirements, [&](const Clause& clause) {
    return std::ranges::any_of(tensors_in(contract, clause), [&](int place) {
      return kernel.parameters[place].name == tensor.name;
    });
  });
}

std::vector<int> output_parameters(const Kernel& kernel) {
  const std::vector<bool> written = written_buffers(kernel);
  std::vector<int> places;
  for (int place = 0; place < std::ssize(kernel.parameters); ++place) {
    const Parameter& parameter = kernel.parameters[place];
    if (parameter.buffer && written[parameter.buffer.index()] &&
        parameter.passing != Passing::Value)
      places.push_back(place);
  }
  return places;
}

}  // namespace croq::ir
