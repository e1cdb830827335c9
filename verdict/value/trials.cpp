#include "verdict/value/trials.h"

#include <algorithm>
#include <set>

#include "interp/arguments.h"
#include "ir/analysis/effects.h"
#include "ir/analysis/regions.h"
#include "ir/query.h"
#include "ir/walk.h"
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
constexpr double kStepsPerRun = 400;
/// A measurement says little of a shape that is more than so many times as costly.
constexpr double kSimilarSize = 6;
constexpr double kElementsPerStep = 48;
constexpr double kMostElementsSampled = 1 << 28;

/// An `f16` sum of ones stops at 4096.
constexpr Wide kLongReduction = 16384;
constexpr Wide kLongMmaReduction = 4096;
constexpr Wide kLeastLongReduction = 256;
/// Just past the powers of two at which a mask or a narrow counter would wrap.
constexpr Wide kLargeSize = 1031;
constexpr Wide kMaxTileToPass = 1024;

/// Floats that show what N(0, 1) hides.
struct Floats {
  enum class Signs : uint8_t { Alike, FirstOpposed, Alternating };

  double mean = 0;
  double deviation = 1;
  Signs signs = Signs::Alike;
  bool checks_formula = false;
  bool checks_rounding = true;
  /// If it is not empty, whole numbers are drawn from it instead.
  DataRange whole;
};

constexpr double kExtremeMean = 100;
constexpr std::array<Floats, 11> kFloats = {{
    // A maximum that starts at 0, and a mask of zeros.
    {.mean = -6, .checks_formula = true},
    // Clamps, and `exp` with no maximum taken off.
    {.deviation = 32, .checks_formula = true},
    // A missing or misplaced epsilon.
    {.deviation = 0x1p-8, .checks_formula = true, .checks_rounding = false},
    // Products that are all far below zero.
    {.mean = 6, .signs = Floats::Signs::FirstOpposed, .checks_formula = true},
    // Overflow and underflow of `exp`, and of a square in `f16`.
    {.mean = 300},
    {.mean = -300},
    // Ties and zeros.
    {.checks_formula = true, .checks_rounding = false, .whole = {-1, 3}},
    {.checks_formula = true, .checks_rounding = false, .whole = {0, 1}},
    // Cancellation.
    {.mean = 4096},
    {.mean = 6, .signs = Floats::Signs::Alternating},
    {.mean = 6, .checks_formula = true},
}};

/// A type that cannot hold the numbers keeps its ordinary ones.
bool suits(const Floats& floats, ir::Type type) {
  if (type == ir::Type::F8UE4M3 || type == ir::Type::F8UE8M0 || ir::bit_width(type) < 8)
    return false;
  if (ir::bit_width(type) == 8)
    return std::abs(floats.mean) < kExtremeMean && floats.deviation >= 1;
  return std::abs(floats.mean) < 1000 || ir::bit_width(type) >= 32;
}

double elements_of(const ir::Kernel& kernel, const Scenario& scenario) {
  double total = 0;
  for (const ir::Parameter& parameter : kernel.parameters) {
    if (parameter.buffer)
      total += interp::element_count(interp::shape_in(kernel, parameter, scenario));
  }
  return total;
}

/// Whether the values of an integer input are taken apart into bits.
bool is_packed(const ir::Kernel& kernel, const ir::Parameter& input) {
  const auto cuts = [](const auto& node) {
    return node.op == ir::Op::ShiftRight || node.op == ir::Op::BitAnd;
  };
  const ir::Contract& contract = ir::contract_of(kernel);
  if (contract.guarantees.empty())
    return !ir::is_signed_integer(kernel[input.buffer].type) ||
           std::ranges::any_of(kernel.exprs, cuts);
  return std::ranges::any_of(contract.formulas, [&](const ir::Formula& formula) {
    if (formula.form != ir::Form::Operation || !cuts(formula)) return false;
    bool reads_it = false;
    ir::walk(contract, formula.operands[0], [&](ir::FormulaId, const ir::Formula& part) {
      reads_it |=
          part.form == ir::Form::Element && ir::to_string(kernel, part.tensor) == input.name;
    });
    return reads_it;
  });
}

