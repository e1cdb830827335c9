#include "verifier/scenarios.h"

#include <algorithm>
#include <set>

#include "ir/dimensions.h"
#include "ir/fragment_layout.h"

namespace croq::verifier {
namespace {

/// A typical dimension stays below this many tiles, or this size, if it can.
constexpr Wide kMaxTypicalTiles = 64;
constexpr Wide kMaxTypicalSize = 2048;
/// Enough blocks for one to pass over several others, and few enough for most orders to be tried.
constexpr Wide kCrowd = 5;
constexpr Wide kSlackOfHardShapes = 4;
constexpr size_t kMaxWishes = 32;
constexpr int kMaxRingSlots = 8;
constexpr size_t kMaxBranches = 256;
constexpr size_t kMaxBranchCases = 48;
/// Stands in for a trip count or an extent that depends on data.
constexpr Wide kGuessedCount = 8;
constexpr double kElementsPerStep = 256;
/// A larger tile also pays for getting its memory, and that of its history.
constexpr double kMaxCachedElements = 1 << 24;
constexpr double kCostOfUncachedElement = 8;
constexpr double kClockEntriesPerStep = 128;
constexpr double kStepsToStart = 40;
/// In elements that are merely drawn.
constexpr double kCostOfConstrainedElement = 8;

/// Keeps the generations of wishes apart from those of the proofs.
constexpr int kFirstWishGeneration = 1'000'000;

int64_t narrow(Wide value) { return std::clamp<Wide>(value, INT64_MIN, INT64_MAX); }

Term absolute(Term value) { return value->range.low >= 0 ? value : max(max(value, -value), 0); }

Term is_regular(const Analysis& analysis) {
  Term regular = analysis.symbolic().terms.truth(true);
  for (const Requirement& multiple : analysis.symbolic().regularity()) {
    regular = regular && analysis.domain().lower(multiple.condition);
  }
  return regular;
}

/// How large the shape is, and then how large the integer parameters are.
std::vector<Term> size_costs(const Analysis& analysis) {
  Terms& terms = analysis.symbolic().terms;
  std::vector<Term> costs(2, terms.literal(0));
  for (const Input& input : analysis.symbolic().inputs) {
    Term& cost = costs[input.is_dimension ? 0 : 1];
    cost = cost + absolute(analysis.domain().lower(input.symbol));
  }
  return costs;
}

/// A symbol that no query mentioned may have any value.
Wide value_of(Term term, Valuation values) {
  for (const Term symbol : term->symbols) {
    values.try_emplace(symbol, std::clamp<Wide>(0, symbol->range.low, symbol->range.high));
  }
  return evaluate(term, values).value_or(kGuessedCount);
}

void set_input(Scenario& scenario, const Input& input, Wide value) {
  if (input.is_dimension) {
    scenario.shape[input.symbol->name] = narrow(value);
  } else {
    scenario.scalars[input.symbol->name] = to_string(value);
  }
}

void set_data_ranges(const Analysis& analysis, Scenario& scenario) {
  const Valuation inputs = analysis.symbolic().values_in(scenario);
  for (const Requirement& requirement : analysis.requirements()) {
    if (requirement.tensor == nullptr) continue;
    const ir::Type type = analysis.symbolic().kernel[requirement.tensor->buffer].type;
    const Wide limit =
        std::min(value_of(requirement.limit, inputs), verifier::range_of(type).high + 1);
    // Where all that is negative is allowed, it is skipped, and must not crowd out the rest.
    const int64_t least = narrow(std::max<Wide>(requirement.least, std::min<Wide>(limit, 0) - 2));
    scenario.ranges[requirement.tensor->name] = {least,
                                                 std::max<int64_t>(narrow(limit), least + 1)};
  }
}

Scenario scenario_from(const Analysis& analysis, const Valuation& values) {
  Scenario scenario;
  for (const Input& input : analysis.symbolic().inputs) {
    set_input(scenario, input, value_of(analysis.domain().lower(input.symbol), values));
  }
  set_data_ranges(analysis, scenario);
  return scenario;
}

/// With the other inputs fixed, the products that kept one from getting smaller are gone.
void shrink_one_by_one(const Oracle& oracle, Term formula, Term cost, Valuation& values) {
  for (const Term symbol : cost->symbols) {
    Substitution fixed;
    Term pins = cost.terms().truth(true);
    for (const Term other : cost->symbols) {
      if (other == symbol) continue;
      fixed.bind(other, cost.terms().literal(value_of(other, values)));
      pins = pins && equal(other, fixed(other));
    }
    if (const auto smaller = oracle.cheapest(fixed(formula) && pins, {fixed(cost)}))
      values[symbol] = value_of(symbol, *smaller);
  }
}

/// The smallest shape that grants as many of the wishes as it can, the earlier ones first.
std::optional<Scenario> granting(const Analysis& analysis, std::vector<Term> wishes) {
  Terms& terms = analysis.symbolic().terms;
  if (analysis.symbolic().inputs.empty()) return Scenario();
  wishes.insert(wishes.begin(), analysis.contract_can_be_met());
  analysis.symbolic().solver.begin_task();
  Term granted = all_of(terms, wishes);
  if (!analysis.oracle().finds(granted, "shape")) {
    granted = terms.truth(true);
    for (const Term wish : wishes) {
      if (analysis.oracle().finds(granted && wish, "shape")) granted = granted && wish;
    }
  }
  analysis.symbolic().solver.begin_task();
  const std::vector<Term> costs = size_costs(analysis);
  // With a product of tile counts, as in a persistent kernel, the last steps are the costly ones.
  const bool is_hard = contains(
      granted, [](Term part) { return part.is(Kind::Product) && part.depends_only_on_shape(); });
  bool gave_up = false;
  auto values =
      analysis.oracle().cheapest(granted, costs, &gave_up, is_hard ? kSlackOfHardShapes : 0);
  if (gave_up) shrink_one_by_one(analysis.oracle(), granted, costs[0] + costs[1], *values);
  return values ? std::optional(scenario_from(analysis, *values)) : std::nullopt;
}

int ring_slots(const ir::Kernel& kernel) {
  int slots = 1;
  for (const ir::Event& event : kernel.events) slots = std::max(slots, event.slots);
  for (const ir::Future& future : kernel.futures) slots = std::max(slots, future.slots);
  return std::min(slots, kMaxRingSlots);
}

class WishList {
 public:
  explicit WishList(const Analysis& analysis) : terms_(analysis.symbolic().terms) {
    add(is_regular(analysis));
    for (const Input& input : analysis.symbolic().inputs) {
      const Term value = analysis.domain().lower(input.symbol);
      add(within(value, {1, std::max(kMaxTypicalTiles * input.tile, kMaxTypicalSize)}));
    }
    for (const LaunchTrace& launch : analysis.trace().launches) {
      add(launch.domain);
      for (const Term extent : launch.extents) add(extent >= 2);
    }
    const int laps = 2 * ring_slots(analysis.symbolic().kernel) + 1;
    for (const ThreadClass* thread_class : analysis.trace().thread_classes()) {
      for (const Sync& sync : thread_class->syncs) {
        const std::vector<Level>& loops = sync.point->loops;
        if (sync.slot.empty() || loops.empty() || loops.back().trips.empty()) continue;
        add(loops.back().trips >= laps);
      }
      for (const Point& point : thread_class->points) add_for(point);
    }
    for (const Input& input : analysis.symbolic().inputs) {
      add(analysis.domain().lower(input.symbol) >= 2);
    }
  }

