#include <fmt/core.h>

#include <algorithm>

#include "debugger/expression/arithmetic.h"
#include "debugger/expression/expression.h"
#include "ir/fragment_layout.h"
#include "support/error.h"
#include "support/text.h"

namespace croq::debugger {
namespace {

using Kind = Expression::Kind;
using Arguments = std::span<const Expression>;

/// The number of threads that `$thread`, `$warp` or `$warpgroup` counts in.
std::optional<int> unit_named(std::string_view name) {
  if (name == "$thread") return 1;
  if (name == "$warp") return ir::kWarpSize;
  return name == "$warpgroup" ? std::optional(ir::kWarpgroupSize) : std::nullopt;
}

class Evaluator {
 public:
  explicit Evaluator(const Viewpoint& viewpoint) : viewpoint_(viewpoint) {}

  Value value(const Expression& expression) const {
    const std::vector<Expression>& operands = expression.operands;
    switch (expression.kind) {
      case Kind::Literal: return expression.literal;
      case Kind::Name: return name(expression.text);
      case Kind::Unary:
        if (expression.text == "|")
          return integer_number(interp::element_count(shape_of(value(operands[0]))));
        return apply_operator(expression.text, number(operands[0]));
      case Kind::Binary: return binary(expression);
      case Kind::Conditional: return value(operands[number(operands[0]).is_true() ? 1 : 2]);
      case Kind::Call: return call(expression);
      case Kind::Member: return member(expression);
      case Kind::Range:
      case Kind::Absent: break;
    }
    throw UsageError("a range can only be an index");
  }

  Number number(const Expression& expression) const { return to_number(value(expression)); }

 private:
  Number to_number(const Value& given) const {
    if (const auto* plain = std::get_if<Number>(&given)) return *plain;
    const auto* slice = std::get_if<Slice>(&given);
    if (slice == nullptr) throw UsageError("a number is needed here");
    if (slice->size() != 1) {
      throw UsageError(fmt::format("a number is needed here, not [{}] elements of `{}`",
                                   joined(slice->shape()), slice->allocation->name));
    }
    return ElementReader(
        viewpoint_, *slice->allocation)(slice->element(std::vector<int64_t>(slice->axes.size())));
  }

  /// The limit keeps products of indices and strides within 64 bits.
  int64_t integer(const Expression& expression) const {
    const Number given = number(expression);
    if (ir::is_float(given.type)) throw UsageError("an index must be an integer");
    if (given.mark == Mark::Unwritten) throw UsageError("an index has no value yet");
    if (given.value.integer < INT32_MIN || given.value.integer > INT32_MAX) {
      throw UsageError(fmt::format("{} is too large for an index", given.value.integer));
    }
    return given.value.integer;
  }

  static std::vector<int64_t> shape_of(const Value& given) {
    if (const auto* shape = std::get_if<Shape>(&given)) return shape->extents;
    return to_slice(given).shape();
  }

  static Slice to_slice(const Value& given) {
    if (const auto* slice = std::get_if<Slice>(&given)) return *slice;
    throw UsageError("a buffer or a tile is needed here");
  }

  Value name(const std::string& text) const {
    if (const auto unit = unit_named(text)) return integer_number(viewpoint_.thread / *unit);
    if (const auto entity = viewpoint_.names.find(text, viewpoint_.pc()))
      return value_of(viewpoint_, *entity);
    const auto& all = viewpoint_.names.all();
    const auto elsewhere = std::ranges::find(all, text, &Names::Name::text);
    if (elsewhere == all.end())
      throw UsageError(fmt::format("there is no `{}` in this kernel", text));
    throw UsageError(fmt::format(
        "`{}`, of line {}, is not in scope where {} is", text, elsewhere->declared.line,
        viewpoint_.resident().op != nullptr ? fmt::format("thread {}", viewpoint_.thread)
                                            : "the host"));
  }

  Number binary(const Expression& expression) const {
    const Number left = number(expression.operands[0]);
    if (expression.text != "&&" && expression.text != "||") {
      return apply_operator(expression.text, left, number(expression.operands[1]));
    }
    const bool decided = left.is_true() == (expression.text == "||");
    return apply_operator("!=", decided ? left : number(expression.operands[1]), integer_number(0));
  }

  Value call(const Expression& expression) const {
    if (expression.operands.size() == 1) {
      const Value only = value(expression.operands[0]);
      if (const auto* slice = std::get_if<Slice>(&only); slice != nullptr && !slice->axes.empty()) {
        if (const auto result = reduce(expression.text, *slice)) return *result;
      }
      return apply_function(expression.text, std::vector{to_number(only)});
    }
    std::vector<Number> arguments;
    arguments.reserve(expression.operands.size());
    for (const Expression& operand : expression.operands) arguments.push_back(number(operand));
    return apply_function(expression.text, arguments);
  }

  /// Of a tile: `sum`, in 64 bits, `min` and `max`, and whether any element `isnan` or `isinf`.
  std::optional<Number> reduce(const std::string& function, const Slice& slice) const {
    const bool tests = function == "isnan" || function == "isinf";
    if (!tests && function != "sum" && function != "min" && function != "max") return std::nullopt;
    std::optional<Number> result;
    if (function == "sum")
      result = Number{ir::is_float(slice.allocation->tensor.type) ? ir::Type::F64 : ir::Type::S64};
    ElementReader read(viewpoint_, *slice.allocation);
    slice.each([&](int64_t element) {
      if (element < 0) return;
      Number next = read(element);
      if (tests) next = apply_function(function, {&next, 1});
      result = result ? apply_operator(function == "sum" ? "+"
                                       : tests           ? "max"
                                                         : function,
                                       *result, next)
                      : next;
    });
    if (!result) throw UsageError(fmt::format("`{}` needs at least one element", function));
    return tests ? apply_operator("!=", *result, integer_number(0)) : *result;
  }

