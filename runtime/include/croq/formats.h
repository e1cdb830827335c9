#pragma once

// The narrow floating-point formats, converted with integer operations alone, so that every host
// and device gets the bits of NVIDIA's conversions.

#include "bits.h"

namespace croq::formats {

/// `Largest` is the code of the greatest finite value. `Overflow` is the code that anything greater
/// becomes, and `Nan` the code of a converted NaN. `Infinity` is 0 in a format that has none.
template <int ExponentBits, int FractionBits, unsigned Largest, unsigned Infinity,
          unsigned Overflow, unsigned Nan>
struct Signed {
  static constexpr int kFractionBits = FractionBits;
  static constexpr int kBias = (1 << (ExponentBits - 1)) - 1;
  static constexpr int kSignBit = ExponentBits + FractionBits;
  /// The exponent field that the least normal value has as a `float`.
  static constexpr unsigned kLeastField = 128 - kBias;

  static CROQ_ANYWHERE float decode(unsigned code) {
    const unsigned sign = (code >> kSignBit) << 31;
    const unsigned size = code & ((1U << kSignBit) - 1);
    if (size > Largest) return float_of(size == Infinity ? sign | 0x7F800000U : 0x7FFFFFFFU);
    if (kBias == 127 || size >> FractionBits != 0) {
      return float_of(sign | ((size << (23 - FractionBits)) + ((kLeastField - 1) << 23)));
    }
    const float unit = float_of((kLeastField - FractionBits) << 23);
    return float_of(sign | bits_of(static_cast<float>(size) * unit));
  }

  /// Rounds to nearest even.
  static CROQ_ANYWHERE unsigned encode(float value) {
    unsigned size = bits_of(value) & 0x7FFFFFFFU;
    if (size > 0x7F800000U) return Nan;
    const unsigned field = size >> 23;
    unsigned dropped = 23 - FractionBits;
    if (kBias == 127 || field >= kLeastField) {
      size -= (kLeastField - 1) << 23;
    } else {
      size = (size & 0x7FFFFFU) | 0x800000U;
      dropped += kLeastField - field;
      if (dropped > 25) dropped = 25;
    }
    const unsigned code = (size + (1U << (dropped - 1)) - 1 + (size >> dropped & 1)) >> dropped;
    return (bits_of(value) >> 31 << kSignBit) | (code > Largest ? Overflow : code);
  }
};

using F16 = Signed<5, 10, 0x7BFF, 0x7C00, 0x7C00, 0x7FFF>;
using BF16 = Signed<8, 7, 0x7F7F, 0x7F80, 0x7F80, 0x7FFF>;
using E4M3 = Signed<4, 3, 0x7E, 0, 0x7E, 0x7F>;
using E5M2 = Signed<5, 2, 0x7B, 0x7C, 0x7B, 0x7F>;
using E2M3 = Signed<2, 3, 0x1F, 0, 0x1F, 0x1F>;
using E3M2 = Signed<3, 2, 0x1F, 0, 0x1F, 0x1F>;
using E2M1 = Signed<2, 1, 0x7, 0, 0x7, 0x7>;

/// A `float` whose low 13 bits do not count.
struct TF32 {
  using Packed = Signed<8, 10, 0x3FBFF, 0x3FC00, 0x3FC00, 0x3FFFF>;
  static CROQ_ANYWHERE float decode(unsigned code) { return Packed::decode(code >> 13); }
  static CROQ_ANYWHERE unsigned encode(float value) { return Packed::encode(value) << 13; }
};

/// `E4M3` without its sign.
struct UE4M3 {
  static CROQ_ANYWHERE float decode(unsigned code) { return E4M3::decode(code & 0x7F); }
  static CROQ_ANYWHERE unsigned encode(float value) { return E4M3::encode(value) & 0x7F; }
};

/// Powers of two from 2^-127 to 2^127. A scale must cover its block, so magnitudes round up.
struct UE8M0 {
  static CROQ_ANYWHERE float decode(unsigned code) {
    return float_of(code == 0xFF ? 0x7FFFFFFFU : code == 0 ? 0x400000U : code << 23);
  }
  static CROQ_ANYWHERE unsigned encode(float value) {
    const unsigned size = bits_of(value) & 0x7FFFFFFFU;
    if (size > 0x7F800000U) return 0xFF;
    if (size <= 0x400000U) return 0;
    const unsigned code = (size + 0x7FFFFFU) >> 23;
    return code > 0xFE ? 0xFE : code;
  }
};

/// Narrows toward zero and sets the last bit if anything was lost. Encoding the result in any
/// format above then rounds just as encoding `value` directly would.
CROQ_ANYWHERE float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || !(value <= 0 || value > 0)) return nearest;
  const bool overshot = value < 0 ? nearest < value : nearest > value;
  return float_of((bits_of(nearest) - (overshot ? 1 : 0)) | 1);
}

}  // namespace croq::formats
