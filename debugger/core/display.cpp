#include "debugger/core/display.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

#include "interp/probe.h"
#include "ir/print.h"
#include "numerics/convert.h"
#include "support/overloaded.h"
#include "support/text.h"

namespace croq::debugger {
namespace {

constexpr int64_t kMaxPlanes = 4;
constexpr int64_t kElementsInBrief = 6;
/// A larger tile is shown without its counts of marks.
constexpr int64_t kMaxElementsCounted = int64_t{1} << 22;
constexpr int64_t kGap = -1;
constexpr int kAllDigits = 17;
constexpr int kDigitsInGrid = 5;

std::string format_real(ir::Type type, double value, int most_digits) {
  if (std::isnan(value)) return "nan";
  // Small whole numbers, and the few values of the narrowest types, read best in full.
  constexpr int kLeastDigits = 4;

  std::string text;
  for (int digits = kLeastDigits; digits <= most_digits; ++digits) {
    text = fmt::format("{:.{}g}", value, digits);
    if (numerics::round_to(type, std::strtod(text.c_str(), nullptr)) == value) break;
  }
  return text;
}

std::string format_scalar(const Number& number, int most_digits = kAllDigits) {
  return ir::is_float(number.type) ? format_real(number.type, number.value.real, most_digits)
                                   : interp::format_value(number.type, number.value);
}

std::string format_marked(const Number& number, int most_digits) {
  switch (number.mark) {
    case Mark::Sound: return format_scalar(number, most_digits);
    case Mark::InFlight: return format_scalar(number, most_digits) + "~";
    case Mark::Tainted: return format_scalar(number, most_digits) + "!";
    case Mark::Unwritten: return "?";
    case Mark::Outside: return ".";
  }
  return {};
}

/// The indices to show of `extent`, with `kGap` for those left out.
std::vector<int64_t> shown(int64_t extent, int64_t most) {
  std::vector<int64_t> indices;
  indices.reserve(std::min(extent, most));
  for (int64_t index = 0; index < (extent <= most ? extent : most - 1); ++index)
    indices.push_back(index);
  if (extent > most) indices.insert(indices.end(), {kGap, extent - 1});
  return indices;
}

/// Every cell ends in a mark or a blank, so that digits line up.
std::string padded_cell(const Number& number) {
  const bool suffixed = number.mark == Mark::InFlight || number.mark == Mark::Tainted;
  return format_marked(number, kDigitsInGrid) + (suffixed ? "" : " ");
}

std::string format_plane(const Slice& slice, ElementReader& read, GridSize size) {
  const bool flat = slice.axes.size() == 1;
  const Slice::Axis& across = slice.axes.back();
  std::vector<std::vector<std::string>> table;
  if (flat) {
    // A vector is wrapped, each row labelled with its first index.
    for (const int64_t row : shown((across.extent + size.columns - 1) / size.columns, size.rows)) {
      table.push_back(
          {row == kGap ? "..." : fmt::format("{}:", across.label + row * size.columns)});
      const int64_t end = std::min((row + 1) * size.columns, across.extent);
      for (int64_t at = row * size.columns; row != kGap && at < end; ++at)
        table.back().push_back(padded_cell(read(slice.element({at}))));
    }
    return format_table(table, Alignment::Right);
  }
  const std::vector<int64_t> columns = shown(across.extent, size.columns);
  table.push_back({""});
  for (const int64_t column : columns)
    table.back().push_back(column == kGap ? "..." : fmt::format("[{}] ", across.label + column));
  for (const int64_t row : shown(slice.axes[0].extent, size.rows)) {
    table.push_back({row == kGap ? "..." : fmt::format("[{}]", slice.axes[0].label + row)});
    if (row == kGap) continue;
    for (const int64_t column : columns)
      table.back().push_back(column == kGap ? "" : padded_cell(read(slice.element({row, column}))));
  }
  return format_table(table, Alignment::Right);
}

std::string format_counts(const Slice& slice, ElementReader& read, int thread) {
  if (slice.size() > kMaxElementsCounted) return "";
  std::array<int64_t, static_cast<size_t>(Mark::Outside) + 1> marks{};
  int64_t non_finite = 0;
  slice.each([&](int64_t element) {
    const Number number = read(element);
    ++marks[static_cast<size_t>(number.mark)];
    non_finite += ir::is_float(number.type) && !std::isfinite(number.value.real) ? 1 : 0;
  });
  std::vector<std::string> parts;
  const auto add = [&](int64_t count, const std::string& what) {
    if (count > 0) parts.push_back(fmt::format("{} {}", count, what));
  };
  add(marks[static_cast<size_t>(Mark::Unwritten)], "never written (?)");
  add(marks[static_cast<size_t>(Mark::InFlight)],
      fmt::format("in flight as far as thread {} knows (~)", thread));
  add(marks[static_cast<size_t>(Mark::Tainted)], "computed from unwritten memory (!)");
  add(marks[static_cast<size_t>(Mark::Outside)], "outside the buffer (.)");
  add(non_finite, "NaN or infinite");
  return parts.empty() ? "" : "  " + joined(parts) + "\n";
}

std::string format_grid(const Slice& slice, const Viewpoint& viewpoint, GridSize size) {
  std::string text = format_type(slice) + "\n";
  if (slice.size() == 0) return text;
  ElementReader read(viewpoint, *slice.allocation);
  std::vector<int64_t> outer = slice.shape();
  outer.resize(outer.size() - std::min<size_t>(outer.size(), 2));
  const int64_t planes = interp::element_count(outer);
  for (int64_t nth = 0; nth < std::min(planes, kMaxPlanes); ++nth) {
    Slice plane = slice;
    std::vector<int64_t> labels;
    for (const int64_t index : interp::index_of(nth, outer)) {
      labels.push_back(plane.axes[0].label + index);
      plane.pick(0, index);
    }
    if (!labels.empty()) text += fmt::format("[{}]\n", joined(labels));
    text += format_plane(plane, read, size);
  }
  if (planes > kMaxPlanes) text += fmt::format("... and {} more\n", planes - kMaxPlanes);
  return text + format_counts(slice, read, viewpoint.thread);
}

std::string format_first_elements(const Slice& slice, const Viewpoint& viewpoint) {
  ElementReader read(viewpoint, *slice.allocation);
  std::vector<std::string> cells;
  for (int64_t nth = 0; nth < std::min(slice.size(), kElementsInBrief); ++nth) {
    cells.push_back(format_cell(read(slice.element(interp::index_of(nth, slice.shape())))));
  }
  if (slice.size() > kElementsInBrief) cells.emplace_back("...");
  return fmt::format("{} {{{}}}", format_type(slice), joined(cells));
}

std::string format_future(const interp::ResidentBlocks& resident, const interp::Block& block,
                          const interp::FutureSlot& slot) {
  if (slot.announced > 0) {
    const int64_t waited = slot.waits.empty() ? 0 : std::ranges::max(slot.waits);
    return fmt::format("{} issued, {} landed, {} waited for", counted(slot.announced, "load"),
                       slot.landed, waited);
  }
  if (!slot.last_issue) return "nothing issued";
  interp::ThreadSet pending;
  for (int thread = 0; thread < std::ssize(slot.copies); ++thread) {
    if (slot.copies[thread] > resident.clocks.copies_done(block.rank, thread)) pending.add(thread);
  }
  return fmt::format(
      "the copy of line {} {}", slot.last_issue->location.line,
      pending.empty() ? "is done" : "is not yet waited for by " + interp::describe(pending));
}

}  // namespace

std::string format_cell(const Number& number) { return format_marked(number, kAllDigits); }

std::string format_number(const Number& number) {
  switch (number.mark) {
    case Mark::Sound: return format_scalar(number);
    case Mark::InFlight: return format_scalar(number) + " (in flight)";
    case Mark::Tainted: return format_scalar(number) + " (from an unwritten value or an overflow)";
    case Mark::Unwritten: return "? (never written)";
    case Mark::Outside: return ". (outside the buffer)";
  }
  return {};
}

std::string format_type(const Slice& slice) {
  return fmt::format("{} {} [{}]", ir::name_of(slice.allocation->storage),
                     ir::name_of(slice.allocation->tensor.type), joined(slice.shape()));
}

std::string format_briefly(const Value& value, const Viewpoint& viewpoint) {
  return std::visit(
      Overloaded{[](const Number& number) { return format_number(number); },
                 [&](const Slice& slice) {
                   return slice.size() == 1 ? format_number(only_number(slice, viewpoint))
                                            : format_first_elements(slice, viewpoint);
                 },
                 [&](const Signals& signals) {
                   return signals.count == 1 ? format_signal(viewpoint.resident(),
                                                             viewpoint.block(), signals.first)
                                             : counted(signals.count, "slot");
                 },
                 [](const Shape& shape) { return "[" + joined(shape.extents) + "]"; }},
      value);
}

std::string format_value(const Value& value, const Viewpoint& viewpoint, GridSize size) {
  if (const auto* slice = std::get_if<Slice>(&value); slice != nullptr && slice->size() != 1)
    return format_grid(*slice, viewpoint, size);
  std::vector<std::vector<std::string>> slots;
  if (const auto* signals = std::get_if<Signals>(&value);
      signals != nullptr && signals->count > 1) {
    for (int signal = signals->first; signal < signals->first + signals->count; ++signal) {
      slots.push_back({signal_name(viewpoint.resident().context, signal),
                       format_signal(viewpoint.resident(), viewpoint.block(), signal)});
    }
  }
  return format_briefly(value, viewpoint) + "\n" + format_table(slots);
}

std::string format_signal(const interp::ResidentBlocks& resident, const interp::Block& block,
                          int signal) {
  if (signal >= std::ssize(block.events))
    return format_future(resident, block, block.futures[signal - block.events.size()]);
  const interp::EventSlot& slot = block.events[signal];
  std::string text =
      fmt::format("generation {}, {} of {} arrivals", slot.finished, slot.arrivals, slot.count);
  const interp::Phase& phase = slot.phases[0];
  if (phase.carried_bytes)
    text += fmt::format(", {} of {} bytes", phase.announced_bytes - slot.missing_bytes,
                        phase.announced_bytes);
  return text;
}

std::string format_table(const std::vector<std::vector<std::string>>& rows, Alignment alignment) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      const std::string blanks(widths[column] - row[column].size(), ' ');
      text += "  " + (alignment == Alignment::Right ? blanks + row[column] : row[column] + blanks);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += "\n";
  }
  return text;
}

}  // namespace croq::debugger
