#pragma once

#include "frontend/lower/context.h"

/// Goes on after a statement that failed, so that one mistake gives one finding and hides few.
namespace croq::frontend {

/// Keeps the later uses of a failed statement's names from being reported as well.
void give_up(Context& cx, const ast::Stmt& stmt, const Poison& poison);

/// Lowers the body of a statement whose header failed, for its names and for the mistakes that no
/// header could excuse. Nothing is emitted.
void salvage_body(Context& cx, const ast::Stmt& stmt);

/// Poisons whatever the statement may have declared or changed.
void lower(Context& cx, const ast::Broken& broken);
/// Declares each of its names that is not known yet, as `Poison`.
void poison_unknown_names(Context& cx, const ast::Broken& broken);

/// Drops the unknown names among the findings from `first` on, where a broken statement lacks one.
void excuse_unknown_names(Findings& findings, size_t first);
/// Whether the statement is broken, and lacks a name that the rest of its block may use.
bool lacks_declared_name(const ast::Stmt& stmt);

/// If the latest finding is an unknown name that is one slip from just one known name, adds a fix.
void suggest_spelling(Context& cx);

}  // namespace croq::frontend
