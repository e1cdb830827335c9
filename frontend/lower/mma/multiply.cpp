#include <fmt/core.h>

#include <algorithm>

#include "frontend/lower/concurrency/futures.h"
#include "frontend/lower/memory/tiles.h"
#include "frontend/lower/mma/fragments.h"
#include "frontend/lower/scalar/expressions.h"
#include "frontend/lower/scalar/scalars.h"
#include "frontend/lower/statements.h"
#include "ir/print.h"
#include "ir/query.h"

namespace croq::frontend {
namespace {

using ir::Origin;
using ir::Scope;
using ir::Storage;

struct Operand {
  Tile tile;
  /// Present if the author names a fragment, even one that only stands for memory.
  Id<Fragment> fragment;
  Location location;
  int64_t rows = 0;
  int64_t columns = 0;
};

Operand operand_of(Context& cx, const ast::Expr& expr) {
  const Value value = evaluate(cx, expr);
  Operand operand{.location = expr.location};
  if (const auto* ref = std::get_if<FragmentRef>(&value)) {
    const Fragment& fragment = cx.fragments[ref->fragment];
    operand.fragment = ref->fragment;
    operand.tile = !fragment.buffer && fragment.source ? *fragment.source
                                                       : Tile{{cx.kernel[fragment_view(cx, *ref)]}};
  } else {
    operand.tile = as_tile(cx, value, expr.location);
  }
  if (const size_t rank = shape_of(operand.tile).size(); rank > 2)
    squeeze(cx, operand.tile, rank - 2);
  return operand;
}

void measure(Context& cx, Operand& operand) {
  const ExprIds shape = shape_of(operand.tile);
  const auto rows = cx.literal(cx.know.expand(shape.front()));
  const auto columns = cx.literal(cx.know.expand(shape.back()));
  if (shape.size() != 2 || !rows || !columns) {
    cx.fail(codes::kMmaOperand, operand.location,
            fmt::format("an MMA operand has the shape {}", cx.text(shape)),
            "it must be a matrix of constant size; take one with `.subspan(...)`");
  }
  operand.rows = *rows;
  operand.columns = *columns;
}

/// Finds the one change that would give the target this instruction.
std::string why_missing(const Context& cx, const ir::MmaInstruction& step, bool typed) {
  for (const ir::Type type : {ir::Type::F32, ir::Type::S32, ir::Type::F64}) {
    ir::MmaInstruction retyped = step;
    retyped.accumulator = type;
    if (!ir::has_instruction(cx.target(), retyped)) continue;
    return fmt::format("{}write `mma.fill.{}`",
                       typed ? "" : "an untyped accumulator takes A's type; ", name_of(type));
  }
  if (ir::has_instruction(ir::default_target(), step))
    return fmt::format("it needs `--arch {}`", ir::default_target().name);
  if (step.m != ir::kWgmmaRows)
    return "common shapes are 16x8x16 and 16x16x16 for a warp, and 64 rows for a warpgroup";
  const int k = ir::wgmma_step(step.a, step.sparse);
  if (step.k != k) return fmt::format("a warpgroup's K must be a multiple of {}", k);
  if (step.n % 8 != 0 || step.n > ir::kMaxWgmmaColumns)
    return "a warpgroup's N must be a multiple of 8, and at most 256";
  return "A and B must be of one family of types, and an integer N over 32 a multiple of 16";
}

/// The hardware step, and how many of them the operands span along K.
std::pair<ir::MmaInstruction, int> instruction_for(Context& cx, const ast::Mma& mma,
                                                   const Operand& a, const Operand& b,
                                                   std::optional<ir::Type> type) {
  ir::MmaInstruction step{
      .a = buffer_of(cx, a.tile).type, .b = buffer_of(cx, b.tile).type, .sparse = mma.sparse};
  step.accumulator = type.value_or(step.a);
  step.m = mma.a_transposed ? a.columns : a.rows;
  step.n = mma.b_transposed ? b.columns : b.rows;
  const int64_t k = mma.b_transposed ? b.rows : b.columns;
  const int64_t a_k = (mma.a_transposed ? a.rows : a.columns) * (mma.sparse ? 2 : 1);
  if (mma.sparse && mma.operands.size() < 4) throw NotModelled{"a sparse MMA without metadata"};
  if (a_k != k) {
    cx.fail(codes::kMmaOperand, cx.place.location,
            fmt::format("A, of shape [{}, {}], has K = {}, but B, of shape [{}, {}], has K = {}",
                        a.rows, a.columns, a_k, b.rows, b.columns, k),
            "`row` A is [M, K] and `col` A is [K, M]; `row` B is [N, K] and `col` B is [K, N]");
  }
  const int hardware_k = ir::wgmma_step(step.a, mma.sparse);
  step.k = step.m == ir::kWgmmaRows && k % hardware_k == 0 ? hardware_k : k;
  if (!ir::has_instruction(cx.target(), step)) {
    const std::string hint = why_missing(cx, step, type.has_value());
    cx.fail(codes::kMmaInstruction, cx.place.location,
            fmt::format("{} has no {}MMA of M = {}, N = {}, K = {} from {} and {} to {}",
                        cx.target().name, mma.sparse ? "sparse " : "", step.m, step.n, k,
                        name_of(step.a), name_of(step.b), name_of(step.accumulator)),
            hint);
  }
  return {step, static_cast<int>(std::min<int64_t>(k / step.k, INT32_MAX))};
}

void shape_accumulator(Context& cx, const FragmentRef& ref, const ir::MmaInstruction& step,
                       Scope owner) {
  const Fragment& fragment = cx.fragments[ref.fragment];
  const ExprIds shape = {cx.build.integer(step.m), cx.build.integer(step.n)};
  cx.facts.learn(cx.facts.accumulators, fragment.node, {step.m, step.n, step.accumulator});
  cx.facts.learn(cx.facts.fragment_owners, fragment.node, owner);
  if (!fragment.buffer) place_fragment(cx, ref.fragment, step.accumulator, shape);
  const ExprIds actual = shape_of(fragment_tile(cx, ref, cx.place.location));
  if (same_shape(cx, actual, shape)) return;
  cx.fail(codes::kMmaOperand, cx.place.location,
          fmt::format("the product has the shape {}, but `{}` has {}", cx.text(shape),
                      fragment.name.text, cx.text(actual)),
          "an accumulator keeps the shape of the first MMA that uses it");
}

/// A warp multiplies registers, so an operand in memory is loaded first.
void bring_to_warp(Context& cx, Operand& operand, Node node) {
  if (buffer_of(cx, operand.tile).storage == Storage::Fragment) {
    cx.facts.learn(cx.facts.fragment_owners, cx.fragments[operand.fragment].node, Scope::Warp);
    return;
  }
  cx.facts.learn(cx.facts.fragment_owners, node, Scope::Warp);
  const Fragment fragment{
      .name = {"operand", operand.location}, .node = node, .kind = FragmentKind::Loaded};
  operand.tile = fragment_tile(cx, load_fragment(cx, fragment, operand.tile), operand.location);
}

enum class Side : uint8_t { A, B };

/// A warpgroup reads B from shared memory, and A from there or from registers.
void bring_to_warpgroup(Context& cx, const Operand& operand, Side side, bool transposed) {
  const bool is_b = side == Side::B;
  Storage storage = buffer_of(cx, operand.tile).storage;
  if (operand.fragment && storage == Storage::Fragment) {
    const Fragment& fragment = cx.fragments[operand.fragment];
    const bool from_shared =
        fragment.source && buffer_of(cx, *fragment.source).storage == Storage::Shared;
    if (is_b && fragment.source && !cx.facts.loaded_b_operand)
      cx.facts.loaded_b_operand = fragment.name.location;
    if (cx.legacy() && from_shared && (is_b || !fragment.wants_registers)) {
      return cx.facts.learn(cx.facts.named_operands, fragment.node);
    }
    cx.facts.learn(cx.facts.fragment_owners, fragment.node, Scope::Warpgroup);
    if (!is_b && !transposed) return;
    if (fragment.source && !from_shared) storage = buffer_of(cx, *fragment.source).storage;
  }
  if (storage != Storage::Shared) {
    cx.fail(codes::kMmaOperand, operand.location,
            fmt::format("a warpgroup's MMA cannot read this {} from {} storage", is_b ? "B" : "A",
                        name_of(storage)),
            "copy the tile to shared memory, and pass that view itself");
  }
  if (transposed && ir::bit_width(buffer_of(cx, operand.tile).type) != 16) {
    cx.fail(codes::kMmaInstruction, operand.location,
            fmt::format("a warpgroup's MMA cannot transpose {}",
                        name_of(buffer_of(cx, operand.tile).type)),
            "only 16-bit operands may be `col`; store the tile with K last");
  }
}

void add_metadata(Context& cx, const ast::Mma& mma, int64_t k, const ir::MmaInstruction& step,
                  ir::Mma& lowered) {
  Operand metadata = operand_of(cx, mma.operands[3]);
  if (metadata.fragment && cx.fragments[metadata.fragment].source) {
    cx.facts.learn(cx.facts.named_operands, cx.fragments[metadata.fragment].node);
  }
  for (const ExprId extent : shape_of(metadata.tile)) want_regular(cx, extent, codes::kMmaShape);
  const ir::Type type = buffer_of(cx, metadata.tile).type;
  const bool words = ir::bit_width(type) == 32;
  const bool warpgroup = lowered.kind == ir::MmaKind::Warpgroup;
  if (words && warpgroup && cx.options.prepack_v2) {
    lowered.metadata_layout = ir::MetadataLayout::PrepackedV2;
  } else if (words && warpgroup && ir::bit_width(step.a) == 16) {
    lowered.metadata_layout = ir::MetadataLayout::Prepacked;
  } else if (words && k == 16) {
    lowered.metadata_layout = ir::MetadataLayout::LowHalves;
  }
  if (!ir::is_integer(type) || ir::bit_width(type) < 8 || ir::bit_width(type) > 32 ||
      shape_of(metadata.tile).size() != 2) {
    cx.fail(codes::kMmaOperand, metadata.location,
            fmt::format("the metadata is {} {}", name_of(type), cx.text(shape_of(metadata.tile))),
            "it is a matrix of u8 or u32, with four bits for each four columns of A");
  }
  if (metadata.tile.selector) throw NotModelled{"metadata in a selected buffer"};
  const std::vector<ir::Axis*> axes = visible_axes(metadata.tile.cases.front());
  const ExprIds needed = {cx.build.integer(step.m),
                          cx.build.integer(std::max<int64_t>(k / ir::bit_width(type), 1))};
  for (size_t d = 0; d < 2; ++d) {
    cx.require(cx.build.wide(ir::Op::LessEqual, needed[d], axes[d]->extent), codes::kMmaShape,
               "the metadata has the extent {}, but this MMA reads {}",
               {axes[d]->extent, needed[d]});
    axes[d]->extent = needed[d];
  }
  lowered.metadata = cx.kernel.views.add(metadata.tile.view());
}

std::vector<int> step_order(Context& cx, const ast::Mma& mma, int steps) {
  std::vector<int> order;
  for (const ast::Expr& entry : mma.schedule) {
    const int64_t step = constant_of(cx, entry, "a step of a schedule");
    if (step >= 0 && step < steps && std::ranges::count(order, step) == 0)
      order.push_back(static_cast<int>(step));
  }
  if (mma.schedule.empty() || (order.size() == steps && mma.schedule.size() == steps)) return order;
  cx.fail(codes::kMmaSchedule, cx.place.location,
          fmt::format("the schedule must name each of this MMA's {} steps along K once", steps),
          "steps count from 0, and each is 32 bytes of A");
}

/// In the legacy dialect a plain MMA stays in flight until `mma.commit`. A kernel with neither that
/// nor events has no way to say when it should finish, so it is finished at once, as today.
bool completes_at_once(const Context& cx) {
  const auto commits = [](const ast::Mma& mma) { return mma.kind >= ast::MmaKind::Commit; };
  const ast::Block& body = cx.launch->node->body;
  return !cx.legacy() ||
         (!ast::contains<ast::Mma>(body, commits) && !ast::contains<ast::EventDeclaration>(body));
}

/// Choreo waits for an MMA of several steps unless the kernel has MMA futures, and for one of a
/// single step only where a loop ends outside any role. In the legacy dialect it never does.
bool outlasts_operands_in_choreo(const Context& cx, int steps) {
  if (cx.legacy()) return cx.place.any_loop_transfers;
  const auto is_future = [](const ast::Mma& mma) {
    return mma.kind == ast::MmaKind::Multiply && mma.async;
  };
  if (ast::contains<ast::Mma>(cx.source->body, is_future)) return true;
  return steps == 1 && (cx.launch->has_async_roles ? cx.place.loops > 0 : cx.place.loop_transfers);
}

void complete(Context& cx, const ast::Mma& mma, ir::MmaCompletion completion, int steps) {
  const bool in_flight = completion == ir::MmaCompletion::AtWait;
  if (in_flight) cx.scopes.back().mmas.push_back(++cx.mma_count);
  if (mma.async) {
    const Symbol* old = cx.find(mma.result->text);
    const auto* reused = old != nullptr ? std::get_if<HandleId>(&old->value) : nullptr;
    const bool reuses =
        reused != nullptr && cx.handles[*reused].mma_number && cx.handles[*reused].awaited;
    Handle& handle =
        cx.handles[reuses ? *reused : declare_handle(cx, *mma.result, &mma, ir::Engine::Dma)];
    handle.async = true;
    handle.awaited = handle.waited_explicitly = false;
    handle.mma_number = in_flight ? cx.mma_count : 0;
    handle.single_step = in_flight && steps == 1;
    cx.hazard(Hazard::SingleStepFuture, handle.single_step);
  } else if (in_flight && completes_at_once(cx)) {
    cx.hazard(Hazard::AddedMmaWait, outlasts_operands_in_choreo(cx, steps));
    cx.emit(ir::WaitMma{0, Origin::Added});
    cx.order(Scope::Warpgroup, Origin::Added);
  } else if (!in_flight &&
             std::ranges::any_of(cx.handles, [](const Handle& handle) { return handle.async; })) {
    // A warp meets in its MMA, as on every GPU. Only an asynchronous copy can tell: any other
    // transfer begins with a barrier of its own.
    cx.order(Scope::Warp, Origin::Implicit);
  }
}

}  // namespace

void lower_multiply(Context& cx, const ast::Mma& mma) {
  const size_t count = mma.scaled ? 5 : 3;
  need_operands(cx, mma, count, count + (mma.sparse && !mma.scaled ? 1 : 0),
                "`mma.row.row c, a, b;`, with metadata after `.sp` or two scales after `.scale`");
  if (mma.async && !mma.result) {
    cx.fail(codes::kFutureMisuse, cx.place.location,
            "this asynchronous MMA has no future, so nothing can wait for it",
            "write `f = mma...;` and later `wait f;`");
  }
  if (mma.scaled && (mma.sparse || mma.async))
    throw NotModelled{"a scaled MMA that is sparse or asynchronous"};
  const FragmentRef accumulator = fragment_of(cx, mma.operands[0]);
  Operand a = operand_of(cx, mma.operands[1]);
  Operand b = operand_of(cx, mma.operands[2]);
  for (const Operand* operand : {&a, &b}) {
    for (const ExprId extent : shape_of(operand->tile)) want_regular(cx, extent, codes::kMmaShape);
  }
  measure(cx, a);
  measure(cx, b);
  const auto [step, steps] =
      instruction_for(cx, mma, a, b, cx.fragments[accumulator.fragment].type);
  const bool by_warp = step.m != ir::kWgmmaRows;
  const Scope owner = by_warp ? Scope::Warp : Scope::Warpgroup;
  cx.launch->mma_owner = std::max(cx.launch->mma_owner.value_or(owner), owner);
  shape_accumulator(cx, accumulator, step, owner);
  if (by_warp) {
    bring_to_warp(cx, a, &mma.operands[1]);
    bring_to_warp(cx, b, &mma.operands[2]);
  } else {
    bring_to_warpgroup(cx, b, Side::B, mma.b_transposed);
    bring_to_warpgroup(cx, a, Side::A, mma.a_transposed);
  }
  ir::BufferId product = cx.fragments[accumulator.fragment].unscaled;
  if (mma.scaled) {
    product = add_unscaled(cx, accumulator.fragment);
    fill_fragment(cx, fragment_tile(cx, accumulator, cx.place.location, product),
                  cx.build.integer(0));
  }
  ir::Mma lowered{.kind = by_warp ? ir::MmaKind::Warp : ir::MmaKind::Warpgroup,
                  .completion = by_warp ? ir::MmaCompletion::AtOnce : ir::MmaCompletion::AtWait,
                  .accumulator = fragment_view(cx, accumulator, product),
                  .a_transposed = mma.a_transposed,
                  .b_transposed = mma.b_transposed,
                  .step_order = step_order(cx, mma, steps)};
  lowered.participants = owner_participants(cx, lowered.accumulator);
  if (mma.sparse) add_metadata(cx, mma, step.k * steps, step, lowered);
  for_each_case(cx, a.tile, [&](ir::ViewId a_view) {
    for_each_case(cx, b.tile, [&](ir::ViewId b_view) {
      lowered.a = a_view;
      lowered.b = b_view;
      cx.emit(lowered);
    });
  });
  complete(cx, mma, lowered.completion, steps);
  if (mma.scaled) add_scaled(cx, accumulator, product, mma.operands[3], mma.operands[4]);
}

}  // namespace croq::frontend
