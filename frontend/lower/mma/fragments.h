#pragma once

#include <span>

#include "frontend/lower/context.h"

/// Tiles that live in registers.
namespace croq::frontend {

// fragments.cpp
FragmentRef fragment_of(Context& cx, const ast::Expr& expr);
void declare_fragment(Context& cx, const ast::BufferDeclaration& declaration,
                      const ast::Declarator& declarator);
/// Declares an accumulator, which has registers only once some round has learned its shape.
FragmentRef declare_accumulator(Context& cx, Fragment fragment);
/// Gives a fragment its buffer.
void place_fragment(Context& cx, Id<Fragment> id, ir::Type type, const ExprIds& shape);
void subscript_fragment(Context& cx, FragmentRef& ref, ExprId index, Location location);
/// The part of `buffer`, by default the fragment's own, that the subscripts name.
Tile fragment_tile(Context& cx, const FragmentRef& ref, Location location,
                   ir::BufferId buffer = {});
/// The same as a view, with every array dimension subscripted.
ir::ViewId fragment_view(Context& cx, const FragmentRef& ref, ir::BufferId buffer = {});
/// The threads that hold a fragment. All of them must be active.
ir::Participants owner_participants(Context& cx, ir::ViewId fragment);
void fill_fragment(Context& cx, const Tile& tile, ExprId value);
/// Completes the MMAs that the language waits for before registers are read.
void settle_mmas(Context& cx);

void check_fragment_access(Context& cx, const FragmentRef& ref, const ExprIds& indices);
/// Emits an `Apply` over a fragment's elements. The bodies get the indices.
using ApplyBody = std::function<void(const ExprIds&)>;
void emit_apply(Context& cx, ir::ViewId fragment, const ApplyBody& each_element,
                const ApplyBody& each_row = {});
/// `c op= value`.
void update_fragment(Context& cx, const FragmentRef& ref, const std::string& op,
                     const ast::Expr& value);

// mma.cpp
/// Reports an MMA statement with too few or too many operands.
void need_operands(Context& cx, const ast::Mma& mma, size_t least, size_t most,
                   std::string_view form);
/// Widens each extent that is decided on the GPU to that of `shape`, with the rest not inside.
/// Returns whether there was one.
bool clip_varying_extents(Context& cx, Tile& tile, const ExprIds& shape);
/// Loads a tile into a new fragment, which gets no name in scope.
FragmentRef load_fragment(Context& cx, Fragment fragment, const Tile& source);

// reductions.cpp
/// `copy`, `reduce_max`, `reduce_sum` and `all_reduce_sum`.
void lower_fragment_builtin(Context& cx, const ast::Expr& call);

// mma_scale.cpp
/// Before the first of these statements, diverts its MMAs if a later one is their `mma.scale`.
void prepare_scaling(Context& cx, std::span<const ast::Stmt> rest);
void finish_scaling(Context& cx, const ast::Block& block);
/// A buffer like the accumulator's, for a product that is yet to be scaled.
ir::BufferId add_unscaled(Context& cx, Id<Fragment> accumulator);
/// `c[m][n] += product[m][n] * row_scales[m] * scale`.
void add_scaled(Context& cx, const FragmentRef& accumulator, ir::BufferId product,
                const ast::Expr& row_scales, const ast::Expr& scale);

}  // namespace croq::frontend
