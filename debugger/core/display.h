#pragma once

#include <string>

#include "debugger/expression/value.h"

/// Values as text.
namespace croq::debugger {

/// The most of a tile that is shown; the middle of a larger one is left out.
struct GridSize {
  int64_t rows = 12;
  int64_t columns = 8;
};

/// The shortest text that tells it from its neighbours in its type, and then its mark: `?` alone if
/// never written, `~` if in flight, `!` if tainted, and `.` alone if outside.
std::string format_cell(const Number& number);
/// The same, with the mark in words.
std::string format_number(const Number& number);
/// "shared f16 [64, 64]".
std::string format_type(const Slice& slice);
/// On one line; a tile is its type and its first elements.
std::string format_briefly(const Value& value, const Viewpoint& viewpoint);
/// Whole lines; a tile is a grid.
std::string format_value(const Value& value, const Viewpoint& viewpoint, GridSize size);
/// "generation 2, 1 of 128 arrivals, 0 of 8192 bytes", or the like for a future's slot.
std::string format_signal(const interp::ResidentBlocks& resident, const interp::Block& block,
                          int signal);

enum class Alignment : uint8_t { Left, Right };

/// Rows of cells in aligned columns.
std::string format_table(const std::vector<std::vector<std::string>>& rows,
                         Alignment alignment = Alignment::Left);

}  // namespace croq::debugger
