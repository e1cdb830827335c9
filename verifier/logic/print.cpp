#include <algorithm>

#include "verifier/logic/term.h"

namespace croq::verifier {
namespace {

/// How tightly a piece of text binds, loosest first.
enum class Binding : uint8_t { Choice, Or, And, Comparison, Sum, Product, Atom };

struct Text {
  std::string text;
  Binding binding;
};

Text print(Term term);

std::string operand(const Text& part, Binding at_least) {
  return part.binding < at_least ? "(" + part.text + ")" : part.text;
}

Text join(const std::vector<Term>& parts, const std::string& separator, Binding binding,
          Binding of_parts) {
  std::string text;
  for (const Term part : parts) {
    text += (text.empty() ? "" : separator) + operand(print(part), of_parts);
  }
  return {text, binding};
}

/// The language has no unary minus, so what is added comes first.
Text print_sum(Term sum) {
  if (sum.is_literal()) return {to_string(sum->constant), Binding::Atom};
  std::string added;
  std::string taken;
  const auto put = [&](const std::string& text, Wide sign) {
    if (sign < 0) taken += " - " + text;
    if (sign > 0) added += (added.empty() ? "" : " + ") + text;
  };
  for (size_t nth = 0; nth < sum->operands.size(); ++nth) {
    const Wide size = magnitude(sum->coefficients[nth]);
    put(operand(print(sum[nth]), Binding::Product) + (size == 1 ? "" : " * " + to_string(size)),
        sum->coefficients[nth]);
  }
  put(to_string(magnitude(sum->constant)), sum->constant);
  const bool single = sum->operands.size() == 1 && sum->constant == 0 && taken.empty();
  return {(added.empty() ? "0" : added) + taken, single ? Binding::Product : Binding::Sum};
}

/// Compares `difference` with zero, with what it subtracts moved to the right.
Text print_comparison(Term difference, const std::string& relation) {
  Polynomial left;
  for (const auto& [monomial, coefficient] : Polynomial(difference).monomials) {
    if (coefficient > 0) left.add(monomial, coefficient);
  }
  const Term first = left.build(difference.terms());
  const Term second = first - difference;
  if (!second.is_literal() && Polynomial(second).constant == -1 && relation != "==" &&
      relation != "!=") {
    return join({first, second + 1}, relation == "<=" ? " < " : " >= ", Binding::Comparison,
                Binding::Sum);
  }
  if (second.is_literal() && relation == ">") {
    return join({first, second + 1}, " >= ", Binding::Comparison, Binding::Sum);
  }
  return join({first, second}, " " + relation + " ", Binding::Comparison, Binding::Sum);
}

Text print_negation(Term denied) {
  if (denied.is_true()) return {"false", Binding::Atom};
  if (denied.is(Kind::AtMostZero)) return print_comparison(denied[0], ">");
  if (denied.is(Kind::IsZero)) return print_comparison(denied[0], "!=");
  std::vector<Term> options;
  for (const Term part : denied->operands) options.push_back(!part);
  return join(options, " || ", Binding::Or, Binding::Comparison);
}

Text print_call(const std::string& name, const std::vector<Term>& arguments) {
  return {name + "(" + join(arguments, ", ", Binding::Atom, Binding::Choice).text + ")",
          Binding::Atom};
}

Text print_division(Term term, const std::string& sign) {
  const Term divisor = term[1];
  if (sign == "/" && divisor.is_literal() &&
      Polynomial(term[0]).constant == divisor->constant - 1) {
    return print_call("cdiv", {term[0] - divisor + 1, divisor});
  }
  return {operand(print(term[0]), Binding::Product) + " " + sign + " " +
              operand(print(divisor), Binding::Atom),
          Binding::Product};
}

Text print(Term term) {
  switch (term->kind) {
    case Kind::Linear: return print_sum(term);
    case Kind::Product: return join(term->operands, " * ", Binding::Product, Binding::Atom);
    case Kind::Symbol: return {term->name, Binding::Atom};
    case Kind::Div: return print_division(term, "/");
    case Kind::Mod: return print_division(term, "%");
    case Kind::Min: return print_call("__min", term->operands);
    case Kind::Choice:
      return {operand(print(term[0]), Binding::Or) + " ? " +
                  join({term[1], term[2]}, " : ", Binding::Choice, Binding::Or).text,
              Binding::Choice};
    case Kind::Call: return print_call(term->function->name, term->operands);
    case Kind::AtMostZero: return print_comparison(term[0], "<=");
    case Kind::IsZero: return print_comparison(term[0], "==");
    case Kind::And:
      if (term.is_true()) return {"true", Binding::Atom};
      return join(term->operands, " && ", Binding::And, Binding::Comparison);
    case Kind::Not: return print_negation(term[0]);
  }
  return {};
}

}  // namespace

std::string to_string(Term term) { return print(term).text; }

}  // namespace croq::verifier