  std::vector<Term> wishes;

 private:
  void add_for(const Point& point) {
    for (const Level& loop : point.loops) {
      if (!loop.trips.empty()) add(loop.trips >= 2);
    }
    const ThreadClass& thread_class = *point.thread_class;
    const Substitution last(thread_class.thread, terms_.literal(thread_class.threads.back()));
    if (point.when.mentions(thread_class.thread)) add(last(point.guard));
  }

  /// Each wish may pick its own block, thread and iterations.
  void add(Term wish) {
    const auto is_shape = [](Term symbol) { return symbol->sort == Sort::Shape; };
    if (wish->has_calls || std::none_of(wish->symbols.begin(), wish->symbols.end(), is_shape) ||
        wishes.size() == kMaxWishes || !seen_.insert(wish).second) {
      return;
    }
    Substitution own;
    for (const Term symbol : wish->symbols) {
      if (!is_shape(symbol))
        own.bind(symbol, terms_.twin(symbol, kFirstWishGeneration + wishes.size()));
    }
    wishes.push_back(own(wish));
  }

  Terms& terms_;
  std::set<Term, Older> seen_;
};

/// The input tensors that the formula reads, with the calls that do.
std::vector<std::pair<Term, InputSource>> reads_in(const Trace& trace, Term formula) {
  std::vector<std::pair<Term, InputSource>> reads;
  visit(formula, [&](Term part) {
    const auto found = trace.inputs.find(part->function);
    if (found != trace.inputs.end()) reads.emplace_back(part, found->second);
  });
  return reads;
}

int64_t extent_of(const ir::Kernel& kernel, ir::ExprId id, const Scenario& scenario) {
  return ir::extent_at(kernel, id, scenario.shape).value();
}

void add_data(const Analysis& analysis, Term read, const InputSource& source,
              const Valuation& values, Scenario& scenario) {
  DataPoint point{.parameter = source.parameter->name, .value = narrow(value_of(read, values))};
  if (!source.indexed) {
    if (point.value < INT64_MAX) scenario.ranges[point.parameter] = {point.value, point.value + 1};
    return;
  }
  const ir::Kernel& kernel = analysis.symbolic().kernel;
  const std::vector<ir::ExprId>& shape = kernel[source.parameter->buffer].shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t size = extent_of(kernel, shape[axis], scenario);
    point.index.push_back(narrow(value_of(read[axis], values)));
    if (point.index.back() < 0 || point.index.back() >= size) return;
  }
  if (std::find(scenario.data.begin(), scenario.data.end(), point) == scenario.data.end()) {
    scenario.data.push_back(std::move(point));
  }
}

/// Puts the scenario's numbers in place of the shape.
Substitution shape_of(const Analysis& analysis, const Scenario& scenario) {
  Substitution values;
  for (const auto& [symbol, value] :
       analysis.domain().lower(analysis.symbolic().values_in(scenario)))
    values.bind(symbol, symbol.terms().literal(value));
  return values;
}

bool may_meet_contract(const Analysis& analysis, const Scenario& scenario) {
  Term question = analysis.contract_can_be_met();
  if (question.is_true()) return true;
  for (const auto& [symbol, value] : analysis.symbolic().values_in(scenario))
    question = question && equal(analysis.domain().lower(symbol), value);
  analysis.symbolic().solver.begin_task();
  return !analysis.oracle().refutes(question, "shape");
}

/// The largest of its values in the first, the second and the last block and iteration.
double count_of(Term count, const Valuation& values) {
  Wide most = std::max<Wide>(value_of(count, values), 0);
  for (const Wide nth : {Wide{1}, kUnbounded}) {
    Valuation there = values;
    for (const Term symbol : count->symbols) {
      if (symbol->limit.empty()) continue;
      there.try_emplace(symbol, std::clamp<Wide>(value_of(symbol->limit, there) - 1, 0, nth));
    }
    most = std::max(most, std::min(value_of(count, there), count->range.high));
  }
  return static_cast<double>(most);
}

/// Whether a condition on the block, which the values must give, fails in the first iteration and
/// in the last.
bool is_idle(const Point& point, const Valuation& values) {
  return std::ranges::any_of(conjuncts_of(point.when), [&](Term condition) {
    const auto is_given = [&](Term symbol) {
      return symbol->sort == Sort::Block && values.contains(symbol);
    };
    if (condition->has_calls || std::ranges::none_of(condition->symbols, is_given)) return false;
    Valuation first = values;
    Valuation last = values;
    for (const Level& loop : point.loops) {
      if (loop.trips.empty()) continue;
      last.try_emplace(loop.iteration, std::max<Wide>(value_of(loop.trips, last) - 1, 0));
      first.try_emplace(loop.iteration, 0);
    }
    return evaluate(condition, first) == 0 && evaluate(condition, last) == 0;
  });
}

void add_steps(const ir::Kernel& kernel, const ThreadClass& thread_class, const Valuation& values,
               double blocks, Workload& work) {
  TermMap<double> known;
  const auto count = [&](Term term) {
    const auto [entry, is_new] = known.try_emplace(term);
    if (is_new) entry->second = count_of(term, values);
    return entry->second;
  };
  const auto executions = [&](const Point& point) {
    if (is_idle(point, values)) return 0.0;
    double product = 1;
    // The threads of a fragment's owner share its elements.
    for (const Level& loop : point.loops) {
      if (const auto* apply = std::get_if<ir::Apply>(&kernel[loop.stmt].op))
        product = 1.0 / ir::unit_size(apply->owner, ir::kWarpSize);
    }
    for (const Level& loop : point.loops) {
      // A loop that is left on a condition has no useful bound.
      const bool endless = !loop.trips.empty() && loop.trips->range.low > INT32_MAX;
      if (!loop.trips.empty()) product *= endless ? kGuessedCount : count(loop.trips);
    }
    return product;
  };
  const double warps = static_cast<double>(thread_class.threads.size() - 1) / ir::kWarpSize + 1;
  double steps = kStepsToStart;
  for (const Point& point : thread_class.points) steps += executions(point) * warps;
  work.statements += blocks * steps;
  if (thread_class.launch != nullptr && thread_class.launch->op->cooperative) {
    // Each of these copies a clock, which has an entry for every thread of the grid.
    const double clock = work.resident_threads / kClockEntriesPerStep;
    for (const Meeting& meeting : thread_class.meetings)
      steps += meeting.is_barrier ? executions(*meeting.point) * clock : 0;
    for (const Fence& fence : thread_class.fences) steps += executions(*fence.point) * clock;
  }
  for (const Access& access : thread_class.accesses) {
    double elements = 1;
    for (const Term element : access.elements) elements *= count(element->limit);
    const double cost = elements > kMaxCachedElements ? kCostOfUncachedElement : 1;
    steps += executions(*access.point) * elements * cost / kElementsPerStep;
  }
  work.steps += blocks * steps;
}

/// A grid of a fixed size is often persistent, and its later blocks have no work at a small shape.
/// Its blocks are counted in runs that double in length, each like its first.
void add_launch(const ir::Kernel& kernel, const LaunchTrace& launch, Valuation values,
                double blocks, Workload& work) {
  const bool is_fixed = launch.extents.size() == 1 && launch.extents[0].is_literal();
  const double together = launch.rank.empty() ? 1 : launch.op->cluster_size;
  for (double first = 0; first < blocks;) {
    const double end = is_fixed ? std::min(std::max(2 * first, together), blocks) : blocks;
    if (is_fixed) values[launch.blocks.back()] = static_cast<Wide>(first / together);
    if (is_fixed && !launch.rank.empty()) values[launch.rank] = 0;
    for (const auto& thread_class : launch.thread_classes)
      add_steps(kernel, *thread_class, values, end - first, work);
    first = end;
  }
}

}  // namespace

