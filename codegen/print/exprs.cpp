// Expressions as C++. The IR does its own arithmetic in 64 bits, which is slow on a GPU, so an
// `S64` is computed as an `int` wherever its range allows, and an address in its low 32 bits,
// unless its tensor is large. C++ leaves signed overflow undefined, so an operator is used
// only where the ranges show that it cannot overflow, and a function that wraps everywhere else.

#include <algorithm>
#include <array>
#include <cmath>

#include "codegen/analysis/participants.h"
#include "codegen/print/function.h"
#include "ir/arithmetic.h"
#include "ir/fragment_layout.h"
#include "ir/query.h"

namespace croq::codegen {
namespace {

using ir::ExprId;
using ir::Op;
using ir::Type;

/// Loosest first. Bitwise operators and shifts share a level, and are always set off by brackets.
enum class Level : uint8_t { Choice, Or, And, Bits, Comparison, Sum, Product, Unary, Primary };

struct Text {
  std::string code;
  Level level = Level::Primary;
  /// An `S64` that C++ sees as an `int`.
  bool narrow = false;

  std::string above(Level least) const { return level >= least ? code : "(" + code + ")"; }
};

struct Infix {
  std::string_view symbol;
  Level level;
  /// The function that defines it for all operands.
  std::string_view function;
};

// From `Op::Add` to `Op::Or`.
constexpr std::array<Infix, 23> kInfixes{{
    {"+", Level::Sum, "add"},
    {"-", Level::Sum, "sub"},
    {"*", Level::Product, "mul"},
    {"/", Level::Product, "div"},
    {"%", Level::Product, "rem"},
    {"", Level::Primary, "cdiv"},
    {"", Level::Primary, "min"},
    {"", Level::Primary, "max"},
    {"&", Level::Bits, ""},
    {"|", Level::Bits, ""},
    {"^", Level::Bits, ""},
    {"~", Level::Unary, ""},
    {"<<", Level::Bits, "shift_left"},
    {">>", Level::Bits, "shift_right"},
    {"==", Level::Comparison, ""},
    {"!=", Level::Comparison, ""},
    {"<", Level::Comparison, ""},
    {"<=", Level::Comparison, ""},
    {">", Level::Comparison, ""},
    {">=", Level::Comparison, ""},
    {"!", Level::Unary, ""},
    {"&&", Level::And, ""},
    {"||", Level::Or, ""},
}};
static_assert(static_cast<size_t>(Op::Or) - static_cast<size_t>(Op::Add) + 1 == kInfixes.size());

const Infix& infix_of(Op op) {
  return kInfixes[static_cast<size_t>(op) - static_cast<size_t>(Op::Add)];
}

struct Builtin {
  std::string_view name;
  bool has_fast_form = false;
};

// In the order of `ir::MathFunction`.
constexpr std::array<Builtin, ir::kMathFunctionCount> kBuiltins{{
    {"abs"},        {"acos"},        {"asin"},
    {"atan"},       {"atan2"},       {"ceil"},
    {"cos", true},  {"cosh"},        {"exp", true},
    {"exp2", true}, {"expm1"},       {"floor"},
    {"gelu", true}, {"is_finite"},   {"log", true},
    {"log1p"},      {"pow"},         {"reciprocal", true},
    {"round"},      {"rsqrt", true}, {"sigmoid", true},
    {"sign"},       {"sin", true},   {"sinh"},
    {"softplus"},   {"sqrt", true},  {"tan"},
    {"tanh", true}, {"erf"},         {"log2", true},
}};

Text real_literal(double value, Type type) {
  const double size = std::fabs(value);
  std::string digits =
      type == Type::F64 ? fmt::format("{}", size) : fmt::format("{}", static_cast<float>(size));
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  if (type != Type::F64) digits += 'f';
  if (!std::isfinite(value)) {
    digits = std::isnan(value) ? "cq::nan()" : "cq::infinity()";
    if (type == Type::F64) digits = "double(" + digits + ")";
  }
  if (std::signbit(value) && !std::isnan(value)) digits.insert(0, "-");
  if (type < Type::F32) return {cast_text(digits, Type::F32, type)};
  return {digits, Level::Unary};
}

Text integer_literal(int64_t value, Type type) {
  if (type == Type::Bool) return {value != 0 ? "true" : "false"};
  if (type == Type::U32) return {fmt::format("{}u", value)};
  if (type == Type::U64) return {fmt::format("{}ull", static_cast<uint64_t>(value))};
  const bool fits = Range{value, value}.fits_int();
  if (value == INT32_MIN || value == INT64_MIN) {
    return {fmt::format("{}{} - 1", value + 1, fits ? "" : "ll"), Level::Sum, fits};
  }
  return {fmt::format("{}{}", value, fits ? "" : "ll"), Level::Unary, fits};
}

/// The values of `operand` for which `operand op other` can lie in `result`. It is `Add` or `Sub`.
Range solve(Range operand, Op op, Range other, Range result) {
  const bool subtracts = op == Op::Sub;
  __extension__ using Exact = __int128;
  const Exact low = subtracts ? Exact{result.low} + other.low : Exact{result.low} - other.high;
  const Exact high = subtracts ? Exact{result.high} + other.high : Exact{result.high} - other.low;
  return {static_cast<int64_t>(std::clamp<Exact>(low, operand.low, operand.high)),
          static_cast<int64_t>(std::clamp<Exact>(high, operand.low, operand.high))};
}

class ExprPrinter {
 public:
  explicit ExprPrinter(Function& function)
      : function_(function), facts_(function.algebra.facts()) {}

