#include "verdict/value/trials.h"

#include <algorithm>
#include <set>

#include "ir/analysis/regions.h"
#include "ir/walk.h"
#include "verdict/value/data.h"
#include "verifier/thresholds.h"

namespace croq::verdict {
namespace {

using verifier::Input;
using verifier::Wide;

// In the units of `verifier::Workload::steps`.
constexpr double kLeastFundsForShapes = 1.5e5;
constexpr double kMostFundsForShapes = 1.2e6;
/// A kernel whose least shape is costly still gets about so many.
constexpr double kLeastShapes = 16;
constexpr double kFundsForFloats = 6e4;
constexpr double kFundsForLongReductions = 1e5;
/// A few trials are made whatever the funds, unless they cost more than this.
constexpr double kMostForNeededTrial = 6e5;
constexpr double kMostForOnlyShape = 6e6;

/// An `f16` sum of ones stops at 4096.
constexpr Wide kLongReduction = 16384;
constexpr Wide kLongMmaReduction = 4096;
constexpr Wide kLeastLongReduction = 256;
/// Just past the powers of two at which a mask or a narrow counter would wrap.
constexpr Wide kLargeSize = 1031;
constexpr Wide kMaxTileToPass = 1024;

}  // namespace

TrialPlanner::TrialPlanner(const verifier::Analysis& analysis, Runner& runner,
                           const Options& options)
    : analysis_(analysis),
      symbolic_(analysis.symbolic()),
      kernel_(symbolic_.kernel),
      runner_(runner),
      shapes_(analysis, options) {}

std::optional<Scenario> TrialPlanner::complete(const Scenario& scenario) {
  return runner_.complete(analysis_, with_integers(symbolic_, scenario));
}

std::optional<Trial> TrialPlanner::at_shape(Trial trial, const Scenario& shape) {
  Scenario scenario = shape;
  scenario.seed = trial.scenario.seed - runner_.given().seed;
  scenario.data.clear();
  scenario.ranges.clear();
  scenario.scalars.insert(trial.scenario.scalars.begin(), trial.scenario.scalars.end());
  const std::optional<Scenario> allowed =
      shapes_.changed(scenario, [](const Input&, Wide value) { return value; });
  if (!allowed || allowed->shape != shape.shape || shapes_.cost_of(scenario) > kMostForNeededTrial)
    return std::nullopt;
  scenario.ranges = allowed->ranges;
  for (const ir::Parameter& input : kernel_.parameters) {
    if (input.buffer && ir::is_float(kernel_[input.buffer].type) &&
        trial.scenario.ranges.contains(input.name))
      scenario.ranges[input.name] = trial.scenario.ranges.at(input.name);
  }
  const std::optional<Scenario> whole = complete(scenario);
  if (!whole || whole->shape != shape.shape) return std::nullopt;
  trial.scenario = *whole;
  return trial;
}

std::optional<Trial> TrialPlanner::for_witness(const Scenario& witness, double most) {
  Scenario scenario = with_floats(analysis_, witness, {.includes_outputs = true}).value_or(witness);
  scenario.blocks.clear();
  const double cost = shapes_.cost_of(scenario);
  // A reference has those elements in other blocks.
  if (cost > kMostForNeededTrial && !witness.blocks.empty() && !shapes_.has_reference())
    scenario.blocks = shapes_.blocks_to_sample(scenario, witness.blocks, most);
  if (cost > most && scenario.blocks.empty()) return std::nullopt;
  const std::optional<Scenario> whole = complete(scenario);
  return whole ? std::optional(Trial{.scenario = *whole, .is_thorough = true}) : std::nullopt;
}

/// It is added if the funds cover it, or if it costs no more than `most`.
bool TrialPlanner::add(Trial trial, double& funds, double most) {
  const int runs = (trial.checks_formula ? 1 : 0) + (trial.checks_rounding ? 1 : 0);
  const double cost = shapes_.cost_of(trial.scenario);
  if (cost * runs > funds && cost > most) return false;
  const std::optional<Scenario> whole = complete(trial.scenario);
  if (!whole || std::ranges::count(trials_, *whole, &Trial::scenario) > 0) return false;
  trial.scenario = *whole;
  trials_.push_back(std::move(trial));
  funds -= std::min(cost * runs, most > 0 ? funds / 4 : funds);
  return true;
}

bool TrialPlanner::add_sample(const Scenario& shape) {
  Scenario sample = with_floats(analysis_, shape, {.includes_outputs = true}).value_or(shape);
  sample.blocks = shapes_.blocks_to_sample(shape, runner_.given().blocks, kMostForOnlyShape);
  const std::optional<Scenario> whole = sample.blocks.empty() ? std::nullopt : complete(sample);
  if (whole) trials_.push_back({.scenario = *whole, .checks_rounding = trials_.empty()});
  return whole.has_value();
}

/// The inputs that are divided by one another, as query heads are by groups.
std::vector<std::pair<ir::VariableId, ir::VariableId>> TrialPlanner::quotients() const {
  std::set<std::pair<ir::VariableId, ir::VariableId>> pairs;
  const auto add_from = [&](const auto& nodes, const auto& table) {
    for (const auto& node : nodes) {
      if ((node.op != ir::Op::Div && node.op != ir::Op::Rem) || node.operands.size() != 2) continue;
      const std::pair both(table[node.operands[0]].variable, table[node.operands[1]].variable);
      if (both.first && both.second) pairs.insert(both);
    }
  };
  add_from(kernel_.exprs, kernel_);
  add_from(ir::contract_of(kernel_).formulas, ir::contract_of(kernel_));
  return {pairs.begin(), pairs.end()};
}

/// For a typical shape that costs too much, as a persistent kernel's does: some of its blocks, and
/// its whole outputs from the least of inputs.
void TrialPlanner::add_parts_of(const Scenario& typical) {
  add_sample(typical);
  std::set<ir::VariableId> of_outputs;
  for (const ir::BufferId id : kernel_.buffers.ids()) {
    if (kernel_[id].storage != ir::Storage::Global || !symbolic_.flow.is_written(id)) continue;
    for (const ir::ExprId extent : kernel_[id].shape) {
      const ir::VariableId whole = kernel_[extent].variable;
      ir::walk(kernel_, whole && kernel_[whole].formula ? kernel_[whole].formula : extent,
               [&](ir::ExprId, const ir::Expr& part) { of_outputs.insert(part.variable); });
    }
  }
  const std::optional<Scenario> thin =
      shapes_.changed(typical, [&](const Input& input, Wide value) {
        return input.is_dimension && !of_outputs.contains(input.variable) ? input.tile : value;
      });
  double funds = 0;
  if (thin) add({*thin}, funds, kMostForNeededTrial);
}

void TrialPlanner::add_shapes(const Bases& bases) {
  double funds = funds_for_shapes_;
  std::set<std::pair<std::map<std::string, int64_t>, std::map<std::string, std::string>>> seen{
      {trials_[0].scenario.shape, bases.typical.scalars}};
  const auto try_shape = [&](const std::optional<Scenario>& shape, double most = 0) {
    if (!shape || seen.contains({shape->shape, shape->scalars})) return shape.has_value();
    Trial trial{*shape};
    trial.scenario.seed = trials_.size();
    // No one trial may take what the later ones need.
    if (most == 0 && shapes_.cost_of(*shape) > funds / 3) return false;
    return add(std::move(trial), funds, most) && seen.emplace(shape->shape, shape->scalars).second;
  };
  // It falls back on a base that costs less.
  const auto try_all = [&](const Change& change, double most = 0) {
    const double share = funds_for_shapes_ / 8;
    for (const Scenario* base : {&bases.typical, &bases.small}) {
      const std::optional<Scenario> shape =
          shapes_.cost_of(*base) < share ? shapes_.changed(*base, change) : std::nullopt;
      if (shape && shapes_.cost_of(*shape) < 2 * share && try_shape(shape, most)) return true;
    }
    return try_shape(shapes_.changed(bases.least, change), most);
  };
  const auto is_cheap = [&](const Scenario& shape) {
    return shapes_.cost_of(shape) < funds_for_shapes_ / 32;
  };
  const Scenario& middle = is_cheap(bases.small) ? bases.small : bases.least;
  const Scenario& base = is_cheap(bases.typical) ? bases.typical : middle;
  const auto with_one = [&](const Scenario& from, const Input& one, Wide value) {
    return shapes_.changed(
        from, [&](const Input& input, Wide own) { return &input == &one ? value : own; });
  };
  const auto try_one = [&](const Input& one, Wide value) {
    return funds >= ShapeSpace::kStepsPerRun &&
           (try_shape(with_one(base, one, value)) || try_shape(with_one(bases.least, one, value)));
  };
  const verifier::Valuation usual = symbolic_.values_in(bases.typical);
  const auto try_each = [&](const Change& change) {
    for (const Input& one : symbolic_.inputs) try_one(one, change(one, usual.at(one.symbol)));
  };
  const auto place = [&](const Input& input) -> Wide { return &input - symbolic_.inputs.data(); };
  // Equal dimensions hide a swap.
  try_all([&](const Input& input, Wide value) { return value + input.tile * (place(input) % 3); },
          kMostForNeededTrial);
  try_all([&](const Input& input, Wide value) { return value + 1 + (place(input) + 1) % 3; },
          kMostForNeededTrial);
  for (const auto& quotient : quotients()) {
    try_all(
        [&](const Input& input, Wide value) -> Wide {
          if (input.variable == quotient.first) return 6 * input.tile;
          return input.variable == quotient.second ? 2 * input.tile : value;
        },
        kMostForNeededTrial);
  }
  try_shape(shapes_.changed(base, [](const Input&, Wide) { return 1; }));
  for (const Input& one : symbolic_.inputs) try_shape(with_one(middle, one, usual.at(one.symbol)));
  // A length in a table has room to pass a tile only if its limit has.
  Wide tile = 1;
  for (const int64_t size : verifier::Thresholds(kernel_, symbolic_.flow).sizes)
    tile = size <= kMaxTileToPass ? size : tile;
  for (const Input& one : symbolic_.inputs) {
    Wide size = 2 * tile;
    while (one.tile == 1 && size > 2 * usual.at(one.symbol) && !try_one(one, size + 3)) size /= 2;
  }
  vary_seeds(funds);
  try_all([](const Input& input, Wide value) { return value - (input.tile > 1 ? 1 : 0); });
  try_shape(bases.small);
  try_each([](const Input& input, Wide value) { return value + input.tile; });
  try_each([](const Input& input, Wide value) {
    return input.is_dimension ? input.tile + input.tile / 2 + 1 : -value;
  });
  try_each([](const Input& input, Wide) { return input.is_dimension ? 1 : 0; });
  try_each([](const Input& input, Wide value) { return 2 * value + input.tile; });
  try_each([](const Input& input, Wide) { return 13 * input.tile; });
  try_each([](const Input& input, Wide) {
    return std::max<Wide>(33, kLargeSize / input.tile + 1) * input.tile;
  });
  try_each([](const Input& input, Wide) { return 257 * input.tile; });
}

/// Tables and scalars differ from seed to seed: the first seeds give each kind of spread.
void TrialPlanner::vary_seeds(double& funds) {
  if (!symbolic_.flow.depends_on_data() && ir::contract_of(kernel_).requirements.empty()) return;
  const size_t count = trials_.size();
  for (size_t nth = 0; nth < 8; ++nth) {
    const Scenario other =
        trials_[nth < 4 ? 0 : count - 1 - nth % std::min<size_t>(count, 4)].scenario;
    std::optional<Scenario> shape =
        shapes_.changed(other, [](const Input&, Wide value) { return value; });
    if (!shape || (nth >= 2 && shapes_.cost_of(*shape) > funds / 6)) continue;
    shape->seed = nth < 4 ? nth + 1 : nth % 3;
    add({*shape}, funds, nth < 2 ? funds_for_shapes_ / 2 : 0);
  }
}

void TrialPlanner::add_floats(const Scenario& shape) {
  double funds = kFundsForFloats;
  const double most = std::min(shapes_.cost_of(shape), kMostForNeededTrial / 4);
  for (const Floats& floats : unusual_floats()) {
    std::optional<Scenario> scenario = with_floats(analysis_, shape, floats);
    if (!scenario) continue;
    scenario->seed = trials_.size();
    add({*scenario, floats.checks_formula, floats.checks_rounding, floats.is_extreme()}, funds,
        most);
  }
}

/// An accumulator that is too narrow stops growing, which needs many terms of one sign.
void TrialPlanner::add_long_reductions(const Scenario& least) {
  const ir::Contract& contract = ir::contract_of(kernel_);
  std::set<ir::VariableId> lengths;
  bool is_any_long = contract.guarantees.empty();
  const auto add_lengths = [&](ir::FormulaId, const ir::Formula& formula) {
    if (formula.form != ir::Form::Reduction || formula.op != ir::Op::Add) return;
    ir::walk(contract, formula.operands[1], [&](ir::FormulaId, const ir::Formula& part) {
      if (part.form == ir::Form::Variable) lengths.insert(part.variable);
      is_any_long |= part.form == ir::Form::Index || part.form == ir::Form::Element;
    });
  };
  for (const ir::Clause& clause : contract.guarantees) ir::walk(contract, clause, add_lengths);
  const Wide longest =
      ir::contains<ir::Mma>(kernel_, kernel_.body) ? kLongMmaReduction : kLongReduction;
  double funds = kFundsForLongReductions;
  for (const Input& one : symbolic_.inputs) {
    if (!is_any_long && !lengths.contains(one.variable)) continue;
    const double most = lengths.contains(one.variable) ? kFundsForLongReductions : 0;
    for (Wide length = longest; length >= kLeastLongReduction; length /= 2) {
      const std::optional<Scenario> shape =
          shapes_.changed(least, [&](const Input& input, Wide value) {
            return &input == &one ? std::max(length, value) : value;
          });
      if (!shape) continue;
      if (symbolic_.values_in(*shape) == symbolic_.values_in(least)) break;
      Trial trial{
          .scenario =
              with_floats(analysis_, *shape, {.mean = 1, .deviation = 0.25}).value_or(*shape),
          .checks_rounding = true};
      if (add(std::move(trial), funds, most)) break;
    }
  }
}

std::vector<Trial> TrialPlanner::plan(const Scenario& wanted) {
  const auto with = [&](const Change& change) {
    return shapes_.changed(wanted, change).value_or(wanted);
  };
  const Bases bases{with([](const Input&, Wide value) { return value; }),
                    with([](const Input& input, Wide value) {
                      return input.tile > 1 ? input.tile : std::min<Wide>(value, 2);
                    }),
                    with([](const Input& input, Wide value) {
                      return input.is_dimension ? input.tile : std::min<Wide>(value, 2);
                    })};
  if (shapes_.is_worth_measuring(bases.small, kMostForOnlyShape)) {
    const std::optional<Scenario> whole = complete(bases.small);
    const Run* run = whole ? runner_.run_exactly(*whole, Purpose::Probe) : nullptr;
    if (run != nullptr && run->conclusive) shapes_.calibrate(*run);
  }
  funds_for_shapes_ = std::clamp(kLeastShapes * shapes_.cost_of(bases.least), kLeastFundsForShapes,
                                 kMostFundsForShapes);
  const bool is_only_shape = bases.least.shape == bases.typical.shape;
  double funds = 0;
  const auto add_first = [&](const Scenario& shape, double most) {
    return add({.scenario = shape, .checks_rounding = true, .is_thorough = is_only_shape}, funds,
               most);
  };
  if (!runner_.given().blocks.empty() ||
      !(add_first(bases.typical, kMostForNeededTrial) ||
        add_first(bases.small, kMostForNeededTrial) || add_first(bases.least, kMostForOnlyShape))) {
    add_sample(runner_.given().blocks.empty() ? bases.least : bases.typical);
    return std::move(trials_);
  }
  if (trials_[0].scenario.shape != bases.typical.shape) add_parts_of(bases.typical);
  add_shapes(bases);
  const auto is_cheap = [&](const Scenario& shape) {
    return shapes_.cost_of(shape) * unusual_floats().size() <= kFundsForFloats;
  };
  const Scenario& middle = is_cheap(bases.small) ? bases.small : bases.least;
  add_floats(is_cheap(bases.typical) ? bases.typical : middle);
  add_long_reductions(bases.least);
  return std::move(trials_);
}

}  // namespace croq::verdict
