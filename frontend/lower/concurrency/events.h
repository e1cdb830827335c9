#pragma once

#include "frontend/lower/context.h"

namespace croq::frontend {

void subscript_event(Context& cx, EventRef& event, ExprId index, const ast::Expr& syntax);
EventRef event_at(Context& cx, EventRef event, const ast::Expr& at);
/// The slot that a legacy `.async<event>` names.
ir::EventSlot completion_slot(Context& cx, const ast::Expr& event);
/// Gives the launch's events their arrival counts, now that all their uses are known.
void finish_events(Context& cx);

}  // namespace croq::frontend
