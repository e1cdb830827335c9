#include <algorithm>
#include <array>
#include <limits>

#include <fmt/core.h>

#include "frontend/syntax/c_habits.h"
#include "frontend/syntax/cursor.h"

namespace croq::frontend {
namespace {

using ast::Expr;
using ast::ExprKind;

/// How tightly operators bind, loosest first. The bitwise ones are where the language puts them.
enum Power : uint8_t {
  kOr = 1,
  kAnd,
  kEquality,
  kOrder,
  kShift,
  kSum,
  kProduct,
  kBoundSum,
  kBoundProduct,
  kNot,
  kBitwise,
  kCompose,
  kPrefix,
};

struct Operator {
  std::string_view text;
  Power power;
};

constexpr std::array<Operator, 24> kOperators{{
    {"||", kOr},       {"&&", kAnd},          {"==", kEquality},     {"!=", kEquality},
    {"<", kOrder},     {"<=", kOrder},        {">", kOrder},         {">=", kOrder},
    {"<<", kShift},    {">>", kShift},        {"+", kSum},           {"-", kSum},
    {"*", kProduct},   {"/", kProduct},       {"%", kProduct},       {"#+", kBoundSum},
    {"#-", kBoundSum}, {"#*", kBoundProduct}, {"#/", kBoundProduct}, {"#%", kBoundProduct},
    {"&", kBitwise},   {"^", kBitwise},       {"|", kBitwise},       {"#", kCompose},
}};

constexpr std::array<std::string_view, 10> kMethods = {
    "at", "chunk", "chunkat", "from", "modspan", "span_as", "sqz", "step", "subspan", "view"};
constexpr std::array<std::string_view, 9> kBuiltinWords = {
    "all_reduce_sum", "assert",     "cdiv",       "copy",  "print",
    "println",        "reduce_max", "reduce_sum", "select"};

const Operator* find_operator(std::string_view text) {
  const auto* found = std::ranges::find(kOperators, text, &Operator::text);
  return found == kOperators.end() ? nullptr : found;
}

class ExpressionParser {
 public:
  /// `closer` is an operator that ends the expression instead.
  explicit ExpressionParser(Cursor& cursor, std::string_view closer = {})
      : cursor_(cursor), closer_(closer) {}

  Expr conditional() {
    const Cursor::Nesting nesting(cursor_);
    const size_t start = cursor_.position();
    Expr condition = binary(kOr);
    if (!cursor_.at("?")) return condition;
    Expr result = around(ExprKind::Conditional, "?", cursor_.take().location, std::move(condition));
    result.operands.push_back(conditional());
    cursor_.expect(":");
    result.operands.push_back(conditional());
    return finished(std::move(result), start);
  }

  Expr binary(int power) {
    const size_t start = cursor_.position();
    Expr left = prefix();
    while (const Operator* op = next_operator()) {
      if (op->power < power) break;
      const Location location = cursor_.take().location;
      if (op->power == kBoundSum || op->power == kBoundProduct) cursor_.take();
      left = around(ExprKind::Binary, op->text, location, std::move(left));
      left.operands.push_back(binary(op->power + 1));
      left = finished(std::move(left), start);
      check_precedence(left, op->power);
    }
    return left;
  }

  /// Gives a node that began at the token `start`, and has just ended, its range and height.
  Expr finished(Expr expr, size_t start) {
    // A lone name keeps its own place, even in the argument of a macro.
    if (expr.kind != ExprKind::Name || cursor_.position() > start + 1)
      expr.location.range = cursor_.range_from(start);
    for (const auto* list : {&expr.operands, &expr.extra}) {
      for (const Expr& part : *list) expr.height = std::max(expr.height, part.height + 1);
    }
    if (expr.height > Cursor::kMaxExpressionHeight) {
      cursor_.reporter.fail(
          codes::kTooComplex, expr.location,
          fmt::format("this expression has more than {} levels", Cursor::kMaxExpressionHeight),
          "give its parts names");
    }
    return expr;
  }

 private:
  static Expr around(ExprKind kind, std::string_view text, Location location, Expr first) {
    Expr expr{.kind = kind, .location = location, .text = std::string(text)};
    expr.operands.push_back(std::move(first));
    return expr;
  }