std::optional<Scenario> scenario_at(const Analysis& analysis, const Valuation& target) {
  const SymbolicKernel& symbolic = analysis.symbolic();
  Scenario scenario;
  for (const Input& input : symbolic.inputs) set_input(scenario, input, target.at(input.symbol));
  set_data_ranges(analysis, scenario);
  const auto holds = [&](const Requirement& one) { return symbolic.satisfies(scenario, one); };
  const bool is_allowed = symbolic.allows(scenario) &&
                          std::ranges::all_of(analysis.requirements(), holds) &&
                          may_meet_contract(analysis, scenario);
  return is_allowed ? std::optional(scenario) : std::nullopt;
}

std::optional<Scenario> scenario_near(const Analysis& analysis, const Valuation& target) {
  if (std::optional<Scenario> exact = scenario_at(analysis, target)) return exact;
  std::vector<Term> wishes;
  for (const Input& input : analysis.symbolic().inputs)
    wishes.push_back(analysis.domain().lower(input.symbol) >= target.at(input.symbol));
  return granting(analysis, wishes);
}

std::optional<Scenario> typical_scenario(const Analysis& analysis) {
  return granting(analysis, WishList(analysis).wishes);
}

std::optional<Scenario> crowded_scenario(const Analysis& analysis) {
  std::vector<Term> wishes{is_regular(analysis)};
  for (Wide blocks = 3; blocks <= kCrowd; ++blocks) {
    for (const LaunchTrace& launch : analysis.trace().launches) {
      for (const Term extent : launch.extents) {
        if (extent.depends_only_on_shape() && (blocks == 3 || launch.extents.size() == 1))
          wishes.push_back(extent >= blocks);
      }
    }
  }
  const std::vector<Term> usual = WishList(analysis).wishes;
  wishes.insert(wishes.end(), usual.begin(), usual.end());
  return granting(analysis, wishes);
}

