#include "verifier/trace/datum.h"

#include <algorithm>
#include <cmath>

#include "verifier/trace/trace.h"

namespace croq::verifier {
namespace {

using ir::Op;

constexpr int kMaxComparedDepth = 6;

bool are_same(const Datum* a, const Datum* b, int depth = 0) {
  if (a == b) return true;
  const auto same = [&](const Datum* x, const Datum* y) { return are_same(x, y, depth + 1); };
  return depth < kMaxComparedDepth && a->kind != Datum::Kind::Unknown && a->kind == b->kind &&
         (a->type == b->type || (a->is_real() && b->is_real())) && a->op == b->op &&
         a->term == b->term && a->real == b->real && a->place == b->place && a->sizes == b->sizes &&
         a->access == b->access && a->carry == b->carry && a->bound == b->bound &&
         a->text == b->text && std::ranges::equal(a->operands, b->operands, same);
}

std::vector<Term> free_symbols(const Datum& datum) {
  std::vector<Term> found;
  const auto add = [&](const std::vector<Term>& more) {
    found.insert(found.end(), more.begin(), more.end());
  };
  if (!datum.bound.empty()) {
    add(datum.operands[datum.kind == Datum::Kind::At ? 0 : 1]->symbols);
    for (const Term symbol : datum.bound) std::erase(found, symbol);
  }
  for (size_t nth = 0; nth < datum.operands.size(); ++nth) {
    if (datum.bound.empty() || (nth > 0) == (datum.kind == Datum::Kind::At))
      add(datum.operands[nth]->symbols);
  }
  if (!datum.term.empty()) add(datum.term->symbols);
  if (datum.access != nullptr) add(symbols_of(*datum.access));
  if (datum.carry != nullptr) add(datum.carry->symbols);
  std::erase_if(found, [](Term symbol) { return symbol->sort == Sort::Shape; });
  std::ranges::sort(found, Older());
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

}  // namespace

std::vector<Term> symbols_of(const Access& access) {
  const ThreadClass& thread_class = *access.point->thread_class;
  std::vector<Term> symbols;
  if (thread_class.launch != nullptr) {
    symbols = thread_class.launch->blocks;
    symbols.push_back(thread_class.thread);
  }
  for (const Level& level : access.point->loops) {
    if (!level.trips.empty()) symbols.push_back(level.iteration);
  }
  symbols.insert(symbols.end(), access.elements.begin(), access.elements.end());
  return symbols;
}

const Datum* Data::add(Datum datum) {
  datum.symbols = free_symbols(datum);
  return &data_.emplace_back(std::move(datum));
}

const Datum* Data::unknown(ir::Type type, Location location, std::string what) {
  return add(Datum{.type = type, .text = std::move(what), .location = location});
}

const Datum* Data::real(double value) { return add({.kind = Datum::Kind::Real, .real = value}); }

const Datum* Data::integer(Term term, ir::Type type) {
  return add({.kind = Datum::Kind::Integer, .type = type, .term = term});
}

const Datum* Data::zero(Terms& terms, ir::Type type) {
  return ir::is_float(type) ? real(0) : integer(terms.literal(0), type);
}

const Datum* Data::identity(Terms& terms, Op op, ir::Type type) {
  if (op == Op::Add) return zero(terms, type);
  return add(
      {.kind = Datum::Kind::Real, .type = type, .real = op == Op::Max ? -INFINITY : INFINITY});
}

const Datum* Data::cast(const Datum* value, ir::Type type, Location location) {
  const bool keeps_value =
      value->is_real() || ir::is_float(type)
          ? value->is_real() && ir::is_float(type)
          : !value->is_unbounded && range_of(value->type).within(range_of(type));
  return keeps_value ? value : operation(Op::Cast, {.type = type, .location = location}, {value});
}

const Datum* Data::operation(Op op, const Datum& like, std::vector<const Datum*> operands) {
  return add({.kind = Datum::Kind::Operation,
              .type = like.type,
              .is_unbounded = like.is_unbounded,
              .op = op,
              .operands = std::move(operands),
              .location = like.location});
}

const Datum* Data::select(const Datum* condition, const Datum* if_true, const Datum* if_false) {
  if (if_true == if_false) return if_true;
  // A cast that changes nothing is left out, so the two may differ in type.
  const bool is_wider =
      !if_true->is_real() && !if_true->is_unbounded &&
      (if_false->is_unbounded || !range_of(if_false->type).within(range_of(if_true->type)));
  const Datum& like = is_wider ? *if_false : *if_true;
  const bool is_less = condition->is(Op::Less) || condition->is(Op::LessEqual);
  if (is_less || condition->is(Op::Greater) || condition->is(Op::GreaterEqual)) {
    for (const size_t first : {0, 1}) {
      if (are_same(condition->operands[first], if_true) &&
          are_same(condition->operands[1 - first], if_false))
        return operation(is_less == (first == 0) ? Op::Min : Op::Max, like, {if_true, if_false});
    }
  }
  return operation(Op::Select, like, {condition, if_true, if_false});
}

const Datum* Data::select(Term condition, const Datum* if_true, const Datum* if_false) {
  if (condition.is_true() || condition.is_false()) return condition.is_true() ? if_true : if_false;
  return select(integer(indicator(condition), ir::Type::Bool), if_true, if_false);
}

const Datum* Data::at(const Datum* value, std::vector<Term> symbols,
                      std::vector<const Datum*> values) {
  if (symbols.empty()) return value;
  values.insert(values.begin(), value);
  return add({.kind = Datum::Kind::At,
              .type = value->type,
              .is_unbounded = value->is_unbounded,
              .operands = std::move(values),
              .bound = std::move(symbols)});
}

const Datum* Data::at(const Datum* value, const Substitution& names) {
  std::vector<Term> symbols;
  std::vector<const Datum*> values;
  for (const Term symbol : value->symbols) {
    if (names(symbol) == symbol) continue;
    symbols.push_back(symbol);
    values.push_back(integer(names(symbol)));
  }
  return at(value, std::move(symbols), std::move(values));
}

const Datum* Data::fold(Op op, const Datum& like, Term symbol, const Datum* count,
                        const Datum* body) {
  return add({.kind = Datum::Kind::Fold,
              .type = like.type,
              .is_unbounded = like.is_unbounded,
              .op = op,
              .operands = {count, body},
              .bound = {symbol},
              .location = like.location});
}

const Datum* Data::carried(const Carry& carry, Term count, ir::Type type) {
  return add({.kind = Datum::Kind::Carried,
              .type = type,
              .term = count,
              .carry = &carry,
              .location = carry.loop});
}

}  // namespace croq::verifier
