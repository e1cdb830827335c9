#pragma once

#include "frontend/lower/context.h"

/// A future's name is a handle on a slot. Names that are swapped, rotated or selected together
/// share one `ir::Future`, and exchange slot numbers rather than data.
namespace croq::frontend {

HandleId declare_handle(Context& cx, const ast::Name& name, Node node, ir::Engine engine);
/// The handle that `name = <transfer>` issues on: one in scope that may be reused, or a new one.
HandleId handle_for(Context& cx, const ast::Transfer& transfer);
/// The tile that `=> shared` or `=> local` stands for.
Tile allocate_destination(Context& cx, std::optional<HandleId> handle, ir::Buffer buffer);
/// Records that a handle's data is now this declared tile.
void aim(Context& cx, HandleId handle, Tile destination);
ir::FutureSlot slot_of(Context& cx, HandleId handle);
/// Gives each unit of `scope` slots of its own in the handle's group.
void split_slots(Context& cx, HandleId handle, ir::Scope scope);
Tile data_of(Context& cx, HandleId handle, Location location);
HandleId select_future(Context& cx, ExprId index, const std::vector<Value>& choices);
/// Waits for a future, and has the threads that shared its work meet.
void wait_for(Context& cx, HandleId handle);
void check_all_awaited(Context& cx);

/// The executing thread's number of its unit in the block.
ExprId unit_number(Context& cx, ir::Scope scope);
/// Holds in the lowest active thread of each unit.
ExprId is_leader(Context& cx, ir::Scope scope);

}  // namespace croq::frontend
