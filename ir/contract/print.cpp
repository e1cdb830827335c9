#include <fmt/core.h>

#include <algorithm>

#include "ir/contract.h"
#include "ir/infix.h"
#include "support/text.h"

namespace croq::ir {
namespace {

class FormulaPrinter {
 public:
  explicit FormulaPrinter(const Kernel& kernel) : kernel_(kernel), contract_(contract_of(kernel)) {}

  /// In parentheses unless it binds at least as tightly as `least`.
  std::string print(FormulaId id, int least = kSelect) const {
    const Formula& formula = contract_[id];
    const std::vector<FormulaId>& in = formula.operands;
    switch (formula.form) {
      case Form::Literal: return literal(formula);
      case Form::Variable: return kernel_[formula.variable].name;
      case Form::Index: return contract_[formula.index].name;
      case Form::Extent:
        return fmt::format("{}.span({})", to_string(kernel_, formula.tensor), formula.integer);
      case Form::Element:
        return fmt::format(fmt::runtime(formula.is_old ? "old({}){}" : "{}{}"),
                           to_string(kernel_, formula.tensor), subscripts(in));
      case Form::Named: return contract_[formula.definition].name + subscripts(in);
      case Form::Convert:
        return contract_[in[0]].sort == Sort::Real && formula.sort == Sort::Integer
                   ? fmt::format("__to<s64>({})", print(in[0]))
                   : print(in[0], least);
      case Form::Operation: return operation(formula, least);
      case Form::Function: return fmt::format("{}({})", formula.function->name, list(in));
      case Form::Reduction:
        return fmt::format("{}({}: {})", name_of(formula.op), range({formula.index, in[0], in[1]}),
                           print(in[2]));
      case Form::Distinct:
        return fmt::format("distinct({}{}{})", to_string(kernel_, formula.tensor),
                           in.empty() ? "" : ", ", list(in));
    }
    return {};
  }

  std::string print(const Clause& clause) const {
    std::vector<std::string> ranges;
    for (const IndexRange& one : clause.ranges) {
      if (!one.is_implied) ranges.push_back(range(one));
    }
    return (ranges.empty() ? "" : "for " + joined(ranges) + ": ") + print(clause.subject) +
           (clause.filter ? " if " + print(clause.filter) : "");
  }

 private:
  static std::string_view name_of(Op op) {
    if (op == Op::Add) return "sum";
    if (op == Op::And) return "all";
    if (op == Op::CeilDiv) return "cdiv";
    return op == Op::Max ? "max" : "min";
  }

  static std::string literal(const Formula& formula) {
    if (formula.sort == Sort::Bool) return formula.integer != 0 ? "true" : "false";
    if (formula.sort == Sort::Integer) return std::to_string(formula.integer);
    const auto narrow = static_cast<float>(formula.real);
    return narrow == formula.real ? fmt::format("{}", narrow) : fmt::format("{}", formula.real);
  }

  std::string list(const std::vector<FormulaId>& ids) const {
    std::vector<std::string> texts;
    texts.reserve(ids.size());
    for (const FormulaId id : ids) texts.push_back(print(id));
    return joined(texts);
  }

  std::string subscripts(const std::vector<FormulaId>& ids) const {
    return ids.empty() ? "" : "[" + list(ids) + "]";
  }

  std::string range(const IndexRange& one) const {
    const std::string low = print(one.low, kShift);
    return fmt::format("{}{} < {}", low == "0" ? "" : low + " <= ", contract_[one.index].name,
                       print(one.high, kShift));
  }

  static const Infix* infix_of(const Formula& formula) {
    const auto* found = std::ranges::find(kInfix, formula.op, &Infix::op);
    return formula.form == Form::Operation && found != kInfix.end() ? found : nullptr;
  }

  /// Whether it is `a < b && b < c` as `a < b < c` makes it.
  bool is_chain(const Formula& formula) const {
    if (formula.op != Op::And) return false;
    const Formula& first = contract_[formula.operands[0]];
    const Formula& second = contract_[formula.operands[1]];
    const auto orders = [](const Formula& part) {
      return infix_of(part) != nullptr && infix_of(part)->precedence == kOrder;
    };
    return orders(first) && orders(second) && first.operands[1] == second.operands[0];
  }

  std::string operation(const Formula& formula, int least) const {
    const std::vector<FormulaId>& in = formula.operands;
    const auto bracket = [&](const std::string& text, int own) {
      return own < least ? "(" + text + ")" : text;
    };
    if (is_chain(formula)) {
      const Formula& second = contract_[in[1]];
      return bracket(fmt::format("{} {} {}", print(in[0]), infix_of(second)->text,
                                 print(second.operands[1], kShift)),
                     kAnd);
    }
    if (const Infix* infix = infix_of(formula)) {
      return bracket(fmt::format("{} {} {}", print(in[0], infix->precedence), infix->text,
                                 print(in[1], infix->precedence + 1)),
                     infix->precedence == kBitwise ? kSelect : infix->precedence);
    }
    if (formula.op == Op::Select) {
      return bracket(
          fmt::format("{} ? {} : {}", print(in[0], kOr), print(in[1], kOr), print(in[2], kOr)),
          kSelect);
    }
    if (formula.op == Op::Not || formula.op == Op::BitNot)
      return bracket((formula.op == Op::Not ? "!" : "~") + print(in[0], kBitwise + 1), kUnary);
    return fmt::format("{}({})", name_of(formula.op), list(in));
  }

  const Kernel& kernel_;
  const Contract& contract_;
};

}  // namespace

std::string to_string(const Kernel& kernel, FormulaId id) {
  return FormulaPrinter(kernel).print(id);
}

std::string to_string(const Kernel& kernel, const Clause& clause) {
  return FormulaPrinter(kernel).print(clause);
}

std::string to_string(const Kernel& kernel, TensorRef tensor) {
  return tensor.parameter == TensorRef::kResult ? "result"
                                                : kernel.parameters[tensor.parameter].name;
}

}  // namespace croq::ir