  const Operator* next_operator() const {
    const Token& token = cursor_.peek();
    if (token.kind != TokenKind::Symbol || cursor_.at("=", 1)) return nullptr;
    if (token.is(closer_)) return nullptr;
    if (token.is("#") && !cursor_.peek(1).spaced) {
      if (const auto* op = find_operator(fmt::format("#{}", cursor_.peek(1).text))) return op;
    }
    return find_operator(token.text);
  }

  /// Warns where a bitwise operator takes its operands ahead of one that C would apply first.
  void check_precedence(const Expr& outer, Power power) {
    constexpr std::string_view kLoosestFirst = "|^&";
    for (const Expr& inner : outer.operands) {
      if (inner.kind != ExprKind::Binary || find_operator(inner.text)->power != kBitwise) continue;
      const bool differs = power == kBitwise
                               ? kLoosestFirst.find(inner.text) < kLoosestFirst.find(outer.text)
                               : power >= kShift;
      if (!differs) continue;
      cursor_.reporter.report(
          codes::kPrecedence, inner.location,
          fmt::format("`{}` is applied before `{}` here, unlike in C", inner.text, outer.text),
          "add parentheses to say which is meant");
    }
  }

  bool is_extended() const { return cursor_.syntax == ExpressionSyntax::Extended; }

  Expr prefix() {
    const size_t start = cursor_.position();
    const Token& token = cursor_.peek();
    // `conditional` counts a pair of brackets.
    if (token.kind != TokenKind::Symbol || cursor_.at("(")) return postfix(primary(), start);
    const Cursor::Nesting nesting(cursor_);
    const auto applied = [&](Expr operand) {
      return finished(around(ExprKind::Prefix, token.text, token.location, std::move(operand)),
                      start);
    };
    if (cursor_.accept("!")) {
      Expr negation = applied(binary(kNot));
      check_precedence(negation, kNot);
      return negation;
    }
    if (cursor_.accept("#")) {
      const bool takes_any = is_extended() && !cursor_.at_name();
      return takes_any ? applied(prefix()) : postfix(applied(name()), start);
    }
    if (cursor_.accept("|")) {
      Expr counted = ExpressionParser(cursor_, "|").binary(kSum);
      cursor_.expect("|");
      return applied(std::move(counted));
    }
    for (const std::string_view op : {"-", "+", "~", "&", "++", "--"}) {
      if (cursor_.accept(op)) return applied(prefix());
    }
    return postfix(primary(), start);
  }

  Expr postfix(Expr expr, size_t start) {
    while (true) {
      const Location location = cursor_.peek().location;
      if (cursor_.accept(".")) {
        expr = member(std::move(expr));
      } else if (cursor_.at("(")) {
        const std::string hint = expr.kind == ExprKind::Name ? hint_for_c_name(expr.text) : "";
        expr = around(ExprKind::Component, "", location, std::move(expr));
        cursor_.take();
        append(expr.operands, is_extended() ? indices() : single());
        if (!hint.empty() && cursor_.at(",")) cursor_.fail("`)`", hint);
        cursor_.expect(")");
      } else if (cursor_.at("[") && !cursor_.at("[", 1) && expr.kind != ExprKind::Shape) {
        const Location array = expr.location;
        expr = around(ExprKind::Subscript, "", array, std::move(expr));
        cursor_.take();
        append(expr.operands, indices());
        close_list("]");
      } else if ((cursor_.at("++") || cursor_.at("--")) && expr.kind == ExprKind::Name) {
        expr = around(ExprKind::Postfix, cursor_.take().text, location, std::move(expr));
      } else {
        return expr;
      }
      expr = finished(std::move(expr), start);
    }
  }

  Expr member(Expr object) {
    const std::string_view word = cursor_.peek().text;
    const Location start = object.location;
    const bool is_free = is_extended() && cursor_.peek().kind == TokenKind::Word;
    if (word == "span" || word == "data" || word == "mdata" || (is_free && !cursor_.at("(", 1))) {
      return around(ExprKind::Member, cursor_.take().text, start, std::move(object));
    }
    if (!is_free && !std::ranges::binary_search(kMethods, word)) {
      cursor_.fail("`span`, `data`, `at` or a view such as `subspan`",
                   object.kind == ExprKind::Name ? hint_for_c_name(object.text) : "");
    }
    Expr method = around(ExprKind::Method, cursor_.take().text, start, std::move(object));
    cursor_.expect("(");
    const bool takes_strides = word == "view" || word == "subspan" || word == "modspan";
    if (word != "sqz")
      append(method.operands, takes_strides ? parse_expressions(cursor_) : indices());
    if (takes_strides && cursor_.accept(":")) method.extra = parse_expressions(cursor_);
    cursor_.expect(")");
    return method;
  }

