#pragma once

#include <string_view>

#include "debugger/report/report.h"

namespace croq::debugger {

std::string_view name_of(Timeline::Activity activity);
std::string_view name_of(Timeline::LaneKind kind);
std::string_view name_of(Timeline::ArrowKind kind);

/// Drops empty lanes, and gives spans and the ends of arrows their rows.
void arrange(Timeline& timeline);

}  // namespace croq::debugger