  /// The low 32 bits of an integer, as an `int`. `known` bounds its value where it is evaluated.
  Text low_word(ExprId id, Range known = {}) {
    const ir::Expr expr = function_.kernel[id];
    if (expr.op == Op::Cast && expr.type == Type::S64 && !facts_.may_wrap(id))
      return low_word(expr.operands[0], known);
    if (expr.type == Type::S64 && expr.op >= Op::Add && expr.op <= Op::Mul)
      return low_arithmetic(id, expr, known);
    const Text text = exact(id);
    const bool is_int =
        expr.type == Type::S64 ? text.narrow : expr.type != Type::U32 && expr.type != Type::U64;
    return is_int ? Text{text.code, text.level, true}
                  : Text{"int(" + text.code + ")", Level::Primary, true};
  }

  Text exact(ExprId id) {
    const ir::Expr expr = function_.kernel[id];
    switch (expr.op) {
      case Op::Literal:
        return ir::is_float(expr.type) ? real_literal(expr.real, expr.type)
                                       : integer_literal(expr.integer, expr.type);
      case Op::Variable: return variable(id, expr);
      case Op::ThreadId: return {function_.thread_name};
      case Op::Load: return load(expr);
      case Op::Cast: return cast(id, expr);
      case Op::BitNot:
      case Op::Not: {
        const Text inner = exact(expr.operands[0]);
        return {std::string(infix_of(expr.op).symbol) + inner.above(Level::Primary), Level::Unary,
                inner.narrow};
      }
      case Op::Select: return select(expr);
      case Op::BitCast:
        return {fmt::format("cq::reinterpret<{}, {}>({})", type_name(expr.type),
                            type_name(function_.kernel[expr.operands[0]].type), list(expr))};
      case Op::PopCount:
        return {fmt::format("cq::pop_count<{}>({})", type_name(expr.type), list(expr))};
      case Op::MulHigh:
        return {fmt::format("cq::mul_high<{}>({})", type_name(expr.type), list(expr))};
      case Op::Fma: return {"cq::fma(" + list(expr) + ")"};
      case Op::Math: return math(expr);
      case Op::Add:
      case Op::Sub:
      case Op::Mul:
      case Op::Div:
      case Op::Rem:
      case Op::CeilDiv:
      case Op::Min:
      case Op::Max:
      case Op::BitAnd:
      case Op::BitOr:
      case Op::BitXor:
      case Op::ShiftLeft:
      case Op::ShiftRight:
      case Op::Equal:
      case Op::NotEqual:
      case Op::Less:
      case Op::LessEqual:
      case Op::Greater:
      case Op::GreaterEqual:
      case Op::And:
      case Op::Or: break;
    }
    if (ir::is_integer(expr.type)) return integer(id, expr);
    if (expr.op == Op::Div && may_approximate(expr))
      return {"cq::fast::divide(" + list(expr) + ")"};
    const Infix& infix = infix_of(expr.op);
    if (infix.symbol.empty() || expr.op == Op::Rem) {
      return {fmt::format("cq::{}({})", infix.function, list(expr))};
    }
    const Text left = exact(expr.operands[0]);
    return join(expr.op, left, exact(expr.operands[1]));
  }