/// Whether a block's stores are final, whichever other blocks run.
bool blocks_stand_alone(const verifier::Analysis& analysis) {
  const ir::Kernel& kernel = analysis.symbolic().kernel;
  const std::deque<verifier::LaunchTrace>& launches = analysis.trace().launches;
  return launches.size() == 1 && launches[0].point->loops.empty() && !launches[0].op->cooperative &&
         analysis.trace().host.accesses.size() <= (kernel.result ? 1 : 0) &&
         std::ranges::none_of(kernel.stmts, [&](const ir::Stmt& stmt) {
           const auto* atomic = std::get_if<ir::Atomic>(&stmt.op);
           return ir::effects_of(stmt).is_opaque ||
                  (atomic != nullptr &&
                   kernel.buffer_of(atomic->view).storage == ir::Storage::Global);
         });
}

}  // namespace

TrialPlanner::TrialPlanner(const verifier::Analysis& analysis, Runner& runner,
                           const Options& options)
    : analysis_(analysis),
      symbolic_(analysis.symbolic()),
      kernel_(symbolic_.kernel),
      runner_(runner) {
  if (options.reference.kernel == nullptr) return;
  reference_ = std::make_unique<verifier::SymbolicKernel>(
      *options.reference.kernel, verifier::SolverOptions{.cancellation = options.cancellation});
  reference_analysis_ = std::make_unique<verifier::Analysis>(*reference_, verifier::Requirements());
}

/// The reference may call its dimensions and scalars by other names.
Scenario TrialPlanner::for_reference(const Scenario& scenario) const {
  const ir::Kernel& other = reference_->kernel;
  Scenario renamed;
  for (size_t place = 0; place < other.parameters.size(); ++place) {
    const ir::Parameter& own = kernel_.parameters[place];
    if (scenario.scalars.contains(own.name))
      renamed.scalars[other.parameters[place].name] = scenario.scalars.at(own.name);
    if (!own.buffer) continue;
    const std::vector<int64_t> shape = interp::shape_in(kernel_, own, scenario);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const ir::Expr& extent = other[other[other.parameters[place].buffer].shape[axis]];
      if (extent.variable) renamed.shape[other[extent.variable].name] = shape[axis];
    }
  }
  return renamed;
}

double TrialPlanner::cost_of(const Scenario& scenario) const {
  const double steps = verifier::workload_of(analysis_, scenario).steps;
  double cost = kStepsPerRun + steps -
                idle_share_ * std::min(steps, measured_steps_ * kSimilarSize) +
                elements_of(kernel_, scenario) / kElementsPerStep;
  if (reference_)
    cost += verifier::workload_of(*reference_analysis_, for_reference(scenario)).steps;
  return cost;
}

/// The estimate counts blocks and loops that a guard leaves idle, as most of a persistent grid is.
void TrialPlanner::measure(const Scenario& shape) {
  const verifier::Workload work = verifier::workload_of(analysis_, shape);
  if (work.steps < kLeastFundsForShapes / 64 || work.steps > kMostForOnlyShape) return;
  std::optional<Scenario> whole = runner_.complete(analysis_, with_integers(shape));
  const Run* run = whole ? runner_.run_exactly(*whole, Purpose::Probe) : nullptr;
  if (run == nullptr || !run->conclusive) return;
  measured_steps_ = work.steps;
  idle_share_ = std::max(0.0, 1 - static_cast<double>(run->steps) / work.statements);
}

