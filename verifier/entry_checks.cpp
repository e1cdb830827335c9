#include "verifier/entry_checks.h"

#include <algorithm>

#include "ir/builder.h"
#include "support/codes/fault.h"

namespace croq::verifier {
namespace {

using ir::ExprId;
using ir::Op;

/// Writes a term over the inputs as `S64` arithmetic.
class Writer {
 public:
  Writer(const Subject& subject, ir::Kernel& kernel) : subject_(subject), build_(kernel) {}

  ExprId write(Term term) {
    std::vector<ExprId> parts;
    for (const Term operand : term->operands) parts.push_back(write(operand));
    switch (term->kind) {
      case Kind::Linear:
        for (size_t nth = 0; nth < parts.size(); ++nth) {
          parts[nth] = build_.binary(Op::Mul, parts[nth], number(term->coefficients[nth]));
        }
        return fold(Op::Add, number(term->constant), parts);
      case Kind::Product: return fold(Op::Mul, number(1), parts);
      case Kind::Symbol: {
        const auto input = std::ranges::find(subject_.inputs, term, &Input::symbol);
        return build_.cast(build_.variable(input->variable), ir::Type::S64);
      }
      case Kind::Div:
        return build_.binary(
            Op::Div, build_.binary(Op::Sub, parts[0], floor_remainder(term, parts)), parts[1]);
      case Kind::Mod: return floor_remainder(term, parts);
      case Kind::Min: return build_.binary(Op::Min, parts[0], parts[1]);
      case Kind::Choice: return build_.select(parts[0], parts[1], parts[2]);
      case Kind::Call: throw TooComplex();
      case Kind::AtMostZero: return build_.binary(Op::LessEqual, parts[0], number(0));
      case Kind::IsZero: return build_.binary(Op::Equal, parts[0], number(0));
      case Kind::And: return fold(Op::And, build_.boolean(true), parts);
      case Kind::Not: return build_.unary(Op::Not, parts[0]);
    }
    return {};
  }

 private:
  ExprId number(Wide value) { return build_.integer(static_cast<int64_t>(value), ir::Type::S64); }

  ExprId fold(Op op, ExprId result, const std::vector<ExprId>& parts) {
    for (const ExprId part : parts) result = build_.binary(op, result, part);
    return result;
  }

  ExprId floor_remainder(Term division, const std::vector<ExprId>& parts) {
    const ExprId truncated = build_.binary(Op::Rem, parts[0], parts[1]);
    if (division[0]->range.low >= 0) return truncated;
    return build_.binary(Op::Rem, build_.binary(Op::Add, truncated, parts[1]), parts[1]);
  }

  const Subject& subject_;
  ir::Builder build_;
};

}  // namespace

ir::Kernel with_entry_checks(const Subject& subject, const Requirements& requirements) {
  ir::Kernel kernel = subject.kernel;
  ir::Region checks;
  for (const Requirement& requirement : requirements) {
    if (requirement.condition.empty()) continue;
    const ir::Assert check{.condition = Writer(subject, kernel).write(requirement.condition),
                           .code = &codes::kAssertFailed,
                           .message = "this kernel is right only if " + requirement.text,
                           .precondition = true};
    checks.push_back(kernel.stmts.add({check, kernel.location}));
  }
  kernel.body.insert(kernel.body.begin(), checks.begin(), checks.end());
  return kernel;
}

}  // namespace croq::verifier
