#include "codegen/print/fragments.h"

#include <algorithm>

#include "codegen/print/copies.h"
#include "codegen/print/mmas.h"
#include "ir/fragment_layout.h"

namespace croq::codegen {
namespace {

constexpr int kGroup = 8;

Term lane_of(Function& function) { return function.algebra.thread() % ir::kWarpSize; }

/// Whether the position holds an element of the part.
Condition holds(Function& function, const FragmentRef& part, const Term& nth_row,
                const Term& nth_column) {
  Algebra& algebra = function.algebra;
  Condition condition = algebra.less(part.layout.row(algebra.thread(), nth_row), part.rows);
  if (part.columns == 0) return condition;
  return condition & algebra.less(part.layout.column(algebra.thread(), nth_column), part.columns);
}

}  // namespace

int FragmentRef::rows_per_thread() const { return ir::rows_per_thread(rows, layout.warps); }

int FragmentRef::columns_per_thread() const {
  const int width = ir::kLanesPerRow * layout.run;
  return std::max((padded ? layout.groups : (columns + width - 1) / width) * layout.run, 1);
}

std::string FragmentRef::element(Function& function, const Term& nth_row,
                                 const Term& nth_column) const {
  return fmt::format("{}.at[{}]", name,
                     function.index(layout.slot(first_row + nth_row, first_column + nth_column)));
}

std::string FragmentRef::words(Function& function, const Term& nth_row,
                               const Term& nth_column) const {
  const Term slot = layout.slot(first_row + nth_row, first_column + nth_column);
  return fmt::format("&{}.word[{}]", name, function.index(slot * ir::byte_size(layout.type) / 4));
}

namespace {

/// `tile` is the view's, or one fragment of the array that it spans.
FragmentRef part_of(Function& function, ir::ViewId view, const Tile& tile) {
  const FragmentPlan& plan = function.plan->fragments.at(tile.buffer);
  const FragmentLayout& layout = plan.layout;
  const ir::Buffer& buffer = function.kernel[tile.buffer];
  const size_t rank = buffer.shape.size() - buffer.array_rank;
  const auto refuse = [&] {
    return Inexpressible{function.kernel[view].location,
                         "a part of a fragment that is not whole tiles of 16 by 8"};
  };
  if (function.kernel[view].frame != ir::Frame::Direct || tile.rank() != rank) throw refuse();
  FragmentRef part{
      function.name(tile.buffer), layout, layout.rows, layout.columns, 0, 0, plan.for_mma};
  for (int axis = 0; axis < buffer.array_rank; ++axis) {
    part.name += fmt::format("[{}]", function.index(tile.axes[axis].origin));
  }
  if (plan.for_mma) return part;
  const auto start = [&](int nth, int unit, int& extent) {
    const TileAxis& axis = tile.axis(nth);
    if (!axis.extent.constant() || axis.origin % unit != 0) throw refuse();
    extent = static_cast<int>(*axis.extent.constant());
    return axis.origin / unit * 2;
  };
  part.first_row = start(0, ir::kSlabRows * layout.warps, part.rows);
  if (rank == 2) part.first_column = start(1, kGroup, part.columns);
  return part;
}

}  // namespace

FragmentRef fragment_of(Function& function, ir::ViewId view) {
  return part_of(function, view, function.tile(view));
}

FragmentRef declare_fragment(Function& function, std::string_view name,
                             const FragmentLayout& layout) {
  FragmentRef part{.name = function.out.claim(name),
                   .layout = layout,
                   .rows = layout.rows,
                   .columns = layout.columns,
                   .padded = true};
  function.out.line("cq::Fragment<{}, {}> {};", type_name(layout.type), layout.slots(), part.name);
  return part;
}

void each_position(Function& function, int rows, int columns,
                   const std::function<void(const Term&, const Term&)>& body) {
  function.loop("r", rows, Unroll::Whole, [&](const Term& row) {
    function.loop("col", columns, Unroll::Whole, [&](const Term& column) { body(row, column); });
  });
}

Index matrix_row(Function& function, const FragmentLayout& layout, const Term& slab,
                 const Term& pair, bool transposed) {
  const Term lane = lane_of(function);
  const bool half_slab = layout.rows == kGroup;
  const Term top =
      (slab * layout.warps + function.algebra.thread() / ir::kWarpSize % layout.warps) *
      ir::kSlabRows;
  const Term half = half_slab ? 0 : lane / kGroup % 2;
  const Term group = pair * 2 + lane / (half_slab ? kGroup : ir::kSlabRows) % 2;
  const Term left = group * (ir::kLanesPerRow * layout.run);
  if (transposed) return {top + half * kGroup, left + lane % kGroup};
  return {top + half * kGroup + lane % kGroup, left};
}

Matrix::Matrix(Function& function, ir::ViewId view, bool transposed)
    : function_(&function),
      tile_(function.tile(view)),
      transposed_(transposed),
      location_(function.kernel[view].location) {
  if (function.kernel.buffer_of(view).storage == ir::Storage::Fragment) {
    fragment_ = fragment_of(function, view);
  } else {
    require_inside(function, view, location_);
    for (TileAxis& axis : tile_.axes) std::tie(axis.first, axis.last) = std::pair(0, axis.extent);
    tile_ = bind_tile(function, tile_);
  }
  if (transposed) tile_ = tile_.transposed();
}

Matrix Matrix::gathered() const {
  Matrix all = *this;
  if (!fragment_) return all;
  all.fragment_->name = function_->out.claim("operand");
  function_->out.line("const auto& {} = cq::gather({});", all.fragment_->name, fragment_->name);
  return all;
}

Matrix Matrix::from_column(const Term& start) const {
  Matrix rest = *this;
  rest.tile_ = tile_.slice(1, start, tile_.axis(1).extent - start);
  rest.first_column_ = first_column_ + start;
  return rest;
}

std::string Matrix::at(const LaneCoordinate& row, const Term& whole_row,
                       const LaneCoordinate& column, const Condition& valid) const {
  Function& function = *function_;
  std::string zero = type_name(type()) + "{}";
  if (valid.refuted) return zero;
  if (!fragment_) {
    std::string text = function.element(
        tile_, tile_.rank() == 2 ? Index{whole_row, column.value} : Index{whole_row});
    if (ir::is_integer(type()) && ir::bit_width(type()) < 8) {
      text = fmt::format("cq::wrap<{}>({})", ir::bit_width(type()), text);
    }
    return valid.always() ? text : fmt::format("({} ? {} : {})", function.value(valid), text, zero);
  }
  if (fragment_->layout.warps > 1 && (transposed_ || row.value == whole_row)) {
    throw Inexpressible{location_, "a move of a fragment's elements between warps"};
  }
  LaneCoordinate down = row;
  LaneCoordinate across{column.value + first_column_, column.start + first_column_, column.width};
  if (transposed_) std::swap(down, across);
  const Term rows_before = fragment_->first_row * kGroup;
  const Term columns_before = fragment_->first_column * ir::kLanesPerRow;
  const auto span = [](const LaneCoordinate& coordinate) {
    return (coordinate.width + kGroup - 1) / kGroup;
  };
  const std::string text = fmt::format(
      "cq::fetch<{}, {}, {}>({}, {}, {}, {}, {})", fragment_->layout.groups, span(across),
      span(down), fragment_->name, function.index((down.start + rows_before) / kGroup),
      function.index((across.start + columns_before) / kGroup),
      function.index(down.value + rows_before), function.index(across.value + columns_before));
  return valid.always() ? text : fmt::format("cq::keep_if({}, {})", function.value(valid), text);
}

bool Matrix::try_matrix_loads(const FragmentRef& to) const {
  Function& function = *function_;
  const FragmentLayout& layout = to.layout;
  const int bytes = tile_.element_bytes();
  const int pair_columns = 2 * ir::kLanesPerRow * layout.run;
  const bool half_slab = layout.rows == kGroup && layout.warps == 1;
  if (!function.plan->features.warp_mma ||
      function.kernel[tile_.buffer].storage != ir::Storage::Shared || type() != layout.type ||
      layout.run * bytes != 4 || tile_.rank() != 2 ||
      (to.rows % (ir::kSlabRows * layout.warps) != 0 && !half_slab) ||
      to.columns % pair_columns != 0 || to.columns != to.columns_per_thread() * ir::kLanesPerRow ||
      !function.algebra.less_equal(to.columns, tile_.axis(1).extent).always()) {
    return false;
  }
  const Tile part = tile_.slice(1, 0, to.columns);
  const bool transposed = part.axis(1).stride != 1;
  if ((transposed && bytes != 2) ||
      !(transposed ? part.transposed() : part)
           .splits_into_runs(function.algebra, kChunkBytes / bytes, ir::Edge::Fault)
           .always()) {
    return false;
  }
  each_position(function, to.rows_per_thread() / 2, to.columns / pair_columns,
                [&](const Term& slab, const Term& pair) {
                  function.out.line(
                      "cq::load_matrices{}<{}>({}, {});", transposed ? "_transposed" : "",
                      half_slab ? 2 : 4, to.words(function, slab * 2, pair * 2 * layout.run),
                      function.address(part, matrix_row(function, layout, slab, pair, transposed)));
                });
  return true;
}

void Matrix::print_load(const FragmentRef& to, ir::Type via) const {
  Function& function = *function_;
  if (via == type() && try_matrix_loads(to)) return;
  const FragmentLayout& layout = to.layout;
  const Term thread = function.algebra.thread();
  const bool in_place = fragment_ && !transposed_ && layout.run == fragment_->layout.run &&
                        layout.warps == fragment_->layout.warps;
  each_position(
      function, to.rows_per_thread(), to.columns_per_thread(), [&](const Term& r, const Term& c) {
        const Term column = layout.column(thread, c);
        Condition valid = holds(function, to, r, c);
        if (tile_.rank() == 2) valid &= function.algebra.less(column, tile_.axis(1).extent);
        std::string text;
        if (in_place) {
          text = fragment_->element(function, r, c + first_column_ / ir::kLanesPerRow);
          if (to.padded && !valid.always())
            text = fmt::format("cq::keep_if({}, {})", function.value(valid), text);
        } else {
          const int width = ir::kLanesPerRow * layout.run;
          text = at({r * kGroup + lane_of(function) / ir::kLanesPerRow, r * kGroup, kGroup},
                    layout.row(thread, r), {column, c / layout.run * width, width}, valid);
        }
        text = cast_text(cast_text(text, type(), via), via, layout.type);
        if (!to.is_whole() && !valid.always()) {
          text = fmt::format("cq::keep_if({}, {}, {})", function.value(valid), text,
                             to.element(function, r, c));
        }
        function.out.line("{} = {};", to.element(function, r, c), text);
      });
}

namespace {

void fill_each(Function& function, const ir::Fill& fill, const Tile& tile, bool implied) {
  if (tile.rank() > 0 && tile.visible.front() < function.kernel[tile.buffer].array_rank) {
    return function.loop("nth", tile.axis(0).extent, Unroll::Whole, [&](const Term& nth) {
      Tile one = tile.slice(0, nth, 1);
      one.visible.erase(one.visible.begin());
      fill_each(function, fill, one, implied);
    });
  }
  const FragmentRef to = part_of(function, fill.destination, tile);
  if (implied && to.is_whole()) {
    // A fragment that several MMAs start afresh keeps its registers, or each would get its own.
    const auto refills = [&](ir::StmtId id) {
      return function.kernel[std::get<ir::Fill>(function.kernel[id].op).destination].buffer ==
             tile.buffer;
    };
    if (std::ranges::count_if(function.plan->implied_fills, refills) == 1)
      function.out.line("cq::forget({});", to.name);
    return;
  }
  const std::string value = function.value(fill.value);
  each_position(
      function, to.rows_per_thread(), to.columns_per_thread(), [&](const Term& r, const Term& c) {
        function.when(to.is_whole() ? Condition{} : holds(function, to, r, c),
                      [&] { function.out.line("{} = {};", to.element(function, r, c), value); });
      });
}

}  // namespace

void print_fragment_fill(Function& function, const ir::Fill& fill, bool implied) {
  fill_each(function, fill, function.tile(fill.destination), implied);
}

void print_fragment_move(Function& function, const ir::MoveFragment& move) {
  const ir::BufferId destination = function.kernel[move.destination].buffer;
  const auto plan = function.plan->fragments.find(destination);
  if (plan == function.plan->fragments.end()) return print_fragment_store(function, move);
  const FragmentRef to = fragment_of(function, move.destination);
  if (plan->second.metadata_of)
    return print_metadata_load(function, plan->second.metadata_of, move.source, to.name);
  const Matrix from(function, move.source, move.transposed != to.layout.transposed);
  if (function.kernel[move.source].buffer != destination || !move.transposed) {
    return from.print_load(to, function.kernel[destination].type);
  }
  // A fragment that is transposed in place must be read whole before any of it changes.
  FragmentRef copy = to;
  copy.name = function.out.claim("moved");
  function.out.line("auto {} = {};", copy.name, to.name);
  from.print_load(copy, from.type());
  function.out.line("{} = {};", to.name, copy.name);
}

void print_combine_rows(Function& function, const ir::CombineRows& combine) {
  const FragmentRef part = fragment_of(function, combine.fragment);
  const std::string type = type_name(part.layout.type);
  const char* operation = combine.op == ir::Op::Add   ? "add"
                          : combine.op == ir::Op::Max ? "max"
                                                      : "min";
  function.loop("r", part.rows_per_thread(), Unroll::Whole, [&](const Term& r) {
    const std::string own = part.element(function, r, 0);
    for (const int distance : {1, 2}) {
      const std::string other =
          fmt::format("cq::shuffle({}, {} ^ {})", own, function.thread_name, distance);
      if (combine.op == ir::Op::Add && ir::is_float(part.layout.type)) {
        function.out.line("{0} = {0} + {1};", own, other);
      } else {
        function.out.line("{0} = cq::{1}<{2}>({0}, {3});", own, operation, type, other);
      }
    }
  });
}

void print_apply(Function& function, const ir::Apply& apply,
                 const std::function<void(const ir::Region&)>& print_region) {
  Algebra& algebra = function.algebra;
  const int threads = ir::unit_size(apply.owner, function.plan->threads.value_or(0));
  const FragmentLayout layout{.warps = std::max(threads / ir::kWarpSize, 1)};
  const auto visit = [&](ir::VariableId variable, const Term& value, int extent,
                         const std::function<void()>& body) {
    function.when(algebra.less(value, extent), [&] {
      const std::string text = function.index(value);
      const std::string type = function.declared_type(variable);
      function.out.line("const {} {} = {};", type, function.declare(variable), text);
      body();
    });
  };
  function.loop("r", ir::rows_per_thread(apply.rows, layout.warps), Unroll::Whole,
                [&](const Term& r) {
                  visit(apply.row, layout.row(algebra.thread(), r), apply.rows, [&] {
                    function.apply = {r, 0};
                    print_region(apply.row_body);
                    if (apply.columns == 0) return print_region(apply.element_body);
                    function.loop("col", ir::columns_per_thread(apply.columns), Unroll::Whole,
                                  [&](const Term& c) {
                                    function.apply = {r, c};
                                    visit(apply.column, layout.column(algebra.thread(), c),
                                          apply.columns, [&] { print_region(apply.element_body); });
                                  });
                  });
                });
  function.apply.reset();
}

}  // namespace croq::codegen