std::optional<Scenario> TrialPlanner::changed(const Scenario& base, const Change& change) const {
  verifier::Valuation target = symbolic_.values_in(base);
  for (const Input& input : symbolic_.inputs) {
    const verifier::Range range = analysis_.domain().lower(input.symbol)->range;
    target[input.symbol] =
        std::clamp(change(input, target.at(input.symbol)), range.low, range.high);
  }
  std::optional<Scenario> shape = verifier::scenario_near(analysis_, target);
  if (!shape || !reference_ || reference_->allows(for_reference(*shape))) return shape;
  // The reference most likely wants whole tiles of its own.
  Wide tile = 1;
  for (const Input& input : reference_->inputs) tile = std::max(tile, input.tile);
  for (const bool is_cumulative : {false, true}) {
    verifier::Valuation raised = symbolic_.values_in(*shape);
    for (const Input& input : symbolic_.inputs) {
      if (!is_cumulative) raised = symbolic_.values_in(*shape);
      if (input.is_dimension)
        raised[input.symbol] = (raised[input.symbol] + tile - 1) / tile * tile;
      std::optional<Scenario> whole = verifier::scenario_near(analysis_, raised);
      if (whole && reference_->allows(for_reference(*whole))) return whole;
    }
  }
  return std::nullopt;
}

/// The usual integers have extremes, which would overflow in any kernel.
Scenario TrialPlanner::with_integers(Scenario scenario) const {
  int64_t longest = 2;
  for (const auto& [name, size] : scenario.shape) longest = std::max(longest, size);
  const std::array<DataRange, 4> steering = {{{0, 4}, {0, longest + 1}, {-2, 2}, {-100, 100}}};
  const std::vector<bool> metadata = ir::holds_metadata(kernel_);
  for (const ir::Parameter& input : kernel_.parameters) {
    if (!input.buffer || !ir::is_integer(kernel_[input.buffer].type) ||
        metadata[input.buffer.index()] || ir::is_constrained(kernel_, input))
      continue;
    const ir::Type type = kernel_[input.buffer].type;
    DataRange range = steering.back();
    if (symbolic_.flow.of(input.buffer) != verifier::Reach::Nothing)
      range = steering[scenario.seed % steering.size()];
    if (symbolic_.flow.of(input.buffer) != verifier::Reach::Index &&
        (is_packed(kernel_, input) || (ir::bit_width(type) <= 8 && scenario.seed % 2 == 0)))
      range = {INT64_MIN / 2, INT64_MAX / 2};
    scenario.ranges.try_emplace(input.name,
                                DataRange{std::max(range.low, ir::lowest(type)),
                                          std::min(range.high - 1, ir::highest(type)) + 1});
  }
  return scenario;
}

std::optional<Trial> TrialPlanner::at_shape(Trial trial, const Scenario& shape) {
  Scenario scenario = shape;
  scenario.seed = trial.scenario.seed - runner_.given().seed;
  scenario.data.clear();
  scenario.ranges.clear();
  scenario.scalars.insert(trial.scenario.scalars.begin(), trial.scenario.scalars.end());
  const std::optional<Scenario> allowed =
      changed(scenario, [](const Input&, Wide value) { return value; });
  if (!allowed || allowed->shape != shape.shape || cost_of(scenario) > kMostForNeededTrial)
    return std::nullopt;
  scenario.ranges = allowed->ranges;
  for (const ir::Parameter& input : kernel_.parameters) {
    if (input.buffer && ir::is_float(kernel_[input.buffer].type) &&
        trial.scenario.ranges.contains(input.name))
      scenario.ranges[input.name] = trial.scenario.ranges.at(input.name);
  }
  const std::optional<Scenario> whole = runner_.complete(analysis_, with_integers(scenario));
  if (!whole || whole->shape != shape.shape) return std::nullopt;
  trial.scenario = *whole;
  return trial;
}