  Value member(const Expression& expression) const {
    const Expression& object = expression.operands[0];
    const Arguments arguments = Arguments(expression.operands).subspan(1);
    const std::string& what = expression.text;
    if (what == "at" && object.kind == Kind::Member && object.text == "subspan") {
      return tile(to_slice(value(object.operands[0])), Arguments(object.operands).subspan(1),
                  arguments);
    }
    const Value given = value(object);
    if (what == "at") {
      if (arguments.empty()) throw UsageError("`.at` needs indices");
      const auto* signals = std::get_if<Signals>(&given);
      return signals != nullptr ? Value(slot(*signals, arguments))
                                : indexed(to_slice(given), arguments);
    }
    if (what == "data") return to_slice(given);
    if (what == "chunkat") return chunk(to_slice(given), arguments);
    if (what == "subspan") throw UsageError("`.subspan(...)` needs an `.at(...)` after it");
    if (what != "span")
      throw UsageError(fmt::format(
          "`.{}` is not known here; use [...], .at, .subspan, .chunkat or .span", what));
    const std::vector<int64_t> extents = shape_of(given);
    if (arguments.empty()) return Shape{extents};
    return integer_number(
        extents[checked(integer(arguments[0]), std::ssize(extents), "the shape")]);
  }

  static int64_t checked(int64_t index, int64_t extent, const std::string& place) {
    if (index >= 0 && index < extent) return index;
    throw UsageError(
        fmt::format("index {} is outside {}, which holds 0 to {}", index, place, extent - 1));
  }

  static void check_rank(const Slice& slice, size_t given, bool may_be_fewer) {
    if (given == slice.axes.size() || (may_be_fewer && given < slice.axes.size())) return;
    throw UsageError(fmt::format("this part of `{}` has {}, not {}", slice.allocation->name,
                                 counted(std::ssize(slice.axes), "dimension"), given));
  }

  /// As in the language, an event's order wraps round its slots.
  Signals slot(Signals signals, Arguments arguments) const {
    const int64_t order = integer(arguments[0]);
    if (arguments.size() != 1 || order < 0)
      throw UsageError("a slot takes one index, of 0 or more");
    return {signals.first + static_cast<int>(order % signals.count), 1};
  }

  Slice indexed(Slice slice, Arguments indices) const {
    check_rank(slice, indices.size(), true);
    for (size_t axis = indices.size(); axis-- > 0;) {
      const int64_t extent = slice.axes[axis].extent;
      const std::string place = fmt::format("dimension {} of `{}`", axis, slice.allocation->name);
      if (indices[axis].kind != Kind::Range) {
        slice.pick(axis, checked(integer(indices[axis]), extent, place));
        continue;
      }
      const std::vector<Expression>& ends = indices[axis].operands;
      const int64_t first = ends[0].kind == Kind::Absent ? 0 : integer(ends[0]);
      const int64_t end = ends[1].kind == Kind::Absent ? extent : integer(ends[1]);
      if (first < 0 || end > extent || first >= end) {
        throw UsageError(fmt::format("{}:{} is not a range within {}, which is 0:{}", first, end,
                                     place, extent));
      }
      slice.narrow(axis, first, end - first);
    }
    return slice;
  }

  Slice tile(Slice slice, Arguments extents, Arguments indices) const {
    check_rank(slice, extents.size(), false);
    check_rank(slice, indices.size(), false);
    for (size_t axis = 0; axis < indices.size(); ++axis) {
      const int64_t extent = integer(extents[axis]);
      if (extent < 1) throw UsageError("a tile's extents must be at least 1");
      const int64_t tiles = (slice.axes[axis].extent + extent - 1) / extent;
      const int64_t index = indices[axis].kind == Kind::Range ? 0 : integer(indices[axis]);
      slice.narrow(
          axis, checked(index, tiles, fmt::format("the tiles along dimension {}", axis)) * extent,
          extent);
    }
    return slice;
  }

  Slice chunk(Slice slice, Arguments indices) const {
    check_rank(slice, indices.size(), false);
    for (size_t axis = 0; axis < indices.size(); ++axis) {
      if (indices[axis].kind == Kind::Range) continue;
      const int64_t chunks = number(indices[axis]).bound.value_or(0);
      if (chunks < 1) throw UsageError("`.chunkat` needs parallel or loop indices, or `_`");
      const int64_t extent = slice.axes[axis].extent / chunks;
      slice.narrow(axis, checked(integer(indices[axis]), chunks, "the chunks") * extent, extent);
    }
    return slice;
  }

  const Viewpoint& viewpoint_;
};

}  // namespace

Value evaluate(const Expression& expression, const Viewpoint& viewpoint) {
  return Evaluator(viewpoint).value(expression);
}

Number evaluate_number(const Expression& expression, const Viewpoint& viewpoint) {
  return Evaluator(viewpoint).number(expression);
}

std::optional<std::string> unknown_name(const Expression& expression, const Names& names,
                                        uint32_t pc) {
  if (expression.kind == Kind::Name && !unit_named(expression.text) &&
      !names.find(expression.text, pc))
    return expression.text;
  for (const Expression& operand : expression.operands) {
    if (auto name = unknown_name(operand, names, pc)) return name;
  }
  return std::nullopt;
}

}  // namespace croq::debugger
