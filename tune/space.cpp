#include "tune/space.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "support/error.h"
#include "support/text.h"

namespace croq::tune {
namespace {

bool is_identifier(std::string_view text) {
  const auto is_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) == 0 &&
         std::all_of(text.begin(), text.end(), is_word);
}

void add_range(Axis& axis, std::string_view text) {
  const size_t dots = text.find("..");
  const size_t mark = std::min(text.find_first_of("+x", dots), text.size());
  const bool geometric = mark < text.size() && text[mark] == 'x';
  const auto low = parse_integer(text.substr(0, dots));
  const auto high = parse_integer(text.substr(dots + 2, mark - dots - 2));
  const auto step = mark < text.size() ? parse_integer(text.substr(mark + 1)) : 1;
  const auto fits = [](std::optional<int64_t> value, int64_t least) {
    return value && *value >= least && *value <= INT32_MAX;
  };
  if (!fits(low, geometric ? 1 : INT32_MIN) || !fits(high, *low) ||
      !fits(step, geometric ? 2 : 1)) {
    throw UsageError(
        fmt::format("--param {}: '{}' is no ascending range such as 2..5, 64..256+32 or 16..128x2",
                    axis.name, text));
  }
  for (int64_t value = *low; value <= *high && axis.values.size() <= kMaxValuesPerMacro;
       value = geometric ? value * *step : value + *step) {
    axis.values.push_back(std::to_string(value));
  }
}

Axis parse_axis(std::string_view text) {
  const size_t equals = text.find('=');
  Axis axis{std::string(trim(text.substr(0, equals)))};
  if (equals == std::string_view::npos || !is_identifier(axis.name) ||
      trim(text.substr(equals + 1)).empty()) {
    throw UsageError(fmt::format("--param needs NAME=VALUES, such as BM=64,128, not '{}'", text));
  }
  for (const std::string_view part : split(text.substr(equals + 1), ',')) {
    if (part.empty() || part.find_first_of("\n\r\\") != std::string_view::npos) {
      throw UsageError(fmt::format("--param {}: a value must be one line of text", axis.name));
    }
    if (part.find("..") == std::string_view::npos) {
      axis.values.emplace_back(part);
    } else {
      add_range(axis, part);
    }
  }
  if (axis.values.size() > kMaxValuesPerMacro) {
    throw UsageError(fmt::format("--param {} has over {} values", axis.name, kMaxValuesPerMacro));
  }
  std::set<std::string> seen;
  std::erase_if(axis.values, [&](const std::string& value) { return !seen.insert(value).second; });
  return axis;
}

}  // namespace

std::vector<std::string> to_overrides(const Parameters& parameters) {
  std::vector<std::string> settings;
  for (const auto& [name, value] : parameters) settings.push_back(name + "=" + value);
  return settings;
}

std::string describe(const Parameters& parameters) { return joined(to_overrides(parameters), " "); }

int64_t Space::size() const {
  int64_t size = 1;
  for (const Axis& axis : axes) {
    if (__builtin_mul_overflow(size, std::ssize(axis.values), &size)) return INT64_MAX;
  }
  return size;
}

Parameters Space::at(const Point& point) const {
  Parameters parameters;
  for (size_t nth = 0; nth < axes.size(); ++nth) {
    parameters[axes[nth].name] = axes[nth].values[point[nth]];
  }
  return parameters;
}

std::optional<Point> Space::find(const Parameters& parameters) const {
  if (parameters.size() != axes.size()) return std::nullopt;
  Point point;
  for (const Axis& axis : axes) {
    const auto given = parameters.find(axis.name);
    if (given == parameters.end()) return std::nullopt;
    const auto value = std::find(axis.values.begin(), axis.values.end(), given->second);
    if (value == axis.values.end()) return std::nullopt;
    point.push_back(static_cast<int>(value - axis.values.begin()));
  }
  return point;
}

Space parse_space(const std::vector<std::string>& texts) {
  Space space;
  std::set<std::string> names;
  for (const std::string& text : texts) {
    const Axis& axis = space.axes.emplace_back(parse_axis(text));
    if (!names.insert(axis.name).second) {
      throw UsageError(fmt::format("--param {} is given twice", axis.name));
    }
  }
  return space;
}

}  // namespace croq::tune