std::vector<Scenario> scenarios_around(const Analysis& analysis, const Scenario& typical) {
  const SymbolicKernel& symbolic = analysis.symbolic();
  const Valuation base = symbolic.values_in(typical);
  std::vector<Scenario> found{typical};
  const auto add = [&](const std::function<Wide(const Input&, Wide)>& change) {
    Valuation target;
    for (const Input& input : symbolic.inputs) {
      const Range range = input.symbol->range;
      target[input.symbol] =
          std::clamp(change(input, base.at(input.symbol)), range.low, range.high);
    }
    const std::optional<Scenario> scenario = scenario_near(analysis, target);
    if (scenario && std::find(found.begin(), found.end(), *scenario) == found.end()) {
      found.push_back(*scenario);
    }
  };
  const auto add_each = [&](const std::function<Wide(const Input&, Wide)>& change) {
    for (const Input& one : symbolic.inputs) {
      add([&](const Input& input, Wide value) {
        return &input == &one ? change(input, value) : value;
      });
    }
  };
  add([](const Input& input, Wide) { return input.tile; });
  add([](const Input&, Wide value) { return value + 1; });
  add_each([](const Input& input, Wide value) { return value + input.tile; });
  add([](const Input&, Wide) { return 0; });
  add([](const Input&, Wide value) { return value - 1; });
  for (Wide tiles = 1; tiles <= ring_slots(symbolic.kernel) + 2; ++tiles) {
    add_each([&](const Input& input, Wide) { return input.tile * tiles; });
  }
  add_each([](const Input&, Wide value) { return value + 1; });
  add([](const Input&, Wide value) { return value * 2 + 1; });
  found.erase(found.begin());
  return found;
}

