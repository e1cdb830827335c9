#include "codegen/print/mmas.h"

#include <algorithm>

#include "codegen/print/copies.h"
#include "codegen/print/fragments.h"
#include "ir/fragment_layout.h"

namespace croq::codegen {
namespace {

using ir::Type;

constexpr int kGroup = 8;
/// The dense columns that 16 bits of metadata describe.
constexpr int kHalfWordColumns = 16;

/// Reads the metadata of a sparse A, 16 bits at a time.
class Metadata {
 public:
  Metadata(Function& function, ir::StmtId id, ir::ViewId source)
      : function_(function),
        mma_(std::get<ir::Mma>(function.kernel[id].op)),
        plan_(function.plan->mmas.at(id)),
        tile_(function.tile(source)) {
    if (function.kernel.buffer_of(source).storage == ir::Storage::Fragment || tile_.rank() != 2) {
      throw Inexpressible{function.kernel[id].location, "this form of sparse metadata"};
    }
  }

  /// Past the operand's extents, it keeps the first two of each four columns.
  std::string half_word(const Term& row, const Term& half) {
    const Condition valid = function_.algebra.less(row, plan_.m) &
                            function_.algebra.less(half * kHalfWordColumns, plan_.k);
    if (valid.always()) return stored_half_word(row, half);
    return fmt::format("({} ? {} : 0x4444u)", function_.value(valid), stored_half_word(row, half));
  }

  /// The register that this thread gives to the instruction.
  std::string word(const Term& slab, const Term& step) {
    const Term thread = function_.algebra.thread();
    const Term row = plan_.a.row(thread, slab * 2);
    const Term first = step * (plan_.step / kHalfWordColumns);
    // With 16-bit elements each of two lanes has half a step of both rows; with 8-bit elements each
    // of four has half a step of one row.
    const bool both_rows = plan_.step == 2 * kHalfWordColumns;
    const Term own_row = both_rows ? row : row + thread % 2 * kGroup;
    const Term half = first + (both_rows ? thread % 2 : thread / 2 % 2 * 2);
    const std::string low = half_word(own_row, half);
    return fmt::format("{} | {} << 16", low,
                       both_rows ? half_word(row + kGroup, half) : half_word(own_row, half + 1));
  }

 private:
  std::string bits(const std::string& element, const Term& shift) {
    return fmt::format("cq::half_word({}, {})", element, function_.index(shift));
  }

  std::string stored_half_word(const Term& row, const Term& half) {
    const auto at = [&](const Term& y, const Term& x) { return function_.element(tile_, {y, x}); };
    switch (mma_.metadata_layout) {
      case ir::MetadataLayout::Rows: {
        if (tile_.element_bytes() == 1) {
          if (alignment_test(function_, tile_.buffer, 2).empty() &&
              tile_.splits_into_runs(function_.algebra, 2, ir::Edge::Fault).always()) {
            return fmt::format("cq::aligned_bytes(&{})", at(row, half * 2));
          }
          return fmt::format("cq::two_bytes({}, {})", at(row, half * 2), at(row, half * 2 + 1));
        }
        const int halves = tile_.element_bytes() / 2;
        return bits(at(row, half / halves), half % halves * 16);
      }
      case ir::MetadataLayout::LowHalves: return bits(at(row, half), 0);
      case ir::MetadataLayout::Prepacked:
        return bits(at(row / 16 * 16 + row % kGroup * 2 + half % 2, half / 2),
                    row / kGroup % 2 * 16);
      case ir::MetadataLayout::PrepackedV2: break;
    }
    const Term y = tile_.axis(0).origin + row;
    const Term x = tile_.axis(1).origin + half / 2;
    const Term slab = y / 16 * tile_.axis(1).size * 16;
    const bool bytes = ir::byte_size(function_.kernel.buffer_of(mma_.a).type) == 1;
    const Term number = bytes ? slab + x / 2 * 32 + y % kGroup * 4 + x % 2 * 2 + y / kGroup % 2
                              : slab + x * 16 + y % kGroup * 2 + half % 2;
    Tile whole = tile_;
    for (const int axis : whole.visible) whole.axes[axis].origin = 0;
    const Term width = tile_.axis(1).size;
    const Index place =
        whole.layout.plain() ? Index{0, number} : Index{number / width, number % width};
    return bits(function_.element(whole, place), (bytes ? half % 2 : y / kGroup % 2) * 16);
  }

  Function& function_;
  const ir::Mma& mma_;
  const MmaPlan& plan_;
  Tile tile_;
};

class MmaPrinter {
 public:
  MmaPrinter(Function& function, ir::StmtId id)
      : function_(function),
        out_(function.out),
        id_(id),
        mma_(std::get<ir::Mma>(function.kernel[id].op)),
        plan_(function.plan->mmas.at(id)),
        sum_(fragment_of(function, mma_.accumulator)),
        slabs_(sum_.rows_per_thread() / 2),
        a_step_(plan_.sparse ? plan_.step / 2 : plan_.step) {}

