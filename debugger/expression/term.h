#pragma once

#include <functional>
#include <utility>
#include <variant>
#include <vector>

#include "debugger/expression/calculator.h"
#include "frontend/expression_lowering.h"
#include "ir/builder.h"

namespace croq::debugger {

/// What an expression stands for, as IR that holds for any thread at one instruction.
struct Term {
  struct Scalar {
    frontend::ExpressionLowering::Number number;
    /// Set if it is just this variable.
    ir::VariableId variable;
  };
  using List = frontend::ExpressionLowering::Numbers;
  /// With every axis squeezed it is one element, which can be watched as well as read.
  struct Tile {
    ir::View view;
    /// The leading axes that are dimensions of an array.
    int array_axes = 0;
  };
  /// As `Signals`.
  struct Slots {
    ir::ExprId first;
    int count = 1;
  };
  /// The case whose number the selector has.
  struct Choice {
    ir::ExprId selector;
    std::vector<Term> cases;
  };

  std::variant<Scalar, List, Tile, Slots, Choice> form;
};

/// A term, and all that it refers to.
struct Translation {
  Translation(const ir::Kernel& kernel, const ir::Target& target) : lowering(kernel, target) {}

  /// A new variable with the value that `compute` gives.
  ir::ExprId define(ir::Type type, std::function<Number(Calculator&)> compute) {
    const ir::VariableId id = lowering.kernel().variables.add({.name = "...", .type = type});
    definitions[id] = std::move(compute);
    return ir::Builder(lowering.kernel()).variable(id);
  }

  frontend::ExpressionLowering lowering;
  Calculator::Definitions definitions;
  Term term;
};

}  // namespace croq::debugger