std::optional<Scenario> scenario_past(const Analysis& analysis, const Scenario& scenario,
                                      const Input& input, Wide least) {
  Valuation target = analysis.symbolic().values_in(scenario);
  if (least > analysis.domain().lower(input.symbol)->range.high) return std::nullopt;
  target[input.symbol] = least;
  return scenario_near(analysis, target);
}

std::optional<Witness> witness_for(const Analysis& analysis, const UnprovedObligation& unproved,
                                   Shapes shapes) {
  if (unproved.answer == Answer::Undecided) return std::nullopt;
  Terms& terms = analysis.symbolic().terms;
  const Obligation& obligation = unproved.obligation;
  analysis.symbolic().solver.begin_task();
  const auto reads = reads_in(analysis.trace(), obligation.violation);
  std::vector<Term> costs = size_costs(analysis);
  if (!reads.empty()) {
    // A table can put a fault in a loop's first iteration as well as in its thousandth.
    costs.push_back(terms.literal(0));
    for (const Term symbol : obligation.violation->symbols) {
      if (symbol->sort == Sort::Iteration && !symbol->limit.empty() && symbol->limit->has_calls)
        costs.back() = costs.back() + symbol;
    }
  }
  costs.push_back(terms.literal(0));
  for (const auto& [read, source] : reads) costs.back() = costs.back() + absolute(read);
  const Term fails = obligation.violation && analysis.contract_can_be_met();
  auto values = analysis.oracle().cheapest(
      shapes == Shapes::Regular ? fails && is_regular(analysis) : fails, costs);
  if (!values && shapes == Shapes::Any && !analysis.oracle().refutes(fails, "case"))
    values = analysis.oracle().cheapest(obligation.violation, costs);
  if (!values) return std::nullopt;

  Scenario scenario = scenario_from(analysis, *values);
  for (const auto& [read, source] : reads) add_data(analysis, read, source, *values, scenario);
  for (const std::vector<Term>& block : obligation.blocks) {
    std::vector<int64_t> index;
    index.reserve(block.size());
    for (const Term axis : block) index.push_back(narrow(value_of(axis, *values)));
    if (index.empty()) index = {0};
    if (scenario.blocks.empty() || scenario.blocks[0] != index) scenario.blocks.push_back(index);
  }
  return Witness{std::move(scenario), obligation.read != nullptr
                                          ? narrow(value_of(obligation.read->place.flat, *values))
                                          : 0};
}

