#include "difftest/compare.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "difftest/inputs.h"
#include "interp/tensor.h"
#include "numerics/convert.h"
#include "support/text.h"

namespace croq::difftest {
namespace {

constexpr int64_t kTileElements = 2048;
constexpr int64_t kTileColumns = 64;
constexpr size_t kMaxRunsListed = 3;

uint64_t mix(uint64_t state, uint64_t word) {
  state = (state ^ word) * 0x9E3779B97F4A7C15ULL;
  state ^= state >> 29;
  return std::rotl(state * 0xBF58476D1CE4E5B9ULL, 31) + 1;
}

int64_t count_of(ir::Type type, std::string_view elements) {
  return std::ssize(elements) / ir::byte_size(type);
}

uint64_t bits_at(ir::Type type, std::string_view elements, int64_t index) {
  const int size = ir::byte_size(type);
  uint64_t bits = 0;
  std::memcpy(&bits, elements.data() + index * size, size);
  return bits;
}

/// IEEE 754 leaves the bits of a NaN open, and machines differ in them.
uint64_t canonical_at(ir::Type type, std::string_view elements, int64_t index) {
  const uint64_t bits = bits_at(type, elements, index);
  return ir::is_float(type) && std::isnan(numerics::decode(type, bits)) ? UINT64_MAX : bits;
}

/// A tensor as a matrix of its last dimension's width, and the tiles that cover it.
struct Tiling {
  explicit Tiling(const std::vector<int64_t>& shape)
      : columns(shape.empty() ? 1 : std::max<int64_t>(shape.back(), 1)),
        rows(interp::element_count(shape) / columns),
        width(std::min(columns, rows > 1 ? kTileColumns : kTileElements)),
        height(kTileElements / width),
        across((columns + width - 1) / width) {}

  int64_t count() const { return (rows + height - 1) / height * across; }
  int64_t first_element(int64_t tile) const {
    return tile / across * height * columns + tile % across * width;
  }

  int64_t columns;
  int64_t rows;
  int64_t width;
  int64_t height;
  int64_t across;
};

/// Of the elements that were written. The marker in the others is so large that beside it any
/// error would look small.
double root_mean_square(ir::Type type, std::string_view elements) {
  long double sum = 0;
  int64_t finite = 0;
  for (int64_t index = 0; index < count_of(type, elements); ++index) {
    const long double value = numerics::decode(type, bits_at(type, elements, index));
    if (!std::isfinite(value) || is_poison(type, elements, index)) continue;
    sum += value * value;
    ++finite;
  }
  return finite == 0 ? 0 : static_cast<double>(std::sqrt(sum / finite));
}

double relative_error(double expected, double actual, double typical) {
  if (expected == actual) return 0;
  const double error = std::abs(actual - expected) / std::max(std::abs(expected), typical);
  return std::isnan(error) ? std::numeric_limits<double>::infinity() : error;
}

/// The gap between 1 and the next value of a float type.
double epsilon_of(ir::Type type) {
  double gap = 1;
  while (numerics::round_to(type, 1 + gap / 2) - 1 == gap / 2) gap /= 2;
  return gap;
}

/// A bound that follows the tensor's large values would accept zeros for its small ones. Rounding
/// gives an exact zero only now and then.
void add_lost_values(ir::Type type, std::string_view expected, std::string_view actual,
                     double typical, std::vector<int64_t>& wrong) {
  constexpr size_t kFew = 4;
  constexpr size_t kRare = 32;
  const double least =
      std::max({typical * 0x1p-20, 4 * numerics::smallest_positive(type), 0x1p-100});
  std::vector<int64_t> lost;
  size_t candidates = 0;
  for (int64_t index = 0; index < count_of(type, expected); ++index) {
    if (!(std::abs(numerics::decode(type, bits_at(type, expected, index))) >= least)) continue;
    ++candidates;
    if (numerics::decode(type, bits_at(type, actual, index)) == 0) lost.push_back(index);
  }
  if (lost.empty() ||
      (lost.size() < candidates && lost.size() <= std::max(kFew, candidates / kRare)))
    return;
  std::vector<int64_t> both;
  std::ranges::set_union(wrong, lost, std::back_inserter(both));
  wrong = std::move(both);
}

struct Run {
  int64_t first;
  int64_t last;

  int64_t length() const { return last - first + 1; }
  std::string text() const {
    return first == last ? std::to_string(first) : fmt::format("{}..{}", first, last);
  }
};

std::string describe_axis(const std::vector<bool>& hit) {
  std::vector<Run> runs;
  int64_t total = 0;
  for (int64_t index = 0; index < std::ssize(hit); ++index) {
    if (!hit[index]) continue;
    ++total;
    if (runs.empty() || runs.back().last + 1 != index) runs.push_back({index, index});
    runs.back().last = index;
  }
  if (runs.size() <= kMaxRunsListed) {
    std::vector<std::string> parts;
    parts.reserve(runs.size());
    for (const Run& run : runs) parts.push_back(run.text());
    return joined(parts, " and ");
  }
  const std::string span = Run{runs.front().first, runs.back().last}.text();
  const int64_t period = runs[1].first - runs[0].first;
  const auto irregular = [&](const Run& left, const Run& right) {
    return right.first - left.first != period || right.length() != left.length();
  };
  if (std::adjacent_find(runs.begin(), runs.end(), irregular) != runs.end()) {
    return fmt::format("{} of {}", total, span);
  }
  return fmt::format("{} of every {} in {}", runs[0].length(), period, span);
}

}  // namespace

uint64_t hash_bytes(std::string_view bytes) {
  uint64_t state = mix(0, bytes.size());
  for (size_t at = 0; at < bytes.size(); at += sizeof state) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.data() + at, std::min(sizeof word, bytes.size() - at));
    state = mix(state, word);
  }
  return state;
}

