// Sums, maxima and minima. The operands of one are listed through variables, memory and shuffles
// before any is worked out, so that those which differ only in their thread become one sum.

#include <algorithm>

#include "ir/target.h"
#include "verifier/value/evaluator.h"

namespace croq::verifier {
namespace {

using ir::Op;

/// Of reads and loops that wait for one another's values.
constexpr size_t kMaxPending = 160;
/// How often one of them may wait for itself, which only a short loop ends.
constexpr ptrdiff_t kMaxRecursion = 32;
constexpr ptrdiff_t kMaxOpenRecursion = 3;

/// The symbol of the thread, if an operand comes straight from another lane.
Term shuffled_thread(const Datum& datum) {
  const auto found = std::ranges::find(datum.operands, true, &Datum::is_shuffle);
  return found == datum.operands.end() ? Term() : (*found)->bound[0];
}

void join(Series& into, const Series& more, Op op) {
  if (op == Op::Add) return add_to(into, more);
  into.insert(into.end(), more.begin(), more.end());
}

class Pending {
 public:
  Pending(std::vector<std::pair<const Datum*, bool>>& list, const Datum& datum, bool is_open)
      : list_(list) {
    const auto is_same = [&](const auto& entry) {
      return entry.first->access == datum.access && entry.first->carry == datum.carry;
    };
    const auto is_open_too = [&](const auto& entry) { return entry.second && is_same(entry); };
    is_endless = list.size() > kMaxPending ||
                 std::ranges::count_if(list, is_same) > kMaxRecursion ||
                 std::ranges::count_if(list, is_open_too) >= kMaxOpenRecursion;
    list.emplace_back(&datum, is_open);
  }
  Pending(const Pending&) = delete;
  Pending& operator=(const Pending&) = delete;
  ~Pending() { list_.pop_back(); }

  bool is_endless = false;