std::vector<Scenario> scenarios_for_branches(const Analysis& analysis, const Scenario& typical) {
  const Substitution at_typical = shape_of(analysis, typical);
  Term no_smaller = analysis.symbolic().terms.truth(true);
  for (const auto& [symbol, value] : analysis.symbolic().values_in(typical))
    no_smaller = no_smaller && analysis.domain().lower(symbol) >= value;
  std::vector<Scenario> found;
  std::set<Term, Older> seen;
  for (const ThreadClass* thread_class : analysis.trace().thread_classes()) {
    for (const Term taken : thread_class->branches) {
      if (seen.size() == kMaxBranches || found.size() == kMaxBranchCases) return found;
      if (!seen.insert(taken).second) continue;
      analysis.symbolic().solver.begin_task();
      if (reads_in(analysis.trace(), taken).empty() &&
          !analysis.oracle().refutes(at_typical(taken), "range")) {
        continue;
      }
      UnprovedObligation aim{.answer = Answer::Possible};
      if (thread_class->launch != nullptr) aim.obligation.blocks = {thread_class->launch->indices};
      // A fault may need a second block or iteration, so the typical sizes are kept if they can be.
      for (const Term wish : {taken && no_smaller, taken}) {
        aim.obligation.violation = wish;
        const std::optional<Witness> witness = witness_for(analysis, aim, Shapes::Any);
        if (!witness) continue;
        if (std::ranges::count(found, witness->scenario) == 0) found.push_back(witness->scenario);
        break;
      }
    }
  }
  return found;
}

Answer is_written_earlier(const Analysis& analysis, const Access& read, const Witness& witness) {
  const Substitution values = shape_of(analysis, witness.scenario);
  const LaunchTrace* own = read.point->thread_class->launch;
  const Point& reader = own != nullptr ? *own->point : *read.point;
  Answer answer = Answer::Impossible;
  analysis.symbolic().solver.begin_task();
  for (const LaunchTrace& launch : analysis.trace().launches) {
    const bool is_before = launch.point->order < reader.order;
    if (!is_before && (reader.loops.empty() || launch.point->loops.empty())) continue;
    for (const auto& thread_class : launch.thread_classes) {
      for (const Access& write : thread_class->accesses) {
        if (write.buffer != read.buffer || write.mode != Access::Mode::Write) continue;
        const Term hits = values(write.guard && equal(write.place.flat, witness.element));
        const Answer found = analysis.oracle().solve(hits, "writer").answer;
        if (found == Answer::Possible && !hits->has_calls && reader.loops.empty()) return found;
        if (found != Answer::Impossible) answer = Answer::Undecided;
      }
    }
  }
  return answer;
}