std::vector<uint64_t> hash_tiles(ir::Type type, const std::vector<int64_t>& shape,
                                 std::string_view elements) {
  const Tiling tiling(shape);
  std::vector<uint64_t> hashes(tiling.count());
  for (int64_t row = 0; row < tiling.rows; ++row) {
    uint64_t* band = &hashes[row / tiling.height * tiling.across];
    for (int64_t column = 0; column < tiling.columns; ++column) {
      uint64_t& hash = band[column / tiling.width];
      hash = mix(hash, canonical_at(type, elements, row * tiling.columns + column));
    }
  }
  return hashes;
}

int64_t count_tiles(const std::vector<int64_t>& shape) { return Tiling(shape).count(); }

std::string gather(ir::Type type, std::string_view elements, std::span<const int64_t> chosen) {
  const int size = ir::byte_size(type);
  std::string values;
  for (const int64_t index : chosen) values += elements.substr(index * size, size);
  return values;
}

double bound_of(const Rule& rule, ir::Type type) {
  return ir::is_float(type) ? std::max(rule.relative, rule.ulps * epsilon_of(type)) : 0;
}

Difference compare_elements(ir::Type type, std::string_view expected, std::string_view actual,
                            const Rule& rule) {
  Difference difference;
  if (expected == actual) return difference;
  const double bound = bound_of(rule, type);
  const double typical = ir::is_float(type) ? root_mean_square(type, expected) : 0;
  for (int64_t index = 0; index < count_of(type, expected); ++index) {
    if (canonical_at(type, expected, index) == canonical_at(type, actual, index)) continue;
    difference.identical = false;
    if (ir::is_float(type)) {
      const double error =
          relative_error(numerics::decode(type, bits_at(type, expected, index)),
                         numerics::decode(type, bits_at(type, actual, index)), typical);
      difference.error = std::max(difference.error, error);
      if (bound > 0 && error <= bound) continue;
    }
    difference.elements.push_back(index);
  }
  if (bound > 0) add_lost_values(type, expected, actual, typical, difference.elements);
  return difference;
}

bool is_poison(ir::Type type, std::string_view elements, int64_t index) {
  const int size = ir::byte_size(type);
  return elements.substr(index * size, size).find_first_not_of(static_cast<char>(kPoison)) ==
         std::string_view::npos;
}

bool is_permutation(ir::Type type, std::string_view expected, std::string_view actual) {
  const auto sorted = [type](std::string_view elements) {
    std::vector<uint64_t> values(count_of(type, elements));
    for (size_t index = 0; index < values.size(); ++index) {
      values[index] = canonical_at(type, elements, static_cast<int64_t>(index));
    }
    std::sort(values.begin(), values.end());
    return values;
  };
  return sorted(expected) == sorted(actual);
}

std::string describe_cluster(const std::vector<int64_t>& shape, std::span<const int64_t> elements) {
  std::vector<std::string> axes(shape.size());
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
    std::vector<bool> hit(shape[axis]);
    for (const int64_t element : elements) hit[element / stride % shape[axis]] = true;
    axes[axis] = describe_axis(hit);
  }
  return "[" + joined(axes) + "]";
}

std::string describe_tiles(const Output& expected, std::string_view actual) {
  const Tiling tiling(expected.shape);
  const std::vector<uint64_t> hashes = hash_tiles(expected.type, expected.shape, actual);
  std::vector<int64_t> wrong;
  for (int64_t tile = 0; tile < tiling.count(); ++tile) {
    if (hashes[tile] != expected.hashes[tile]) wrong.push_back(tile);
  }
  const int64_t first = wrong.empty() ? 0 : tiling.first_element(wrong.front());
  return fmt::format("{} of {} of `{}` differ, the first at [{}]", wrong.size(),
                     counted(tiling.count(), "tile"), expected.name,
                     joined(interp::index_of(first, expected.shape)));
}

std::string describe_element(ir::Type type, std::string_view elements, int64_t index) {
  const uint64_t bits = bits_at(type, elements, index);
  if (type == ir::Type::U64) return std::to_string(bits);
  if (!ir::is_float(type)) return std::to_string(ir::wrap(type, static_cast<int64_t>(bits)));
  return fmt::format("{:.9g} (0x{:0{}x})", numerics::decode(type, bits), bits,
                     2 * ir::byte_size(type));
}

}  // namespace croq::difftest