 private:
  std::vector<std::pair<const Datum*, bool>>& list_;
};

constexpr const char* kRecurrence =
    "a value that depends on its own earlier values, other than as a sum, a maximum or a minimum";

}  // namespace

Series Evaluator::combined(const Datum& root, const Substitution& names, Op op) {
  const Level level(*this, is_modular_ && op == Op::Add);
  Series all = operands(&root, names, {op, &root});
  if (op == Op::Add) return all;
  reals_.location = root.location;
  const Series largest = reals_.largest(std::move(all));
  return op == Op::Max ? largest : reals_.negated(largest);
}

Series Evaluator::operands(const Datum* datum, const Substitution& names, Combination combination) {
  combination.parts.clear();
  combination.may_wrap = false;
  combination.outer_pending = pending_.size();
  const Level level(*this, is_modular_);
  gather(datum, names, /*is_negated=*/false, /*splits_warps=*/true, combination);
  Series all = of_parts(rolled_up(combination.parts), combination);
  return combination.may_wrap && combination.op == Op::Add
             ? wrapped(std::move(all), *combination.root)
             : all;
}

Substitution Evaluator::inside(const Datum& at, const Substitution& names) {
  Substitution inner;
  for (const Term symbol : at.operands[0]->symbols) {
    const auto own = std::ranges::find(at.bound, symbol);
    inner.bind(symbol, own == at.bound.end()
                           ? names(symbol)
                           : integer(at.operands[1 + (own - at.bound.begin())], names));
  }
  return inner;
}

const Datum* Evaluator::source_of(const Datum& read) {
  const auto has_it = [&](const Sources* sources) { return sources->has(*read.access); };
  return (*std::ranges::find_if(sources_, has_it))->value_of(*read.access);
}

void Evaluator::gather(const Datum* datum, const Substitution& names, bool is_negated,
                       bool splits_warps, Combination& into) {
  spend();
  const auto go_on = [&](const Datum* part, const Substitution& own, bool flips = false) {
    gather(part, own, is_negated != flips, splits_warps, into);
  };
  const bool is_alike = is_of_type(*datum, into.root->type, into.root->is_unbounded);
  const bool subtracts = into.op == Op::Add && datum->is(Op::Sub);
  if (is_alike && (datum->is(into.op) || subtracts)) {
    into.may_wrap = true;
    const Term thread = shuffled_thread(*datum);
    if (thread.empty() || !splits_warps || (names(thread) % ir::kWarpSize).is_literal()) {
      go_on(datum->operands[0], names);
      return go_on(datum->operands[1], names, subtracts);
    }
  } else if (datum->kind == Datum::Kind::At) {
    return go_on(datum->operands[0], inside(*datum, names));
  } else if (datum->is(Op::Select)) {
    const Term taken = condition(datum->operands[0], names);
    if (taken.is_true() || taken.is_false())
      return go_on(datum->operands[taken.is_true() ? 1 : 2], names);
  } else if (datum->kind == Datum::Kind::Read) {
    const Pending waits(pending_, *datum, /*is_open=*/false);
    // Through a choice only if it is settled, so that `of_part` can see a read come round again.
    const Datum* source = source_of(*datum);
    while (source->is(Op::Select)) {
      const Term taken = condition(source->operands[0], names);
      if (!taken.is_true() && !taken.is_false()) break;
      source = source->operands[taken.is_true() ? 1 : 2];
    }
    if (!waits.is_endless && !source->is(Op::Select)) return go_on(source, names);
  }
  into.may_wrap |=
      is_alike && (datum->kind == Datum::Kind::Fold || datum->kind == Datum::Kind::Carried);
  into.parts.push_back({datum, names(datum->symbols), is_negated});
  if (pending_.size() > into.outer_pending) into.parts.back().read = pending_.back().first;
}

Series Evaluator::of_parts(const std::vector<Part>& parts, const Combination& combination) {
  Series all;
  for (const Part& part : parts) {
    std::optional<Pending> waits;
    if (part.read != nullptr &&
        waits.emplace(pending_, *part.read, part.datum->kind == Datum::Kind::Fold).is_endless)
      return unfollowed(*part.read, kRecurrence);
    std::vector<Term> values = part.values;
    Term nth;
    if (part.count > 1) {
      nth = scope_.new_bound(terms_.literal(part.count));
      for (size_t at = 0; at < values.size(); ++at) values[at] = values[at] + nth * part.steps[at];
    }
    Series own = of_part(*part.datum, Substitution(part.datum->symbols, values), combination);
    for (Monomial& monomial : own) {
      if (!nth.empty()) monomial.bound.push_back(nth);
    }
    join(all, part.is_negated ? reals_.negated(std::move(own)) : own, combination.op);
  }
  return all;
}

Series Evaluator::of_part(const Datum& datum, const Substitution& names,
                          const Combination& combination) {
  const Op op = combination.op;
  const bool is_alike = is_of_type(datum, combination.root->type, combination.root->is_unbounded);
  if (datum.is(Op::Select)) return of_choice(datum, names, combination);
  if (datum.kind == Datum::Kind::Carried) return of_carried(datum, names, combination);
  if (datum.kind == Datum::Kind::Read) {
    const Pending waits(pending_, datum, /*is_open=*/true);
    if (waits.is_endless) return unfollowed(datum, kRecurrence);
    return operands(source_of(datum), names, combination);
  }
  if (is_alike && datum.kind == Datum::Kind::Fold && datum.op == op)
    return of_fold(datum, names, combination);
  if (is_alike && (datum.is(op) || (op == Op::Add && datum.is(Op::Sub))))
    return by_lanes(datum, names, combination);
  Series own = value(&datum, names);
  if (op == Op::Add) return own;
  return reals_.member(op == Op::Max ? own : reals_.negated(own));
}

Series Evaluator::of_choice(const Datum& choice, const Substitution& names,
                            const Combination& combination) {
  const Term taken = condition(choice.operands[0], names);
  std::array<Series, 2> arms;
  for (const size_t arm : {0, 1}) {
    const Term fact = arm == 0 ? taken : !taken;
    if (fact.is_false()) continue;
    const Scope::Assumption here(scope_, fact);
    arms[arm] = operands(choice.operands[1 + arm], names, combination);
  }
  if (combination.op == Op::Add && !choice.is_real()) {
    const Term first = term_of(terms_, arms[0]);
    const Term second = term_of(terms_, arms[1]);
    if (!first.empty() && !second.empty() && !arms[0].empty() && !arms[1].empty())
      return series_of(choose(taken, first, second));
  }
  Series all = guarded(std::move(arms[0]), taken);
  join(all, guarded(std::move(arms[1]), !taken), combination.op);
  return all;
}

Series Evaluator::of_fold(const Datum& fold, const Substitution& names,
                          const Combination& combination) {
  const Term count = integer(fold.operands[0], names);
  if (count->range.high <= 0) return {};
  const Term nth = count->range.high == 1 ? terms_.literal(0) : scope_.new_bound(count);
  Substitution inner(fold.operands[1]->symbols, names(fold.operands[1]->symbols));
  inner.bind(fold.bound[0], nth);
  const Scope::Assumption here(scope_, nth < count);
  Series all = guarded(operands(fold.operands[1], inner, combination), nth < count);
  for (Monomial& monomial : all) {
    if (!nth.is_literal()) monomial.bound.push_back(nth);
  }
  return all;
}

Series Evaluator::of_carried(const Datum& carried, const Substitution& names,
                             const Combination& combination) {
  const Carry& carry = *carried.carry;
  const Term count = lowered(carried.term, names);
  if (count->range.high <= 0) return operands(carry.initial, names, combination);
  const Pending waits(pending_, carried, !count.is_literal());
  if (waits.is_endless) return unfollowed(carried, kRecurrence);
  if (const Datum* closed = steps_.in_closed_form(carried)) {
    try {
      return operands(closed, names, combination);
    } catch (const NotFollowed&) {
      if (!count.is_literal() || count->constant > kMaxRecursion) throw;
    }
  }
  const Datum* previous =
      data_.at(carry.next, {carry.iteration}, {data_.integer(carried.term - 1)});
  return operands(data_.select(carried.term > 0, previous, carry.initial), names, combination);
}

/// Which lanes a shuffle reaches is plain only for one lane at a time. Mostly all give one sum.
Series Evaluator::by_lanes(const Datum& datum, const Substitution& names,
                           const Combination& combination) {
  const Term thread = shuffled_thread(datum);
  const Term lane = names(thread) % ir::kWarpSize;
  std::vector<std::pair<std::vector<Part>, Term>> cases;
  for (int nth = 0; nth < ir::kWarpSize; ++nth) {
    Substitution own(datum.symbols, names(datum.symbols));
    own.bind(thread, names(thread) / ir::kWarpSize * ir::kWarpSize + nth);
    Combination its{
        .op = combination.op, .root = combination.root, .outer_pending = pending_.size()};
    gather(&datum, own, /*is_negated=*/false, /*splits_warps=*/false, its);
    std::vector<Part> parts = rolled_up(its.parts);
    const auto same = std::ranges::find(cases, parts, &decltype(cases)::value_type::first);
    if (same == cases.end()) {
      cases.emplace_back(std::move(parts), equal(lane, nth));
    } else {
      same->second = same->second || equal(lane, nth);
    }
  }
  if (cases.size() == 1) return of_parts(cases[0].first, combination);
  Series all;
  for (const auto& [parts, when] : cases) {
    if (scope_.rules_out(when)) continue;
    const Scope::Assumption here(scope_, when);
    join(all, guarded(of_parts(parts, combination), when), combination.op);
  }
  return all;
}

}  // namespace croq::verifier