 private:
  Text low_arithmetic(ExprId id, const ir::Expr& expr, Range known) {
    const Range own = facts_.range(id);
    const Range result = facts_.may_wrap(id)
                             ? Range{}
                             : Range{std::max(own.low, known.low), std::min(own.high, known.high)};
    Range a = facts_.range(expr.operands[0]);
    Range b = facts_.range(expr.operands[1]);
    if (expr.op != Op::Mul && result.fits_int()) {
      a = solve(a, expr.op, b, result);
      b = expr.op == Op::Add ? solve(b, Op::Add, a, result) : solve(b, Op::Add, result, a);
    } else if (result.fits_int()) {
      // A factor is no larger than its product, unless the other is zero.
      const Range most{std::min<int64_t>(result.low, 0), std::max<int64_t>(result.high, 0)};
      if (b.low > 0) a = solve(a, Op::Add, {0, 0}, most);
      if (a.low > 0) b = solve(b, Op::Add, {0, 0}, most);
    }
    const Text left = low_word(expr.operands[0], a);
    const Text right = low_word(expr.operands[1], b);
    const bool natural_product = expr.op == Op::Mul && a.low >= 0 && b.low >= 0;
    if (!result.fits_int() || !(natural_product || (a.fits_int() && b.fits_int()))) {
      return {fmt::format("cq::{}<int>({}, {})", infix_of(expr.op).function, left.code, right.code),
              Level::Primary, true};
    }
    Text text = join(expr.op, left, right);
    text.narrow = true;
    return text;
  }

  static Text join(Op op, const Text& left, const Text& right) {
    const Infix& infix = infix_of(op);
    const auto tighter = static_cast<Level>(static_cast<int>(infix.level) + 1);
    const bool chains = infix.level != Level::Bits && infix.level != Level::Comparison;
    const Level least = infix.level == Level::Bits ? Level::Unary
                        : op == Op::Or             ? Level::Comparison
                                                   : tighter;
    return {
        fmt::format("{} {} {}", chains && left.level == infix.level ? left.code : left.above(least),
                    infix.symbol, right.above(least)),
        infix.level};
  }

  std::string list(const ir::Expr& expr) {
    std::string all;
    for (const ExprId operand : expr.operands)
      all += (all.empty() ? "" : ", ") + exact(operand).code;
    return all;
  }

  Text variable(ExprId id, const ir::Expr& expr) {
    const ExprId definition = facts_.definition(expr.variable);
    if (function_.about_other_thread && definition && varies_by_thread(function_.algebra, id)) {
      return exact(definition);
    }
    const std::string name = function_.name(expr.variable);
    if (expr.type != Type::S64 || function_.is_declared_int(expr.variable)) {
      return {name, Level::Primary, true};
    }
    return facts_.range(id).fits_int() ? Text{"int(" + name + ")", Level::Primary, true}
                                       : Text{name};
  }

  Text load(const ir::Expr& expr) {
    std::string text = function_.checked_element(expr.view, expr.operands, expr.location);
    if (function_.plan == nullptr) text = "call.load(&" + text + ")";
    if (ir::is_integer(expr.type) && ir::bit_width(expr.type) < 8) {
      text = fmt::format("cq::wrap<{}>({})", ir::bit_width(expr.type), text);
    }
    return {text};
  }

  Text cast(ExprId id, const ir::Expr& expr) {
    const ExprId inner = expr.operands[0];
    const Type from = function_.kernel[inner].type;
    if ((expr.type == Type::S64 || expr.type == Type::S32) && !ir::is_float(from) &&
        !facts_.may_wrap(id) && facts_.range(id).fits_int()) {
      return low_word(inner);
    }
    if (function_.plan != nullptr && ir::is_integer(from) && from != Type::U64 &&
        ir::is_float(expr.type) && expr.type != Type::F64) {
      const Range range = facts_.range(inner);
      const auto is_within = [&](int64_t low, int64_t end) {
        return range.low >= low && range.high < end && !range.point();
      };
      const auto by = [&](const char* name) {
        return fmt::format("cq::{}({})", name, low_word(inner).code);
      };
      if (expr.type == Type::F16 && is_within(-(1 << 9), 1 << 9)) return {by("small_to_f16")};
      if (is_within(-(1 << 22), 1 << 22))
        return {cast_text(by("small_to_f32"), Type::F32, expr.type)};
    }
    return {cast_text(exact(inner).code, from, expr.type)};
  }

  Text select(const ir::Expr& expr) {
    const Text condition = exact(expr.operands[0]);
    const Text first = exact(expr.operands[1]);
    const Text second = exact(expr.operands[2]);
    return {fmt::format("{} ? {} : {}", condition.above(Level::Or), first.above(Level::Or),
                        second.code),
            Level::Choice, first.narrow && second.narrow};
  }