/// It is added if the funds cover it, or if it costs no more than `most`.
bool TrialPlanner::add(Trial trial, double& funds, double most) {
  const int runs = (trial.checks_formula ? 1 : 0) + (trial.checks_rounding ? 1 : 0);
  const double cost = cost_of(trial.scenario);
  if (cost * runs > funds && cost > most) return false;
  const std::optional<Scenario> whole = runner_.complete(analysis_, with_integers(trial.scenario));
  if (!whole || std::ranges::count(trials_, *whole, &Trial::scenario) > 0) return false;
  trial.scenario = *whole;
  trials_.push_back(std::move(trial));
  funds -= std::min(cost * runs, most > 0 ? funds / 4 : funds);
  return true;
}

/// The first block, its neighbours and the last.
bool TrialPlanner::add_sample(const Scenario& shape) {
  const verifier::Workload work = verifier::workload_of(analysis_, shape);
  Scenario sample = shape;
  sample.blocks = runner_.given().blocks.empty() ? work.samples : runner_.given().blocks;
  if (reference_) {
    // The two may cut the work differently, so both run the blocks of each.
    const verifier::Workload other =
        verifier::workload_of(*reference_analysis_, for_reference(shape));
    for (const std::vector<int64_t>& block : other.samples) {
      if (runner_.given().blocks.empty() && std::ranges::count(sample.blocks, block) == 0)
        sample.blocks.push_back(block);
    }
    if (!blocks_stand_alone(*reference_analysis_) ||
        other.steps / other.blocks * std::ssize(sample.blocks) > kMostForOnlyShape)
      return false;
  }
  if (!blocks_stand_alone(analysis_) || elements_of(kernel_, shape) > kMostElementsSampled ||
      work.steps / work.blocks * std::ssize(sample.blocks) > kMostForOnlyShape) {
    return false;
  }
  // A run of some blocks leaves a large tensor empty unless it is told what to put there.
  for (const ir::Parameter& input : kernel_.parameters) {
    if (input.buffer && ir::is_float(kernel_[input.buffer].type) &&
        suits({}, kernel_[input.buffer].type))
      sample.scalars.try_emplace(input.name, interp::normal_text(0, 1));
  }
  const std::optional<Scenario> whole = runner_.complete(analysis_, with_integers(sample));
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
      ir::walk(kernel_, extent,
               [&](ir::ExprId, const ir::Expr& part) { of_outputs.insert(part.variable); });
    }
  }
  const std::optional<Scenario> thin = changed(typical, [&](const Input& input, Wide value) {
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
    if (most == 0 && cost_of(*shape) > funds / 3) return false;
    return add(std::move(trial), funds, most) && seen.emplace(shape->shape, shape->scalars).second;
  };
  // It falls back on a base that costs less.
  const auto try_all = [&](const Change& change, double most = 0) {
    const double share = funds_for_shapes_ / 8;
    for (const Scenario* base : {&bases.typical, &bases.small}) {
      const std::optional<Scenario> shape =
          cost_of(*base) < share ? changed(*base, change) : std::nullopt;
      if (shape && cost_of(*shape) < 2 * share && try_shape(shape, most)) return true;
    }
    return try_shape(changed(bases.least, change), most);
  };
  const auto is_cheap = [&](const Scenario& shape) {
    return cost_of(shape) < funds_for_shapes_ / 32;
  };
  const Scenario& middle = is_cheap(bases.small) ? bases.small : bases.least;
  const Scenario& base = is_cheap(bases.typical) ? bases.typical : middle;
  const auto with_one = [&](const Scenario& from, const Input& one, Wide value) {
    return changed(from,
                   [&](const Input& input, Wide own) { return &input == &one ? value : own; });
  };
  const auto try_one = [&](const Input& one, Wide value) {
    return funds >= kStepsPerRun &&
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
  try_shape(changed(base, [](const Input&, Wide) { return 1; }));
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
    std::optional<Scenario> shape = changed(other, [](const Input&, Wide value) { return value; });
    if (!shape || (nth >= 2 && cost_of(*shape) > funds / 6)) continue;
    shape->seed = nth < 4 ? nth + 1 : nth % 3;
    add({*shape}, funds, nth < 2 ? funds_for_shapes_ / 2 : 0);
  }
}