  ast::Exprs single() {
    ast::Exprs one;
    one.push_back(parse_expression(cursor_));
    return one;
  }

  /// A list of expressions, which may be slices in the extended syntax.
  ast::Exprs indices() {
    if (!is_extended()) return parse_expressions(cursor_);
    ast::Exprs items;
    do {
      items.push_back(index_or_slice());
    } while (cursor_.accept(","));
    return items;
  }

  Expr index_or_slice() {
    const size_t start = cursor_.position();
    const Expr open_end{.kind = ExprKind::Name, .location = cursor_.peek().location, .text = "_"};
    Expr first = cursor_.at(":") ? open_end : parse_expression(cursor_);
    if (!cursor_.at(":")) return first;
    Expr slice = around(ExprKind::Binary, ":", cursor_.take().location, std::move(first));
    const bool is_open = cursor_.at(",") || cursor_.at("]") || cursor_.at(")");
    slice.operands.push_back(is_open ? open_end : parse_expression(cursor_));
    return finished(std::move(slice), start);
  }

  static void append(ast::Exprs& to, ast::Exprs more) {
    to.insert(to.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
  }

  void list(std::string_view open, std::string_view close, ast::Exprs& into) {
    cursor_.expect(open);
    if (open != "(" || !cursor_.at(close)) append(into, parse_expressions(cursor_));
    close_list(close);
  }

  void close_list(std::string_view close) {
    if (!cursor_.accept(close)) cursor_.fail(fmt::format("`,` or `{}`", close));
  }

  Expr name() {
    const ast::Name word = cursor_.expect_name();
    return {.kind = ExprKind::Name, .location = word.location, .text = word.text};
  }

  Expr primary() {
    const size_t start = cursor_.position();
    const Token& token = cursor_.peek();
    Expr expr{.location = token.location};
    if (token.kind == TokenKind::Word) return word();
    if (token.kind == TokenKind::Number) return number();
    if (token.kind == TokenKind::String) {
      expr.kind = ExprKind::String;
      while (cursor_.peek().kind == TokenKind::String) {
        expr.text += string_value(cursor_.take().text);
      }
    } else if (token.is("(")) {
      expr.kind = ExprKind::Parentheses;
      expr.operands.push_back(parse_enclosed(cursor_, "(", ")"));
      if (expr.operands[0].kind == ExprKind::TypeName && !is_extended()) {
        cursor_.reporter.fail(codes::kSyntax, token.location, "a type in parentheses is no cast",
                              fmt::format("write `__to<{}>(x)`", name_of(expr.operands[0].type)));
      }
    } else if (token.is("[") || token.is("{")) {
      expr.kind = token.is("[") ? ExprKind::Shape : ExprKind::Tuple;
      list(token.text, token.is("[") ? "]" : "}", expr.operands);
    } else if (is_extended() && token.is("$") && cursor_.peek(1).kind == TokenKind::Word) {
      cursor_.take();
      expr.kind = ExprKind::Name;
      expr.text = fmt::format("${}", cursor_.take().text);
    } else {
      cursor_.fail("a value");
    }
    return finished(std::move(expr), start);
  }

  Expr number() {
    const Token& token = cursor_.take();
    const auto value = number_value(token.text);
    if (!value) {
      cursor_.reporter.fail(codes::kBadNumber, token.location,
                            fmt::format("`{}` is malformed or out of range", token.text),
                            "an integer has at most 64 bits, and needs `u` from 2^63 up");
    }
    return {.location = token.location,
            .type = value->type,
            .integer = value->integer,
            .real = value->real};
  }

  Expr word() {
    const size_t start = cursor_.position();
    const Token& token = cursor_.peek();
    Expr expr{.location = token.location};
    if (cursor_.accept("true") || cursor_.accept("false")) {
      expr.type = ir::Type::Bool;
      expr.integer = token.is("true") ? 1 : 0;
    } else if (cursor_.accept("inf")) {
      expr.type = ir::Type::F32;
      expr.real = std::numeric_limits<double>::infinity();
    } else if (const auto type = ir::type_named(token.text)) {
      expr.kind = ExprKind::TypeName;
      expr.type = *type;
      expr.text = cursor_.take().text;
    } else if (cursor_.accept("call") || cursor_.at_intrinsic()) {
      call(expr);
    } else if (cursor_.accept("__to")) {
      cast(expr);
    } else if (token.is("__bitcast")) {
      bit_cast(expr);
    } else if (at_builtin()) {
      expr.kind = ExprKind::Builtin;
      expr.text = cursor_.take().text;
      if (cursor_.accept("!")) expr.text += '!';
      list("(", ")", expr.operands);
    } else {
      if (!cursor_.at_name() && !is_extended()) cursor_.fail("a value");
      expr.kind = ExprKind::Name;
      expr.text = qualified_name();
    }
    return finished(std::move(expr), start);
  }

  bool at_builtin() const {
    const std::string_view word = cursor_.peek().text;
    if (word.starts_with("print") && cursor_.at("!", 1)) return cursor_.at("(", 2);
    return cursor_.at("(", 1) &&
           (word.starts_with("__") || std::ranges::binary_search(kBuiltinWords, word));
  }

  std::string qualified_name() {
    std::string text(cursor_.take().text);
    while (cursor_.at("::") && cursor_.peek(1).kind == TokenKind::Word) {
      cursor_.take();
      text.append("::").append(cursor_.take().text);
    }
    return text;
  }

  void call(Expr& expr) {
    if (cursor_.peek().kind != TokenKind::Word) cursor_.fail("the name of a function");
    expr.kind = ExprKind::Call;
    expr.text = qualified_name();
    if (cursor_.accept("<")) {
      while (!cursor_.accept(">")) {
        if (!expr.extra.empty()) cursor_.expect(",");
        expr.extra.push_back(parse_sum(cursor_));
      }
    }
    list("(", ")", expr.operands);
  }

  void cast(Expr& expr) {
    const Expr target = parse_angled(cursor_);
    if (target.kind != ExprKind::TypeName &&
        (target.kind != ExprKind::String || target.text.empty())) {
      cursor_.reporter.fail(codes::kSyntax, target.location,
                            "expected a type, or a C++ type in quotes");
    }
    expr.kind = ExprKind::Cast;
    expr.type = target.type;
    if (target.kind == ExprKind::String) expr.text = target.text;
    expr.operands.push_back(parse_enclosed(cursor_, "(", ")"));
  }

  void bit_cast(Expr& expr) {
    expr.kind = ExprKind::Builtin;
    expr.text = cursor_.take().text;
    if (!cursor_.at("<")) cursor_.fail("`<`", "write `__bitcast<u32>(x)`");
    const Expr target = parse_angled(cursor_);
    if (target.kind != ExprKind::TypeName)
      cursor_.reporter.fail(codes::kSyntax, target.location, "expected a type");
    expr.type = target.type;
    list("(", ")", expr.operands);
  }

  Cursor& cursor_;
  std::string_view closer_;
};

}  // namespace

Expr parse_expression(Cursor& cursor) { return ExpressionParser(cursor).conditional(); }

Expr parse_sum(Cursor& cursor) { return ExpressionParser(cursor).binary(kSum); }

ast::Exprs parse_expressions(Cursor& cursor) {
  ast::Exprs list;
  do {
    list.push_back(parse_expression(cursor));
  } while (cursor.accept(","));
  return list;
}

Expr parse_right_side(Cursor& cursor) {
  const size_t start = cursor.position();
  Expr base = parse_expression(cursor);
  if (base.kind != ExprKind::Name || !cursor.at("{")) return base;
  Expr derivation = parse_expression(cursor);
  if (derivation.kind != ExprKind::Tuple) cursor.fail("`;` after a derived tuple");
  derivation.kind = ExprKind::Derivation;
  derivation.location.range = cursor.range_from(start);
  derivation.operands.insert(derivation.operands.begin(), std::move(base));
  return derivation;
}

Expr parse_enclosed(Cursor& cursor, std::string_view open, std::string_view close) {
  cursor.expect(open);
  Expr inner = parse_expression(cursor);
  cursor.expect(close);
  return inner;
}

Expr parse_angled(Cursor& cursor) {
  cursor.expect("<");
  Expr inner = parse_sum(cursor);
  cursor.expect(">");
  return inner;
}

}  // namespace croq::frontend