  void print() {
    switch (plan_.kind) {
      case MmaPlan::Kind::Scalar: return print_scalar();
      case MmaPlan::Kind::Warp: return print_warp();
      case MmaPlan::Kind::Warpgroup: return print_warpgroup();
    }
  }

 private:
  Type type_of(ir::ViewId view) const { return function_.kernel.buffer_of(view).type; }

  std::string accumulator(const Term& slab, const Term& nth_column) {
    if (sum_.layout.type != Type::F32) return sum_.words(function_, slab * 2, nth_column);
    return "&" + sum_.element(function_, slab * 2, nth_column);
  }

  /// The operand's own registers, if the instruction can take them as they are.
  std::optional<FragmentRef> in_place(ir::ViewId view, const FragmentLayout& wanted) {
    if (function_.kernel.buffer_of(view).storage != ir::Storage::Fragment) return std::nullopt;
    const FragmentRef own = fragment_of(function_, view);
    const FragmentLayout& layout = own.layout;
    const bool fills_steps = wanted.columns == wanted.groups * wanted.run * ir::kLanesPerRow;
    const bool same = layout.type == wanted.type && layout.run == wanted.run &&
                      layout.warps == wanted.warps && layout.transposed == wanted.transposed;
    return same && (own.padded || fills_steps) ? std::optional(own) : std::nullopt;
  }

  /// So many of the operand's columns, from `first`.
  FragmentRef in_registers(ir::ViewId view, const FragmentLayout& whole, const Term& first,
                           int columns) {
    if (auto own = in_place(view, whole)) {
      own->first_column = own->first_column + first / ir::kLanesPerRow;
      return *own;
    }
    FragmentLayout layout = whole;
    layout.columns = columns;
    layout.groups = columns / (layout.run * ir::kLanesPerRow);
    const Matrix from(function_, view, whole.transposed);
    const FragmentRef part = declare_fragment(function_, view == mma_.a ? "a" : "b", layout);
    from.from_column(first).print_load(part, from.type());
    return part;
  }

  /// The name of a fragment with the metadata words, or nothing.
  std::string metadata_words() {
    if (!plan_.sparse) return {};
    if (function_.kernel.buffer_of(mma_.metadata).storage == ir::Storage::Fragment) {
      return fragment_of(function_, mma_.metadata).name;
    }
    const std::string words = out_.claim("metadata");
    out_.line("cq::Fragment<unsigned, {}> {};", slabs_ * plan_.steps.size(), words);
    print_metadata_load(function_, id_, mma_.metadata, words);
    return words;
  }

  std::string metadata_argument(const std::string& words, const Term& slab, int step) {
    if (words.empty()) return {};
    return fmt::format(", {}.at[{}]", words,
                       function_.index(slab * static_cast<int64_t>(plan_.steps.size()) + step));
  }

  void print_warp() {
    const MmaForm form{.sparse = plan_.sparse,
                       .n = kGroup,
                       .k = plan_.step,
                       .a = plan_.a.type,
                       .b = plan_.b.type,
                       .accumulator = sum_.layout.type};
    const std::string instruction = function_.use(function_.unit.platform.instruction(form));
    const std::string metadata = metadata_words();
    for (const int step : plan_.steps) {
      if (plan_.steps.size() > 1) out_.open();
      const FragmentRef a = in_registers(mma_.a, plan_.a, step * a_step_, a_step_);
      const FragmentRef b = in_registers(mma_.b, plan_.b, step * plan_.step, plan_.step);
      each_position(function_, slabs_, sum_.columns_per_thread() / 2,
                    [&](const Term& slab, const Term& group) {
                      out_.line("{}({}, {}, {}{});", instruction, accumulator(slab, group * 2),
                                a.words(function_, slab * 2, 0), b.words(function_, group, 0),
                                metadata_argument(metadata, slab, step));
                    });
      if (plan_.steps.size() > 1) out_.close();
    }
  }

  std::string declare_descriptor(const SharedOperand& operand) {
    const Tile& tile = operand.tile;
    const std::string base = function_.name(tile.buffer);
    const std::string name = out_.claim(base + "_matrix");
    out_.line("const cq::Descriptor {}(&{}[{}], {}, {}, {});", name, base,
              function_.index(tile.unswizzled(tile.zero())), tile.layout.swizzle(),
              operand.leading_bytes, operand.stride_bytes);
    return name;
  }

  std::string descriptor(const std::string& name, const Tile& tile, const Index& at) {
    const Term distance = tile.unswizzled(at) - tile.unswizzled(tile.zero());
    return fmt::format("{}.at({})", name, function_.index(distance * tile.element_bytes()));
  }

