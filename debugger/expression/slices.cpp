#include "debugger/expression/slices.h"

#include <fmt/core.h>

#include <cmath>
#include <optional>
#include <string>
#include <utility>

#include "ir/builder.h"
#include "support/error.h"
#include "support/text.h"

namespace croq::debugger {
namespace {

using ir::ExprId;
using ir::Op;
using ir::Type;

Number integer(Type type, int64_t value) { return {type, {value}}; }

void pick(Translation& translation, ir::Axis& axis, ExprId index, const std::string& place) {
  const ExprId checked = translation.define(Type::S64, [=, axis = axis](Calculator& calculator) {
    const int64_t at = calculator.index(index);
    const int64_t extent = calculator.index(axis.extent);
    if (at >= 0 && at < extent) return integer(Type::S64, at);
    throw UsageError(
        fmt::format("index {} is outside {}, which holds 0 to {}", at, place, extent - 1));
  });
  ir::Builder build(translation.lowering.kernel());
  axis.origin = build.wide(Op::Add, axis.origin, checked);
  axis.extent = build.integer(1);
  axis.squeezed = true;
}

void narrow(Translation& translation, ir::Axis& axis, const Subscript& range,
            const std::string& place) {
  if (!range.first && !range.end) return;
  const auto ends = [=, axis = axis](Calculator& calculator) {
    const int64_t extent = calculator.index(axis.extent);
    const int64_t first = range.first ? calculator.index(range.first) : 0;
    const int64_t end = range.end ? calculator.index(range.end) : extent;
    if (first >= 0 && first < end && end <= extent) return std::pair(first, end);
    throw UsageError(
        fmt::format("{}:{} is not a range within {}, which is 0:{}", first, end, place, extent));
  };
  const ExprId start = translation.define(Type::S64, [ends](Calculator& calculator) {
    return integer(Type::S64, ends(calculator).first);
  });
  const Type type = translation.lowering.kernel()[axis.extent].type;
  axis.extent = translation.define(type, [ends, type](Calculator& calculator) {
    const auto [first, end] = ends(calculator);
    return integer(type, end - first);
  });
  axis.origin = ir::Builder(translation.lowering.kernel()).wide(Op::Add, axis.origin, start);
}

/// Joins what `map` makes of each element that is inside. It is absent if none is.
template <typename Map>
std::optional<Number> fold(Calculator& calculator, const ir::View& view, Op op, const Map& map) {
  const Slice slice = calculator.slice(view);
  ElementReader read(calculator.viewpoint(), *slice.allocation);
  std::optional<Number> result;
  slice.each([&](int64_t element) {
    if (element < 0) return;
    const Number next = map(read(element));
    result = result ? Calculator::binary(op, *result, next) : next;
  });
  return result;
}

/// The type that the language gives to `__min` of two such elements.
Type type_of_extremes(Translation& translation, const Term::Tile& tile) {
  frontend::ExpressionLowering& lowering = translation.lowering;
  const frontend::ast::Expr element =
      lowering.quote(frontend::ExpressionLowering::Number{element_of(translation, tile)});
  const auto least = lowering.lower(
      {.kind = frontend::ast::ExprKind::Builtin, .text = "__min", .operands = {element, element}});
  return lowering.kernel()[std::get<frontend::ExpressionLowering::Number>(least.value).value].type;
}

}  // namespace

Term::Tile from_zero(Translation& translation, ir::View view) {
  ir::Builder build(translation.lowering.kernel());
  const ExprId zero = build.integer(0, Type::S64);
  for (ir::Axis& axis : view.axes) {
    if (axis.squeezed) continue;
    view.offset = build.wide(Op::Add, view.offset, build.wide(Op::Mul, axis.origin, axis.stride));
    axis.low = build.wide(Op::Max, build.wide(Op::Sub, axis.low, axis.origin), zero);
    axis.high = build.wide(Op::Min, build.wide(Op::Sub, axis.high, axis.origin), axis.extent);
    axis.origin = zero;
  }
  view.frame = ir::Frame::Strided;
  return {std::move(view)};
}

Term::Tile subscripted(Translation& translation, Term::Tile tile,
                       std::span<const Subscript> subscripts) {
  const std::string name = translation.lowering.kernel()[tile.view.buffer].name;
  const int array_axes = tile.array_axes;
  size_t nth = 0;
  for (ir::Axis& axis : tile.view.axes) {
    if (axis.squeezed) continue;
    if (nth == subscripts.size()) return tile;
    const std::string place = fmt::format("dimension {} of `{}`", nth, name);
    if (subscripts[nth].is_range) {
      narrow(translation, axis, subscripts[nth], place);
    } else {
      pick(translation, axis, subscripts[nth].first, place);
      if (std::cmp_less(nth, array_axes)) --tile.array_axes;
    }
    ++nth;
  }
  if (nth == subscripts.size()) return tile;
  throw UsageError(fmt::format("this part of `{}` has {}, not {}", name,
                               counted(static_cast<int64_t>(nth), "dimension"), subscripts.size()));
}

Term::Slots slot_of(Translation& translation, const Term::Slots& slots,
                    std::span<const Subscript> subscripts) {
  constexpr const char* kRule = "a slot takes one index, of 0 or more";
  if (subscripts.size() != 1 || subscripts[0].is_range) throw UsageError(kRule);
  return {translation.define(Type::S64, [=, index = subscripts[0].first](Calculator& calculator) {
    const int64_t order = calculator.index(index);
    if (order < 0) throw UsageError(kRule);
    return integer(Type::S64, calculator.index(slots.first) + order % slots.count);
  })};
}

ExprId element_of(Translation& translation, const Term::Tile& tile) {
  return translation.define(translation.lowering.kernel()[tile.view.buffer].type,
                            [view = tile.view](Calculator& calculator) {
                              return only_number(calculator.slice(view), calculator.viewpoint());
                            });
}

bool is_reduction(std::string_view function) {
  return function == "sum" || function == "min" || function == "max" || function == "isnan" ||
         function == "isinf";
}

ExprId reduced(Translation& translation, std::string_view function, const Term::Tile& tile) {
  const Type element = translation.lowering.kernel()[tile.view.buffer].type;
  const auto define = [&](Type type, Op op, auto map) {
    return translation.define(
        type, [=, view = tile.view, name = std::string(function)](Calculator& calculator) {
          if (const auto result = fold(calculator, view, op, map)) return *result;
          if (op == Op::Add) return Number{type};
          throw UsageError(fmt::format("`{}` needs at least one element", name));
        });
  };
  const auto converted = [&](Type type, Op op) {
    return define(type, op, [type](const Number& next) { return Calculator::cast(next, type); });
  };
  if (function == "sum") {
    const Type whole = element == Type::U64 ? Type::U64 : Type::S64;
    return converted(ir::is_float(element) ? Type::F64 : whole, Op::Add);
  }
  if (function == "min" || function == "max")
    return converted(type_of_extremes(translation, tile), function == "min" ? Op::Min : Op::Max);
  return define(Type::Bool, Op::BitOr, [wants_nan = function == "isnan"](const Number& next) {
    const Number wide = Calculator::cast(next, Type::F64);
    const bool holds = wants_nan ? std::isnan(wide.value.real) : std::isinf(wide.value.real);
    return Number{Type::Bool, {holds ? 1 : 0}, wide.mark};
  });
}

}  // namespace croq::debugger
