#pragma once

// The inputs of the recorded MMAs. They are made with integer operations alone, so the recorder and
// the test agree on them, and only a digest of each output needs to be kept.

#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace croq::recorded {

/// Every tile is one instruction's worth: [16, k] by [8, k].
constexpr int kRows = 16;
constexpr int kColumns = 8;
constexpr int kTiles = 64;

struct Layout {
  std::string_view name;
  int bytes;
  int exponent_bits;
};

constexpr Layout kLayouts[] = {{"f8_e4m3", 1, 4}, {"f8_e5m2", 1, 5}, {"f16", 2, 5}, {"bf16", 2, 8},
                               {"tf32", 4, 8},    {"f32", 4, 8},     {"f64", 8, 11}};

inline Layout layout_named(std::string_view name) {
  for (const Layout& layout : kLayouts) {
    if (layout.name == name) return layout;
  }
  return {};
}

enum class Values { Ordinary, Spread, Tiny, Huge, Zeros, Specials, Few };
constexpr std::string_view kValueNames[] = {"ordinary", "spread",   "tiny", "huge",
                                            "zeros",    "specials", "few"};

struct Inputs {
  std::vector<uint8_t> a;
  std::vector<uint8_t> b;
  std::vector<uint8_t> c;
  /// The 2:4 positions of each tile, which repeat every 16 columns of every row.
  std::vector<uint16_t> metadata;
};

class Generator {
 public:
  explicit Generator(Values values) : values_(values), state_(static_cast<uint64_t>(values)) {}

  /// A sparse A is dense here, with zeros in the pruned places.
  Inputs inputs(Layout a, Layout b, Layout c, int k, bool sparse) {
    Inputs all;
    for (tile_ = 0; tile_ < kTiles; ++tile_) {
      constexpr uint16_t kPairs[] = {0x4, 0x8, 0xC, 0x9, 0xD, 0xE};
      uint16_t metadata = 0;
      for (int group = 0; group < 4; ++group) metadata |= kPairs[below(6)] << 4 * group;
      all.metadata.push_back(metadata);
      for (int i = 0; i < kRows * k; ++i) {
        const int pair = metadata >> i / 4 % 4 * 4;
        const bool kept = !sparse || i % 4 == (pair & 3) || i % 4 == (pair >> 2 & 3);
        append(all.a, a, kept ? element(a, Operand::A) : 0);
      }
      for (int i = 0; i < kColumns * k; ++i) append(all.b, b, element(b, Operand::B));
      for (int i = 0; i < kRows * kColumns; ++i) append(all.c, c, element(c, Operand::C));
    }
    return all;
  }

 private:
  enum class Operand { A, B, C };

  uint64_t next() {
    uint64_t mixed = state_ += 0x9E3779B97F4A7C15;
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB;
    return mixed ^ mixed >> 31;
  }
  int below(int count) { return static_cast<int>(next() % count); }

  static void append(std::vector<uint8_t>& elements, Layout layout, uint64_t code) {
    for (int i = 0; i < layout.bytes; ++i) elements.push_back(code >> 8 * i & 0xFF);
  }

  /// Products are aimed at the ends of the range of `F32`, or of `F16` for narrow exponents.
  int exponent(int bias, bool addend) {
    switch (values_) {
      case Values::Spread: return below(addend ? 25 : 13) - (addend ? 12 : 6);
      case Values::Tiny:
        if (addend) return below(4) - bias;
        return below(4) - (bias > 15 ? bias / 2 + tile_ % 20 : 6 + tile_ % 12);
      case Values::Huge: return addend ? bias - below(4) : bias / 2 + tile_ % 4 - below(4);
      case Values::Ordinary:
      case Values::Zeros:
      case Values::Specials:
      case Values::Few: break;
    }
    return below(4) - 2;
  }

  uint64_t element(Layout layout, Operand operand) {
    const bool addend = operand == Operand::C;
    const int fraction_bits = 8 * layout.bytes - 1 - layout.exponent_bits;
    const int bias = (1 << (layout.exponent_bits - 1)) - 1;
    const uint64_t sign = next() >> 63 << (8 * layout.bytes - 1);
    const uint64_t fraction = next() >> (64 - fraction_bits);
    const uint64_t top = (uint64_t{2} * bias + 1) << fraction_bits;
    const uint64_t ones = (uint64_t{1} << fraction_bits) - 1;
    if (values_ == Values::Specials && below(48) == 0) return sign | top | (below(4) ? 0 : ones);
    if (values_ == Values::Specials && below(8) == 0) return sign;
    if (values_ == Values::Few && below(3) != 0) return sign;
    if (values_ == Values::Tiny && addend && below(2) == 0) return sign;
    // In the first tiles every product is a negative zero.
    if (values_ == Values::Zeros && tile_ < 8 && !addend) {
      return operand == Operand::A ? uint64_t{1} << (8 * layout.bytes - 1) : 0;
    }
    if (values_ == Values::Zeros && below(16) != 0) return sign;
    const int field = exponent(bias, addend) + bias;
    if (field <= 0) return sign | fraction >> -field;
    return sign | static_cast<uint64_t>(field) << fraction_bits | fraction;
  }

  Values values_;
  uint64_t state_;
  int tile_ = 0;
};

/// FNV-1a.
inline uint64_t digest(const std::vector<uint8_t>& bytes) {
  uint64_t hash = 0xCBF29CE484222325;
  for (const uint8_t byte : bytes) hash = (hash ^ byte) * 0x100000001B3;
  return hash;
}

}  // namespace croq::recorded