  void print_warpgroup() {
    const MmaForm form{true,
                       plan_.sparse,
                       plan_.n,
                       plan_.step,
                       type_of(mma_.a),
                       type_of(mma_.b),
                       sum_.layout.type,
                       !plan_.shared_a,
                       plan_.shared_a && plan_.shared_a->mn_major,
                       plan_.shared_b->mn_major};
    const std::string instruction = function_.use(function_.unit.platform.instruction(form));
    const std::string metadata = metadata_words();
    std::optional<FragmentRef> a;
    if (!plan_.shared_a) a = in_registers(mma_.a, plan_.a, 0, plan_.a.columns);
    const std::string a_name = a ? a->name : declare_descriptor(*plan_.shared_a);
    const std::string b_name = declare_descriptor(*plan_.shared_b);
    if (a) out_.line("cq::pin({});", a_name);
    if (plan_.sparse) out_.line("cq::pin({});", metadata);
    out_.line("cq::pin({});", sum_.name);
    out_.line("cq::begin_mmas();");
    for (const int step : plan_.steps) {
      const bool first = step == plan_.steps.front() && plan_.accumulates;
      for (int slab = 0; slab < slabs_; ++slab) {
        out_.line(
            "{}({}, {}, {}{}, {});", instruction, accumulator(slab, 0),
            a ? a->words(function_, slab * 2, step * a_step_ / ir::kLanesPerRow)
              : descriptor(a_name, plan_.shared_a->tile, {slab * ir::kWgmmaRows, step * a_step_}),
            descriptor(b_name, plan_.shared_b->tile, {0, step * plan_.step}),
            metadata_argument(metadata, slab, step),
            first ? function_.value(plan_.accumulates) : "true");
      }
    }
    out_.line("cq::commit_mmas();");
  }

  void print_scalar() {
    const Type own = sum_.layout.type;
    FragmentLayout layout = sum_.layout;
    layout.type = !ir::is_float(own) ? Type::U32 : own == Type::F64 ? own : Type::F32;
    const Matrix a = Matrix(function_, mma_.a, mma_.a_transposed).gathered();
    const Matrix b = Matrix(function_, mma_.b, mma_.b_transposed).gathered();
    const FragmentRef sum = declare_fragment(function_, "sum", layout);
    const auto convert = [&](const FragmentRef& to, const FragmentRef& from) {
      each_position(
          function_, slabs_ * 2, sum_.columns_per_thread(), [&](const Term& r, const Term& c) {
            out_.line("{} = {};", to.element(function_, r, c),
                      cast_text(from.element(function_, r, c), from.layout.type, to.layout.type));
          });
    };
    convert(sum, sum_);
    const Unroll unroll = a.in_registers() || b.in_registers() ? Unroll::Whole : Unroll::Never;
    for (const int step : plan_.steps) {
      function_.loop("k", a_step_, unroll,
                     [&](const Term& k) { print_products(sum, a, b, k + step * a_step_); });
    }
    convert(sum_, sum);
  }

  /// Adds the products of column `k` of A.
  void print_products(const FragmentRef& sum, const Matrix& a, const Matrix& b, const Term& k) {
    Algebra& algebra = function_.algebra;
    const Term thread = algebra.thread();
    const Type type = sum.layout.type;
    function_.loop("r", slabs_ * 2, Unroll::Whole, [&](const Term& r) {
      const Term row = sum.layout.row(thread, r);
      const LaneCoordinate own_row{r * kGroup + thread % ir::kWarpSize / ir::kLanesPerRow,
                                   r * kGroup, kGroup};
      const std::string left = out_.claim("left");
      out_.line("const {} {} = {};", type_name(type), left,
                cast_text(a.at(own_row, row, {k, k}, algebra.less(row, plan_.m)), a.type(), type));
      LaneCoordinate depth{k, k};
      if (plan_.sparse) {
        const std::string half = Metadata(function_, id_, mma_.metadata).half_word(row, k / kGroup);
        const std::string text =
            fmt::format("{} >> ({}) & 3", half, function_.index(k % kGroup * 2));
        depth = {k / 2 * 4 + function_.let("kept", text, {0, 3}), k / 2 * 4, 4};
      }
      function_.loop("c", sum_.columns_per_thread(), Unroll::Whole, [&](const Term& c) {
        const Term column = sum.layout.column(thread, c);
        const std::string right = cast_text(
            b.at({column, c / 2 * kGroup, kGroup}, column, depth, algebra.less(column, plan_.n)),
            b.type(), type);
        const std::string place = sum.element(function_, r, c);
        if (type == Type::U32) return out_.line("{} += {} * {};", place, left, right);
        out_.line("{0} = cq::fma({1}, {2}, {0});", place, left, right);
      });
    });
  }

  Function& function_;
  Writer& out_;
  ir::StmtId id_;
  const ir::Mma& mma_;
  const MmaPlan& plan_;
  FragmentRef sum_;
  int slabs_;
  /// The columns of A in one step.
  int a_step_;
};

}  // namespace

void print_mma(Function& function, ir::StmtId id) { MmaPrinter(function, id).print(); }

void print_metadata_load(Function& function, ir::StmtId mma, ir::ViewId source,
                         const std::string& to) {
  const MmaPlan& plan = function.plan->mmas.at(mma);
  const int steps = static_cast<int>(plan.steps.size());
  Metadata metadata(function, mma, source);
  each_position(function, plan.a.rows_per_thread() / 2, steps,
                [&](const Term& slab, const Term& step) {
                  function.out.line("{}.at[{}] = {};", to, function.index(slab * steps + step),
                                    metadata.word(slab, step));
                });
}

}  // namespace croq::codegen