std::vector<Scenario> scenarios_below(const SymbolicKernel& symbolic, const Scenario& scenario,
                                      size_t input) {
  const Input& which = symbolic.inputs[input];
  if (!which.is_dimension) return {};
  const Wide value = scenario.shape.at(which.symbol->name);
  const Wide offset = value % which.tile;
  std::set<Wide> smaller{value / which.tile / 2 * which.tile + offset, value - which.tile};
  for (Wide tiles = 0; tiles <= 4; ++tiles)
    smaller.insert(tiles * which.tile + (offset > 0 ? 1 : 0));
  std::vector<Scenario> found;
  for (const Wide candidate : smaller) {
    Scenario changed = scenario;
    set_input(changed, which, candidate);
    if (candidate >= 1 && candidate < value && symbolic.allows(changed)) found.push_back(changed);
  }
  return found;
}

std::set<const ir::Parameter*> loop_counts(const Analysis& analysis) {
  std::set<Term, Older> trips;
  for (const ThreadClass* thread_class : analysis.trace().thread_classes()) {
    for (const Point& point : thread_class->points) {
      for (const Level& loop : point.loops) {
        if (!loop.trips.empty() && loop.trips->has_calls) trips.insert(loop.trips);
      }
    }
  }
  std::set<const ir::Parameter*> inputs;
  for (const Term count : trips) {
    for (const auto& [read, source] : reads_in(analysis.trace(), count))
      inputs.insert(source.parameter);
  }
  return inputs;
}

Workload workload_of(const Analysis& analysis, const Scenario& scenario) {
  const Valuation values = analysis.domain().lower(analysis.symbolic().values_in(scenario));
  const ir::Kernel& kernel = analysis.symbolic().kernel;
  Workload work;
  add_steps(kernel, analysis.trace().host, values, 1, work);
  for (const ir::Parameter& input : kernel.parameters) {
    if (input.kind != ir::ParameterKind::Tensor ||
        analysis.symbolic().flow.of(input.buffer) == Reach::Nothing)
      continue;
    double elements = 1;
    for (const ir::ExprId extent : kernel[input.buffer].shape)
      elements *= static_cast<double>(extent_of(kernel, extent, scenario));
    if (ir::is_constrained(kernel, input)) elements *= kCostOfConstrainedElement;
    work.data = std::max(work.data, elements);
  }
  std::set<std::vector<int64_t>> samples;
  for (const LaunchTrace& launch : analysis.trace().launches) {
    double blocks = 1;
    std::vector<int64_t> last;
    for (const Term extent : launch.extents) {
      blocks *= count_of(extent, values);
      last.push_back(std::max<int64_t>(narrow(value_of(extent, values)) - 1, 0));
    }
    if (launch.op->cooperative) work.resident_threads = blocks * count_of(launch.threads, values);
    work.is_indivisible |= launch.op->cooperative || launch.flag_use.prepares_flags;
    work.orders_blocks |= launch.flag_use.orders_blocks;
    add_launch(kernel, launch, values, blocks, work);
    work.blocks = std::max(work.blocks, blocks);
    if (last.empty()) last = {0};
    samples.insert(last);
    samples.emplace(last.size(), 0);
    for (size_t axis = 0; axis < last.size(); ++axis) {
      std::vector<int64_t> neighbour(last.size(), 0);
      neighbour[axis] = std::min<int64_t>(last[axis], 1);
      samples.insert(neighbour);
    }
  }
  work.samples.assign(samples.begin(), samples.end());
  return work;
}

}  // namespace croq::verifier
