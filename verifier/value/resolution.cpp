#include "verifier/value/resolution.h"

#include <algorithm>

#include "verifier/logic/ladders.h"
#include "verifier/logic/quotients.h"
#include "verifier/proof/proofs.h"
#include "verifier/proof/sites.h"

namespace croq::verifier {
namespace {

constexpr size_t kMaxSources = 64;

}  // namespace

Resolution::Resolution(Sources& sources, const Access& read)
    : all_(sources),
      schedule_(sources.schedule_),
      data_(sources.data_),
      terms_(read.guard.terms()),
      read_(read),
      reader_{&read, {read.point}},
      writers_(sources.kernel_, schedule_, read) {}

const Datum* Resolution::unknown() const {
  const ir::Buffer& buffer = all_.kernel_[read_.buffer];
  return data_.unknown(buffer.type, read_.point->location,
                       "which write of `" + buffer.name + "` is read here");
}

Term Resolution::touches(const Execution& execution) const {
  const Term same = same_element(*execution.access, execution.at, read_, reader_.at);
  return same.is_false() ? same : rejoined(same && execution.happens());
}

bool Resolution::is_impossible(Term formula) const {
  all_.oracle_.throw_if_cancelled();
  const Term open = assuming(read_.guard, formula);
  return open.is_false() ||
         (!open.is_true() &&
          all_.oracle_.solve(read_.guard && open, "source", Effort::Refute).answer ==
              Answer::Impossible);
}

const Datum* Resolution::run() {
  for (const Write& write : all_.writes_of(read_.buffer)) {
    if (!writers_.can_supply(*write.access)) continue;
    const Execution any = writers_.any_execution(*write.access);
    const bool is_later = schedule_.follows_text(*write.access, read_) &&
                          schedule_.in_text_order(any, reader_).is_false();
    if (!is_later && !touches(any).is_false())
      (write.step ? accumulations_ : stores_).push_back(&write);
  }
  // The nearest come first, and the read's own thread class before others that share a statement.
  std::ranges::reverse(stores_);
  std::ranges::stable_partition(stores_, [&](const Write* write) {
    return write->access->point->thread_class == read_.point->thread_class;
  });
  for (const bool is_thorough : {false, true}) {
    if (const Datum* value = attempt(is_thorough)) return value;
  }
  if (!open_.empty() && all_.oracle_.finds(open_, name_of(Claim::Value)))
    all_.suspects.push_back(open_);
  return unknown();
}

const Datum* Resolution::attempt(bool is_thorough) {
  std::vector<Source> sources;
  for (const Write* write : stores_) add_sources(*write, is_thorough, sources);
  if (sources.size() > kMaxSources) return nullptr;
  pick_the_last(sources);
  Term rest = terms_.truth(true);
  for (const Source& source : sources) rest = rest && !source.when;
  const Datum* passed = at_entry(all_.kernel_, all_.trace_, data_, read_);
  const bool is_covered = is_impossible(rest);
  if (!is_covered && passed != nullptr) sources.push_back({.when = rest});

  for (const Source& source : sources) {
    if (source.write != nullptr && !comes_first(source, source.when, /*is_quick=*/false))
      return nullptr;
  }
  for (const Write* write : stores_) {
    if (!hides_the_rest(sources, *write)) return nullptr;
  }
  // What no source covers was not guessed or, if it is dropped later, never written.
  const Datum* value = is_covered || passed != nullptr ? nullptr : unknown();
  if (value != nullptr && !is_thorough) return nullptr;
  for (size_t nth = sources.size(); nth-- > 0;) {
    const Source& source = sources[nth];
    const Datum* own = passed;
    if (source.write != nullptr) {
      all_.explain(source.execution);
      own = data_.at(source.write->value, source.execution.at.names);
    }
    own = with_steps(source, own);
    if (own == nullptr) return nullptr;
    value = value == nullptr ? own : data_.select(assuming(read_.guard, source.when), own, value);
  }
  return value != nullptr ? value : unknown();
}

void Resolution::add_sources(const Write& write, bool is_thorough, std::vector<Source>& sources) {
  const Access& access = *write.access;
  const bool is_shared_statement = std::ranges::any_of(sources, [&](const Source& other) {
    const Point& point = *other.execution.at.point;
    return access.participants.scope >= ir::Scope::Block && point.stmt == access.point->stmt &&
           point.thread_class != access.point->thread_class;
  });
  if (is_shared_statement && !is_thorough) return;
  if (!is_thorough && all_.kernel_[read_.buffer].storage == ir::Storage::Global &&
      has_ladders(access.guard)) {
    Execution first = writers_.at_start(access);
    if (is_impossible(!touches(first)) && add_source(write, std::move(first), sources)) return;
  }
  if (add_source(write, writers_.in_step(access), sources) && !is_thorough) return;
  for (Execution& guess : writers_.further(access)) {
    if (add_source(write, std::move(guess), sources) && !is_thorough) return;
  }
  // It has the right slot of a ring, but in no fixed lap.
  if (is_thorough || !uses_ring(access)) add_source(write, writers_.solved(access), sources);
}

bool Resolution::add_source(const Write& write, Execution guess, std::vector<Source>& sources) {
  const auto is_same = [&](const Source& other) {
    return other.write == &write && other.execution.at.names.values() == guess.at.names.values();
  };
  if (std::ranges::any_of(sources, is_same)) return false;
  const Term stores = touches(guess);
  Source source{&write, std::move(guess)};
  const Term in_text_order = stores && schedule_.in_text_order(source.execution, reader_);
  const bool is_in_step = schedule_.follows_text(*write.access, read_) ||
                          write.access->point->thread_class == read_.point->thread_class;
  if (is_impossible(is_in_step ? in_text_order : stores)) return false;
  // The text says nothing of two roles, so the order itself must pick among their guesses.
  if (!is_in_step && comes_first(source, stores, /*is_quick=*/true)) {
    source.when = stores;
  } else if (is_in_step || (in_text_order != stores && !is_impossible(in_text_order) &&
                            comes_first(source, in_text_order, /*is_quick=*/true))) {
    source.when = in_text_order;
  } else {
    return false;
  }
  const bool is_always = is_impossible(!source.when);
  if (is_always) source.when = terms_.truth(true);
  sources.push_back(std::move(source));
  return is_always;
}

/// Leaves their conditions exclusive.
void Resolution::pick_the_last(std::vector<Source>& sources) const {
  std::vector<Source> picked;
  for (size_t nth = 0; nth < sources.size(); ++nth) {
    Source source = sources[nth];
    for (size_t other = 0; other < sources.size() && !source.when.is_false(); ++other) {
      if (other == nth) continue;
      // Of two at one place in the text, the first in the list counts.
      const Execution& rival = sources[other].execution;
      const Term is_later = other < nth ? !schedule_.in_text_order(rival, source.execution)
                                        : schedule_.in_text_order(source.execution, rival);
      source.when = source.when && !(sources[other].when && is_later);
    }
    if (source.when == sources[nth].when || !is_impossible(source.when))
      picked.push_back(std::move(source));
  }
  sources = std::move(picked);
}

bool Resolution::comes_first(const Source& source, Term when, bool is_quick) {
  const Access& write = *source.write->access;
  const auto violation = [&](Schedule::Query& query, const Execution& reader) {
    return when && !query.all_precede(source.execution, reader);
  };
  return schedule_.follows_text(write, read_) || refutes(violation, source.execution, is_quick);
}

// One query for each thread class that may read the element is much quicker than one for all.
bool Resolution::refutes(const Violation& violation, const Execution& write, bool is_quick) {
  const Access& access = *write.access;
  const Order* order = schedule_.follows_text(access, read_) ? nullptr : schedule_.order_of(read_);
  const Term always = terms_.truth(true);
  for (const auto& sharer :
       order != nullptr ? schedule_.sharers_of(reader_) : std::vector{std::pair(always, reader_)}) {
    const Term slots = order != nullptr ? order->in_slots_of(sharer.second.at, write.at) : always;
    const auto whole = [&](Schedule::Query& query) {
      return violation(query, sharer.second) && read_.guard && sharer.first && slots;
    };
    if (is_quick) {
      if (!schedule_.refutes_quickly(all_.oracle_, access, whole)) return false;
      continue;
    }
    Term open = schedule_.attempt(all_.oracle_, access, whole);
    while (!open.empty() && all_.grant_wants())
      open = schedule_.attempt(all_.oracle_, access, whole);
    if (open.empty()) continue;
    open_ = open;
    return false;
  }
  return true;
}

bool Resolution::hides_the_rest(const std::vector<Source>& sources, const Write& write) {
  const Execution other = writers_.any_execution(*write.access);
  const auto violation = [&](Schedule::Query& query, const Execution& reader) {
    std::vector<Term> ways;
    for (const Source& source : sources) {
      const Term is_hidden = source.write == nullptr
                                 ? terms_.truth(false)
                                 : all_.are_one_write(source.execution, other) ||
                                       query.precedes_all(other, source.execution);
      ways.push_back(source.when && !is_hidden);
    }
    const Term is_between = any_of(terms_, ways) && touches(other);
    return is_between.is_false() ? is_between : is_between && !query.precedes(reader, other);
  };
  return refutes(violation, other);
}

const Datum* Resolution::with_steps(const Source& source, const Datum* first) {
  const Datum like{.type = all_.kernel_[read_.buffer].type, .location = read_.point->location};
  std::optional<ir::Op> op;
  for (const Write* write : accumulations_) {
    bool none = false;
    const Datum* steps = steps_of(*write, source, /*solves=*/true, none);
    if (steps == nullptr) steps = steps_of(*write, source, /*solves=*/false, none);
    if (steps == nullptr || (!none && op && op != write->step->op)) return nullptr;
    if (none) continue;
    op = write->step->op;
    first = data_.operation(*op, like, {first, steps});
  }
  return first;
}

const Datum* Resolution::steps_of(const Write& write, const Source& source, bool solves,
                                  bool& none) {
  const Access& access = *write.access;
  // Between two executions in one iteration, there is no other iteration.
  size_t loops = 0;
  if (source.write != nullptr && solves) {
    const Point& start = *source.execution.at.point;
    while (loops < common_loops(start, *read_.point) &&
           source.execution.at(start.loops[loops].iteration) == read_.point->loops[loops].iteration)
      ++loops;
  }
  const auto is_between = [&](const Execution& step) {
    const Term is_before = schedule_.in_text_order(step, reader_);
    return source.write == nullptr ? is_before
                                   : is_before && schedule_.in_text_order(source.execution, step);
  };
  std::vector<std::pair<Term, Term>> free;
  const Execution every = writers_.every_execution(access, loops, solves, free);
  const Execution any = writers_.any_execution(access);
  Substitution as_any;
  for (const auto& [symbol, counter] : free)
    as_any.bind(counter, any.at(symbol) - symbol->range.low);
  const std::vector<Term> symbols = symbols_of(access);
  const Term is_listed =
      pairwise_equal(terms_, as_any(every.at.names(symbols)), any.at.names(symbols));
  const auto violation = [&](Schedule::Query& query, const Execution& reader) {
    Term is_inside = is_listed && query.precedes(any, reader);
    Term is_outside = query.precedes(reader, any);
    if (source.write != nullptr) {
      is_inside = is_inside && query.all_precede(source.execution, any);
      is_outside = is_outside || query.precedes_all(any, source.execution);
    }
    const Term counts = is_between(any);
    return source.when && touches(any) && ((counts && !is_inside) || (!counts && !is_outside));
  };
  if (!refutes(violation, any)) return nullptr;

  const Term counts = touches(every) && is_between(every);
  const Step& step = *write.step;
  const Datum like{.type = all_.kernel_[read_.buffer].type, .location = access.point->location};
  const Datum* nothing = data_.identity(terms_, step.op, like.type);
  none = is_impossible(source.when && counts);
  if (none) return nothing;
  all_.explain(every);
  const Datum* steps =
      data_.operation(ir::Op::Select, like,
                      {data_.integer(indicator(assuming(read_.guard, counts)), ir::Type::Bool),
                       data_.at(step.change, every.at.names), nothing});
  for (const auto& [symbol, counter] : free) {
    steps = data_.fold(step.op, like, counter,
                       data_.integer(terms_.literal(counter->range.high + 1)), steps);
  }
  return steps;
}

}  // namespace croq::verifier