  bool may_approximate(const ir::Expr& expr) const {
    return function_.unit.options.fast_math && function_.plan != nullptr &&
           function_.plan->features.approximate_math && expr.type == Type::F32;
  }

  Text math(const ir::Expr& expr) {
    const Builtin& builtin = kBuiltins[static_cast<size_t>(expr.function)];
    const bool fast = builtin.has_fast_form && may_approximate(expr);
    return {fmt::format("{}::{}({})", fast ? "cq::fast" : "croq::math", builtin.name, list(expr))};
  }

  /// Whether the operator of C++ gives the IR's result, in a type of `bits`.
  bool is_defined(ExprId id, const ir::Expr& expr, int bits) {
    const Range left = facts_.range(expr.operands[0]);
    const Range right = facts_.range(expr.operands[1]);
    const bool is_signed = ir::is_signed_integer(expr.type);
    if (expr.op == Op::ShiftLeft || expr.op == Op::ShiftRight) {
      if (right.low < 0 || right.high >= bits) return false;
      return expr.op == Op::ShiftRight || !is_signed || (left.low >= 0 && !facts_.may_wrap(id));
    }
    if (expr.op == Op::Div || expr.op == Op::Rem) {
      return !is_signed || right.low >= 0 || left.low > INT32_MIN;
    }
    return !is_signed || expr.op > Op::Mul || !facts_.may_wrap(id);
  }

  std::optional<Text> uniform_quotient(const ir::Expr& expr) {
    const auto divisor = ir::literal_value(function_.kernel, expr.operands[1]).value_or(1);
    if (expr.op != Op::Div || function_.kernel[expr.operands[0]].op != Op::ThreadId ||
        function_.warp_name.empty() || function_.about_other_thread || divisor <= 0 ||
        divisor % ir::kWarpSize != 0) {
      return std::nullopt;
    }
    if (divisor == ir::kWarpSize) return Text{function_.warp_name};
    return join(Op::Div, {function_.warp_name}, {std::to_string(divisor / ir::kWarpSize)});
  }

  Text integer(ExprId id, const ir::Expr& expr) {
    if (const auto uniform = uniform_quotient(expr)) return *uniform;
    const Range mask = facts_.range(expr.operands[1]);
    const bool low_bits =
        expr.op == Op::BitAnd && expr.type == Type::S64 && mask.low >= 0 && mask.fits_int();
    Text left = low_bits ? low_word(expr.operands[0]) : exact(expr.operands[0]);
    Text right = exact(expr.operands[1]);
    const bool divides = expr.op == Op::Div || expr.op == Op::Rem || expr.op == Op::CeilDiv;
    if (const Range divisor = facts_.range(expr.operands[1]);
        divides && divisor.low <= 0 && divisor.high >= 0 && function_.checks_faults()) {
      const std::string zero = right.above(Level::Sum) + " != 0";
      right = {
          fmt::format("({}, {})", function_.requirement(zero, expr.location, "division by zero"),
                      right.code),
          Level::Primary, right.narrow};
    }
    const bool narrow = expr.type == Type::S64 && left.narrow && right.narrow &&
                        facts_.range(id).fits_int() && is_defined(id, expr, 32);
    const Infix& infix = infix_of(expr.op);
    if (infix.symbol.empty() || !(narrow || is_defined(id, expr, ir::bit_width(expr.type)))) {
      return {fmt::format("cq::{}<{}>({}, {})", infix.function,
                          narrow ? "int" : type_name(expr.type), left.code, right.code),
              Level::Primary, narrow};
    }
    if (expr.type == Type::S64 && !narrow && left.narrow &&
        (right.narrow || infix.level == Level::Bits)) {
      left = {"cq::s64(" + left.code + ")"};
    }
    Text text = join(expr.op, left, right);
    text.narrow = narrow;
    return text;
  }

  Function& function_;
  Facts& facts_;
};

}  // namespace

std::string Function::value(ExprId id) { return ExprPrinter(*this).exact(id).code; }

std::string Function::index(const Term& term, Range known) {
  return ExprPrinter(*this).low_word(algebra.expr(term), known).code;
}

std::string Function::operand(const Term& term) {
  return ExprPrinter(*this).low_word(algebra.expr(term)).above(Level::Sum);
}

}  // namespace croq::codegen
