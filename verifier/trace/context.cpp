#include <algorithm>

#include "ir/target.h"
#include "verifier/trace/slots.h"
#include "verifier/trace/tracer.h"

namespace croq::verifier {
namespace {

/// A thread class is split by a value only if that has this few cases, as a warpgroup's number has.
constexpr size_t kMaxSplitValues = 8;

}  // namespace

Range range_of(ir::Type type) {
  if (type == ir::Type::U64) return {0, (Wide{1} << 64) - 1};
  return {ir::lowest(type), ir::highest(type)};
}

Access& ThreadClass::add_access(Access access) {
  Access& added = accesses.emplace_back(std::move(access));
  accesses_by_statement[added.point->stmt].push_back(&added);
  return added;
}

std::span<const Access* const> ThreadClass::accesses_of(ir::StmtId stmt) const {
  const auto found = accesses_by_statement.find(stmt);
  if (found == accesses_by_statement.end()) return {};
  return found->second;
}

std::vector<int> threads_at(const Point& point) {
  const ThreadClass& thread_class = *point.thread_class;
  std::vector<int> threads = thread_class.threads;
  for (const Term condition : conjuncts_of(point.when)) {
    if (condition->has_calls || condition->symbols != std::vector{thread_class.thread}) continue;
    std::erase_if(threads, [&](int thread) {
      return evaluate(condition, {{thread_class.thread, thread}}) == 0;
    });
  }
  return threads;
}

std::vector<const ThreadClass*> Trace::thread_classes() const {
  std::vector<const ThreadClass*> all{&host};
  for (const LaunchTrace& launch : launches) {
    for (const auto& thread_class : launch.thread_classes) all.push_back(thread_class.get());
  }
  return all;
}

std::unique_ptr<Trace> make_trace(const ir::Kernel& kernel, const Flow& flow, Terms& terms,
                                  const Oracle& oracle, const Setting& setting) {
  auto trace = std::make_unique<Trace>();
  Tracer(kernel, flow, terms, oracle, setting, *trace).run();
  return trace;
}

Tracer::Tracer(const ir::Kernel& kernel, const Flow& flow, Terms& terms, const Oracle& oracle,
               const Setting& setting, Trace& trace)
    : kernel_(kernel),
      flow_(flow),
      terms_(terms),
      oracle_(oracle),
      setting_(setting),
      trace_(trace),
      flag_uses_(ir::flag_uses(kernel)) {}

void Tracer::run() {
  const Term always = terms_.truth(true);
  trace_.member = terms_.symbol("member", Sort::Other, {0, ir::kMaxBlockThreads - 1});
  trace_.host.threads = {0};
  trace_.host.thread = terms_.symbol("host", Sort::Thread, {0, 0});
  trace_.host.domain = always;
  at_ = {.thread_class = &trace_.host,
         .thread = terms_.literal(0),
         .domain = always,
         .path = always,
         .owned = always,
         .owns_column = always,
         .role = always};
  state_ = {Bindings(kernel_.variables.size(), {exact({}), always}), always, always};
  trace_.contract = setting_.contract;
  for (const ir::Parameter& parameter : kernel_.parameters) {
    const auto known = setting_.contract.inputs.find(parameter.buffer);
    if (known == setting_.contract.inputs.end()) continue;
    trace_.inputs[known->second.contents] = {&parameter};
    if (!setting_.data_ranges.contains(parameter.buffer))
      contents_[parameter.buffer] = known->second.contents;
  }
  for (const auto& [place, contents] : setting_.contents) {
    contents_[kernel_.parameters[place].buffer] = contents;
    trace_.inputs[contents] = {&kernel_.parameters[place]};
  }
  for (const auto& [variable, value] : setting_.values) assign(variable, exact(value));
  for (const ir::Parameter& parameter : kernel_.parameters) {
    if (parameter.variable) binding(parameter.variable).unset = !always;
    if (parameter.kind == ir::ParameterKind::Tensor) trace(ir::Allocate{parameter.buffer});
  }
  if (follows_values()) describe_parameters();
  trace(kernel_.body);
  if (may_overlap_) distrust_flags();
  for (const LaunchTrace& launch : trace_.launches)
    describe_slots(kernel_, trace_.contract, launch, oracle_);
  if (!setting_.host_only) list_outputs();
  if (follows_values()) list_exits();
}

Term Tracer::when() const {
  return all_of(terms_, {at_.path, at_.owned, state_.running, state_.alive});
}

Term Tracer::guard() const { return at_.domain && when(); }

Term Tracer::guard_if_alive() const {
  return all_of(terms_, {at_.domain, at_.path, at_.owned, state_.running});
}

void Tracer::throw_if_cancelled() const {
  // Nothing can be reported without the host's asserts, and they take little time.
  if (!setting_.host_only) oracle_.throw_if_cancelled();
}

const Point& Tracer::add_point(Location location) {
  throw_if_cancelled();
  if (at_.thread_class->points.size() >= kMaxPoints) throw TooComplex();
  return at_.thread_class->points.emplace_back(Point{.thread_class = at_.thread_class,
                                                     .stmt = stmt_,
                                                     .location = location,
                                                     .order = ++order_,
                                                     .loops = at_.loops,
                                                     .when = when(),
                                                     .guard = guard(),
                                                     .guard_if_alive = guard_if_alive()});
}

void Tracer::require(Claim claim, Location location, Term goal, std::string what,
                     const Code* code) {
  if (at_.probing || goal.is_true()) return;
  Obligation obligation{.claim = claim,
                        .location = location.line != 0 || !stmt_ ? location : here(),
                        .what = std::move(what),
                        .violation = guard() && !goal,
                        .goal = goal,
                        .code = code};
  if (at_.thread_class->launch != nullptr) obligation.blocks = {at_.thread_class->launch->indices};
  at_.thread_class->obligations.push_back(std::move(obligation));
}

void Tracer::note_branches(Term condition) {
  const bool is_fixed =
      !condition->has_calls && std::ranges::all_of(condition->symbols, [](Term symbol) {
        return symbol->sort == Sort::Thread;
      });
  if (at_.probing || is_fixed) return;
  at_.thread_class->branches.insert(at_.thread_class->branches.end(),
                                    {guard() && condition, guard() && !condition});
}

void Tracer::add_gap(Property property, std::string what) {
  if (!at_.probing) at_.thread_class->gaps.push_back({property, here(), std::move(what)});
}

std::vector<Term> Tracer::context() const {
  std::vector<Term> arguments;
  if (at_.thread_class->launch != nullptr) {
    arguments = at_.thread_class->launch->blocks;
    arguments.push_back(at_.thread_class->threads.size() == 1 ? at_.thread
                                                              : at_.thread_class->thread);
  }
  for (const Level& level : at_.loops) arguments.push_back(level.iteration);
  return arguments;
}

Term Tracer::unknown(Range range, Unknown kind, uint32_t source) {
  const Function*& function = unknowns_[{stmt_.index(), source, kind}];
  std::vector<Term> arguments = context();
  if (function == nullptr || function->range != range ||
      function->parameters.size() != arguments.size()) {
    Function& made = terms_.function("unknown", range);
    made.parameters.resize(arguments.size());
    function = &made;
  }
  return terms_.call(*function, std::move(arguments));
}

bool Tracer::possible(Term formula) const {
  return !formula.is_false() && !oracle_.refutes(guard() && formula, "range");
}

Term Tracer::settle(Term term, bool may_split) {
  const ThreadClass& thread_class = *at_.thread_class;
  size_t most_cases = has_signals_ ? kMaxSplitValues : 2;
  if (!may_split) most_cases = 1;
  return rewrite(term, [&](Term part) {
    if (!part.mentions(thread_class.thread)) return part;
    if (part->symbols.size() > 1 || part->has_calls) return Term();
    std::map<Wide, std::vector<int>> cases;
    for (const int thread : thread_class.threads) {
      const auto value = verifier::evaluate(part, {{thread_class.thread, thread}});
      if (!value) return part;
      cases[*value].push_back(thread);
      if (cases.size() > most_cases) return part;
    }
    if (cases.size() > 1) {
      if (classes_left_ == 0) return part;
      throw ClassSplit{cases.begin()->second};
    }
    const Wide only = cases.begin()->first;
    return part.is_formula() ? terms_.truth(only != 0) : terms_.literal(only);
  });
}

void Tracer::merge(Term condition, const Bindings& if_true, Bindings& if_false) const {
  for (size_t nth = 0; nth < if_true.size(); ++nth) {
    const Binding& taken = if_true[nth];
    Binding& merged = if_false[nth];
    merged.datum = either(ir::VariableId(nth), condition, taken, merged);
    if (taken.value.term == merged.value.term && taken.unset == merged.unset &&
        taken.value.overflowed == merged.value.overflowed) {
      continue;
    }
    // An unset side has no value, and reading it there is reported apart.
    if (merged.unset.is_true() && merged.value.term.empty()) {
      merged.value = taken.value;
    } else if (!taken.unset.is_true() || !taken.value.term.empty()) {
      const bool known = !taken.value.term.empty() && !merged.value.term.empty();
      merged.value = {known ? choose(condition, taken.value.term, merged.value.term) : Term(),
                      choose(condition, taken.value.overflowed, merged.value.overflowed)};
    }
    merged.unset = choose(condition, taken.unset, merged.unset);
  }
}

void Tracer::under(Term condition, const std::function<void()>& action) {
  if (condition.is_false()) return;
  const Term outer = at_.path;
  at_.path = outer && condition;
  action();
  at_.path = outer;
}

Binding Tracer::garbage(ir::VariableId variable, Term unset) {
  const bool tracked = flow_.of(variable) != Reach::Nothing;
  return {{Term(), terms_.truth(tracked && !ir::is_float(kernel_[variable].type))}, unset};
}

}  // namespace croq::verifier
