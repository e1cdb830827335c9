#include "verdict/precondition_search.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>
#include <set>

#include "interp/run.h"
#include "ir/contract.h"
#include "ir/walk.h"
#include "support/error.h"
#include "support/text.h"

namespace croq::verdict {
namespace {

constexpr int kMaxTries = 400;
constexpr int kNeighbours = 16;

void set_value(const ir::Variable& variable, const std::string& value, Scenario& scenario) {
  if (variable.kind == ir::VariableKind::Dimension) {
    scenario.shape[variable.name] = parse_integer(value).value_or(1);
  } else {
    scenario.scalars[variable.name] = value;
  }
}

}  // namespace

PreconditionSearch::PreconditionSearch(const verifier::SymbolicKernel& symbolic, Scenario given)
    : symbolic_(symbolic), given_(std::move(given)) {
  if (!symbolic.has_opaque_assert) return;
  ir::Kernel& kernel = checks_.emplace(symbolic.kernel);
  std::erase_if(kernel.body, [&](ir::StmtId id) {
    const auto* check = std::get_if<ir::Assert>(&kernel[id].op);
    return check == nullptr || !check->precondition;
  });
  if (kernel.contract) {
    // The clauses on data are left to `ContractSearch`.
    auto on_scalars = std::make_shared<ir::Contract>(*kernel.contract);
    on_scalars->unset.clear();
    std::erase_if(on_scalars->requirements, [&](const ir::Clause& clause) {
      return !ir::tensors_in(*kernel.contract, clause).empty();
    });
    kernel.contract = std::move(on_scalars);
  }
  std::set<double> constants{0, 1};
  for (const ir::StmtId id : kernel.body) {
    ir::walk_exprs(kernel, kernel[id], [&](ir::ExprId, const ir::Expr& expr) {
      const double value = ir::is_float(expr.type) ? expr.real : static_cast<double>(expr.integer);
      if (expr.op == ir::Op::Literal && std::isfinite(value)) constants.insert({value, -value});
    });
  }
  constants_.assign(constants.begin(), constants.end());
}

size_t PreconditionSearch::first_broken(const Scenario& scenario) const {
  const ir::Region& checks = checks_->body;
  Findings findings;
  try {
    findings = interp::run(*checks_,
                           Scenario{.shape = scenario.shape,
                                    .scalars = scenario.scalars,
                                    .ranges = scenario.ranges,
                                    .seed = scenario.seed},
                           {.arithmetic = interp::Arithmetic::CheckOnly})
                   .findings;
  } catch (const UsageError&) {
    // The run proper says what is wrong with it.
    return checks.size();
  }
  const auto fails = [&](ir::StmtId id) {
    return std::ranges::count(findings, (*checks_)[id].location, &Finding::location) > 0;
  };
  return std::ranges::find_if(checks, fails) - checks.begin();
}

/// The likeliest first. Integers grow, so that a counterexample stays past what it was past.
std::vector<std::string> PreconditionSearch::values_for(ir::VariableId id,
                                                        const Scenario& scenario) const {
  const ir::Variable& variable = symbolic_.kernel[id];
  std::vector<std::string> values;
  if (ir::is_float(variable.type)) {
    for (size_t nth = 0; nth < constants_.size(); ++nth) {
      const double value = constants_[nth];
      const double next = nth + 1 < constants_.size() ? constants_[nth + 1] : 2 * value + 1;
      values.push_back(fmt::format("{}", (value + next) / 2));
      values.push_back(fmt::format("{}", value));
    }
    values.push_back(fmt::format("{}", 2 * constants_.front() - 1));
    return values;
  }
  const int64_t now = variable.kind == ir::VariableKind::Dimension
                          ? scenario.shape.at(variable.name)
                          : parse_integer(scenario.scalars.at(variable.name)).value_or(0);
  const auto base = static_cast<uint64_t>(std::clamp<int64_t>(now, 1, INT32_MAX));
  std::vector<double> numbers;
  for (int step = 0; step <= kNeighbours; ++step) {
    numbers.push_back(static_cast<double>(std::bit_ceil(base) << step));
    numbers.push_back(static_cast<double>(now) + step);
  }
  for (const double constant : constants_)
    numbers.insert(numbers.end(), {constant, constant + 1, constant - 1});
  const double least = variable.kind == ir::VariableKind::Dimension
                           ? 1
                           : static_cast<double>(ir::lowest(variable.type));
  for (const double number : numbers) {
    if (number >= least && number <= static_cast<double>(ir::highest(variable.type)))
      values.push_back(fmt::format("{:.0f}", number));
  }
  return values;
}

std::optional<Scenario> PreconditionSearch::satisfied_near(
    Scenario scenario, const verifier::Requirements& requirements) {
  if (!checks_) return scenario;
  const ir::Kernel& kernel = *checks_;
  const Scenario start = scenario;
  const auto is_allowed = [&](const Scenario& changed) {
    return symbolic_.allows(changed) &&
           std::ranges::all_of(requirements, [&](const verifier::Requirement& one) {
             return symbolic_.satisfies(changed, one) || !symbolic_.satisfies(start, one);
           });
  };
  std::minstd_rand random;
  size_t broken = first_broken(scenario);
  for (int tries = 0; broken < kernel.body.size(); ++tries) {
    const ir::Stmt& check = kernel[kernel.body[broken]];
    std::set<ir::VariableId> open;
    ir::walk_exprs(kernel, check, [&](ir::ExprId, const ir::Expr& expr) {
      if (expr.op != ir::Op::Variable) return;
      const std::string& name = kernel[expr.variable].name;
      if (!given_.shape.contains(name) && !given_.scalars.contains(name) &&
          !given_.ranges.contains(name))
        open.insert(expr.variable);
    });
    if (open.empty()) break;
    if (tries == kMaxTries) {
      unmet = check.location;
      return std::nullopt;
    }
    Scenario changed = scenario;
    for (const ir::VariableId id : open) {
      const std::vector<std::string> values = values_for(id, start);
      const size_t nth = open.size() == 1 ? tries : random() % (tries / 4 + 2);
      if (!values.empty()) set_value(kernel[id], values[nth % values.size()], changed);
    }
    const size_t reached = is_allowed(changed) ? first_broken(changed) : 0;
    if (reached <= broken) continue;
    scenario = std::move(changed);
    broken = reached;
    tries = -1;
  }
  return scenario;
}

}  // namespace croq::verdict
