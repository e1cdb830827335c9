#include "verifier/value/evaluator.h"

#include <algorithm>

#include "ir/arithmetic.h"
#include "numerics/convert.h"
#include "verifier/logic/quotients.h"
#include "verifier/trace/tracer.h"

namespace croq::verifier {
namespace {

using ir::Op;

constexpr size_t kMaxWork = 200'000;
constexpr int kMaxDepth = 400;
/// A contract's shift is by less than this.
constexpr int kContractBits = 64;

bool is_within(const Interval& values, const Range& range) {
  return values.low >= static_cast<double>(range.low) &&
         values.high <= static_cast<double>(range.high) &&
         std::max(-values.low, values.high) < 0x1p62;
}

}  // namespace

Evaluator::Evaluator(Scope& scope, Data& data, std::vector<Sources*> sources)
    : scope_(scope),
      terms_(scope.terms()),
      data_(data),
      sources_(std::move(sources)),
      reals_(scope),
      steps_(terms_, data) {}

Evaluator::Level::Level(Evaluator& evaluator, bool is_modular)
    : evaluator_(evaluator), was_modular_(evaluator.is_modular_) {
  if (evaluator.depth_ == kMaxDepth) throw TooComplex();
  ++evaluator.depth_;
  evaluator.is_modular_ = is_modular;
}

Evaluator::Level::~Level() {
  --evaluator_.depth_;
  evaluator_.is_modular_ = was_modular_;
}

Series Evaluator::low_bits(const Datum* datum, const Substitution& names, int bits) {
  bits_ = bits;
  const Level level(*this, /*is_modular=*/true);
  return value(datum, names);
}

void Evaluator::spend() {
  scope_.oracle().throw_if_cancelled();
  if (++spent_ > kMaxWork) throw TooComplex();
}

Series Evaluator::unfollowed(const Datum& datum, const std::string& what) {
  scope_.give_up(datum.location, what);
  return {};
}

Series Evaluator::value(const Datum* datum, const Substitution& names) {
  spend();
  if (datum->kind == Datum::Kind::Integer) return series_of(lowered(datum->term, names));
  std::pair key(datum, std::vector<uint32_t>{scope_.known()->id, is_modular_ ? 1U : 0U});
  for (const Term symbol : datum->symbols) key.second.push_back(names(symbol)->id);
  if (const auto known = known_.find(key); known != known_.end()) return known->second;
  const bool keeps_low_bits =
      !datum->is_real() && datum->type != ir::Type::Bool &&
      (datum->kind != Datum::Kind::Operation || datum->op == Op::Add || datum->op == Op::Sub ||
       datum->op == Op::Mul || datum->op == Op::Cast || datum->op == Op::Select);
  const Level level(*this, is_modular_ && keeps_low_bits);
  return known_[std::move(key)] = compute(*datum, names);
}

Term Evaluator::integer(const Datum* datum, const Substitution& names) {
  if (datum->kind == Datum::Kind::Integer) return lowered(datum->term, names);
  const Level level(*this, /*is_modular=*/false);
  return reals_.integer_of(value(datum, names));
}

Term Evaluator::condition(const Datum* datum, const Substitution& names) {
  return assuming(scope_.known(), !equal(integer(datum, names), 0));
}

Term Evaluator::lowered(Term term, const Substitution& names) {
  return rejoined(rewrite(term, [&](Term part) {
    if (!part->has_calls) return names(part);
    for (const Sources* sources : sources_) {
      const Datum* meaning = part.is(Kind::Call) ? sources->meaning_of(part) : nullptr;
      if (meaning == nullptr) continue;
      try {
        return integer(meaning, names);
      } catch (const NotFollowed&) {
        return names(part);
      }
    }
    return Term();
  }));
}

Series Evaluator::compute(const Datum& datum, const Substitution& names) {
  switch (datum.kind) {
    case Datum::Kind::Unknown: return unfollowed(datum, datum.text);
    case Datum::Kind::Real: return reals_.number(datum.real);
    case Datum::Kind::Integer: return series_of(lowered(datum.term, names));
    case Datum::Kind::Parameter: return reals_.input(datum.place, {});
    case Datum::Kind::Element: return element(datum, names);
    case Datum::Kind::Function: {
      std::vector<Series> arguments;
      arguments.reserve(datum.operands.size());
      for (const Datum* operand : datum.operands) arguments.push_back(value(operand, names));
      reals_.location = datum.location;
      return reals_.apply(datum.text, std::move(arguments));
    }
    case Datum::Kind::Read:
    case Datum::Kind::At:
    case Datum::Kind::Carried: return combined(datum, names, Op::Add);
    case Datum::Kind::Fold: return combined(datum, names, datum.op);
    case Datum::Kind::Operation: break;
  }
  if (datum.op == Op::Max || datum.op == Op::Min) return combined(datum, names, datum.op);
  if (datum.op == Op::Add || datum.op == Op::Sub || datum.op == Op::Select)
    return combined(datum, names, Op::Add);
  if (datum.op == Op::Cast) return cast(datum, names);
  if (ir::is_comparison(datum.op)) return series_of(indicator(compared(datum, names)));
  return datum.is_real() ? real_operation(datum, names) : integer_operation(datum, names);
}

std::vector<Term> Evaluator::coordinates_in(Term flat, const std::vector<Term>& sizes) {
  std::vector<Term> coordinates = coordinates_of(flat, sizes);
  for (Term& coordinate : coordinates) coordinate = scope_.without_quotients(coordinate);
  return coordinates;
}

Series Evaluator::element(const Datum& datum, const Substitution& names) {
  std::vector<Term> at;
  at.reserve(datum.operands.size());
  for (const Datum* operand : datum.operands) at.push_back(integer(operand, names));
  if (!datum.sizes.empty()) at = coordinates_in(at[0], datum.sizes);
  if (datum.is_real()) return reals_.input(datum.place, std::move(at));
  return series_of(terms_.call(*sources_[0]->trace().contents.at(datum.place), std::move(at)));
}

/// A counter that is kept in a float and then decides something goes wrong for no small rounding.
void Evaluator::check_exact(const Series& value, const Datum& number) {
  const Term integer = term_of(terms_, value);
  if (integer.empty() || integer.is_literal() || number.type == ir::Type::F64) return;
  const auto limit = static_cast<Wide>(1 / numerics::unit_roundoff(number.type));
  const Scope::Assumption here(scope_, !within(integer, {-limit, limit}));
  scope_.give_up(number.location, "an integer that is too large for the float that holds it");
}

Term Evaluator::compared(const Datum& datum, const Substitution& names) {
  Series left = value(datum.operands[0], names);
  const Series right = value(datum.operands[1], names);
  reals_.location = datum.location;
  if (!datum.operands[0]->is_real() && !datum.operands[1]->is_real())
    return comparison(datum.op, reals_.integer_of(left), reals_.integer_of(right));
  check_exact(left, *datum.operands[0]);
  check_exact(right, *datum.operands[1]);
  add_to(left, reals_.negated(right));
  return comparison(datum.op, reals_.sign_of(left), terms_.literal(0));
}

Series Evaluator::cast(const Datum& datum, const Substitution& names) {
  const Datum& from = *datum.operands[0];
  Series operand = value(&from, names);
  reals_.location = datum.location;
  if (datum.is_real()) return operand;
  if (datum.type == ir::Type::Bool && !datum.is_unbounded) {
    return series_of(indicator(
        !equal(from.is_real() ? reals_.sign_of(operand) : reals_.integer_of(operand), 0)));
  }
  if (!from.is_real()) return wrapped(std::move(operand), datum);
  check_exact(operand, from);
  operand = reals_.apply("trunc", {std::move(operand)});
  const Term whole = reals_.integer_of(operand);
  if (datum.is_unbounded || scope_.rules_out(!within(whole, range_of(datum.type)))) return operand;
  return unfollowed(datum, "a conversion to an integer that may be out of range");
}

Series Evaluator::wrapped(Series exact, const Datum& like) {
  if (like.is_real() || like.is_unbounded || (is_modular_ && ir::bit_width(like.type) >= bits_))
    return exact;
  const Range range = range_of(like.type);
  if (const Term term = term_of(terms_, exact); !term.empty()) {
    if (scope_.rules_out(!within(term, range))) return series_of(term);
    return series_of((term - range.low) % (range.high - range.low + 1) + range.low);
  }
  if (is_within(interval_of(exact), range)) return exact;
  // So many terms are enough if each is 1.
  for (const Monomial& monomial : exact) {
    for (const Term nth : monomial.bound) scope_.refutes(monomial.when && nth >= range.high);
  }
  return unfollowed(like, "a sum of integers that may overflow");
}

Series Evaluator::real_operation(const Datum& datum, const Substitution& names) {
  const Series left = value(datum.operands[0], names);
  const Series right = value(datum.operands.back(), names);
  reals_.location = datum.location;
  if (datum.op == Op::Mul) return reals_.times(left, right);
  if (datum.op == Op::Div) return reals_.times(left, reals_.inverse(right));
  if (datum.op == Op::Rem) return reals_.apply("fmod", {left, right});
  return unfollowed(datum, "this operation on floats");
}

Series Evaluator::integer_operation(const Datum& datum, const Substitution& names) {
  const std::vector<const Datum*>& in = datum.operands;
  if (datum.op == Op::Not) return series_of(indicator(!condition(in[0], names)));
  if (datum.op == Op::And || datum.op == Op::Or) {
    const Term first = condition(in[0], names);
    const Term goes_on = datum.op == Op::And ? first : !first;
    if (goes_on.is_false()) return series_of(indicator(first));
    const Scope::Assumption here(scope_, goes_on);
    const Term second = condition(in[1], names);
    return series_of(indicator(datum.op == Op::And ? first && second : first || second));
  }
  const Series left = value(in[0], names);
  const Series right = value(in.back(), names);
  reals_.location = datum.location;
  if (datum.op == Op::Mul && (has_sums(left) != has_sums(right) || left.size() * right.size() <= 1))
    return wrapped(reals_.times(left, right), datum);
  const Term a = reals_.integer_of(left);
  const Term b = reals_.integer_of(right);
  if (datum.op == Op::BitNot) return wrapped(series_of(-a - 1), datum);
  const bool shifts = datum.op == Op::ShiftLeft || datum.op == Op::ShiftRight;
  if (shifts && datum.is_unbounded && !scope_.rules_out(!within(b, {0, kContractBits - 1})))
    return unfollowed(datum, "this shift");
  const int width = datum.is_unbounded ? kContractBits : ir::bit_width(datum.type);
  if (const Term result = arithmetic(datum.op, a, b, width); !result.empty())
    return wrapped(series_of(result), datum);
  if (datum.op == Op::MulHigh) return unfollowed(datum, "the upper half of this product");
  // The bits of two numbers that fit a type make another that does.
  const Function*& function = bitwise_[datum.op];
  if (function == nullptr) function = &terms_.function("bits", Range());
  return series_of(terms_.call(*function, {min(a, b), max(a, b)}));
}

}  // namespace croq::verifier