void TrialPlanner::add_floats(const Scenario& shape) {
  double funds = kFundsForFloats;
  const double most = std::min(cost_of(shape), kMostForNeededTrial / 4);
  for (const Floats& floats : kFloats) {
    Trial trial{shape, floats.checks_formula, floats.checks_rounding,
                std::abs(floats.mean) >= kExtremeMean};
    int nth = 0;
    for (const ir::Parameter& input : kernel_.parameters) {
      if (!input.buffer || !ir::is_float(kernel_[input.buffer].type) ||
          !suits(floats, kernel_[input.buffer].type) || runner_.is_given(input.name) ||
          is_only_written(input))
        continue;
      const bool is_opposed = floats.signs == Floats::Signs::FirstOpposed ? nth == 0 : nth % 2 == 1;
      const bool is_negated = floats.signs != Floats::Signs::Alike && is_opposed;
      if (floats.whole.low < floats.whole.high) {
        trial.scenario.ranges[input.name] = floats.whole;
      } else {
        trial.scenario.scalars[input.name] =
            interp::normal_text(is_negated ? -floats.mean : floats.mean, floats.deviation);
      }
      ++nth;
    }
    trial.scenario.seed = trials_.size();
    if (nth > (floats.signs == Floats::Signs::Alike ? 0 : 1)) add(std::move(trial), funds, most);
  }
}

bool TrialPlanner::is_only_written(const ir::Parameter& tensor) const {
  return std::ranges::count(analysis_.trace().outputs, tensor.buffer, &verifier::Access::buffer) >
         0;
}

/// An accumulator that is too narrow stops growing, which needs many terms of one sign.
void TrialPlanner::add_long_reductions(const Scenario& least) {
  const ir::Contract& contract = ir::contract_of(kernel_);
  std::set<ir::VariableId> lengths;
  bool is_any_long = reference_ != nullptr;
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
      const std::optional<Scenario> shape = changed(least, [&](const Input& input, Wide value) {
        return &input == &one ? std::max(length, value) : value;
      });
      if (!shape) continue;
      if (symbolic_.values_in(*shape) == symbolic_.values_in(least)) break;
      Trial trial{.scenario = *shape, .checks_rounding = true};
      for (const ir::Parameter& input : kernel_.parameters) {
        if (input.buffer && ir::is_float(kernel_[input.buffer].type) && !is_only_written(input) &&
            suits({}, kernel_[input.buffer].type))
          trial.scenario.scalars[input.name] = interp::normal_text(1, 0.25);
      }
      if (add(std::move(trial), funds, most)) break;
    }
  }
}

std::vector<Trial> TrialPlanner::plan(const Scenario& wanted) {
  const auto with = [&](const Change& change) { return changed(wanted, change).value_or(wanted); };
  const Bases bases{with([](const Input&, Wide value) { return value; }),
                    with([](const Input& input, Wide value) {
                      return input.tile > 1 ? input.tile : std::min<Wide>(value, 2);
                    }),
                    with([](const Input& input, Wide value) {
                      return input.is_dimension ? input.tile : std::min<Wide>(value, 2);
                    })};
  measure(bases.small);
  funds_for_shapes_ =
      std::clamp(kLeastShapes * cost_of(bases.least), kLeastFundsForShapes, kMostFundsForShapes);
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
    return cost_of(shape) * kFloats.size() <= kFundsForFloats;
  };
  const Scenario& middle = is_cheap(bases.small) ? bases.small : bases.least;
  add_floats(is_cheap(bases.typical) ? bases.typical : middle);
  add_long_reductions(bases.least);
  return std::move(trials_);
}

}  // namespace croq::verdict
