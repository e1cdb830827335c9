#pragma once

#include <cstddef>
#include <cstdint>

#include "ir/type.h"

namespace croq::numerics {

/// The exact value of a float type's bit pattern.
double decode(ir::Type type, uint64_t bits);
/// The bits that the GPU's conversion to a float type gives: nearest even, with the type's own
/// rule for overflow and NaN.
uint64_t encode(ir::Type type, double value);

inline double round_to(ir::Type type, double value) { return decode(type, encode(type, value)); }

/// Half the distance from 1 to the next number of a float type.
double unit_roundoff(ir::Type type);
/// The largest finite number of a float type, and its smallest positive one.
double largest_finite(ir::Type type);
double smallest_positive(ir::Type type);

/// `count` adjacent elements of a float type no wider than `F32`.
void decode_many(ir::Type type, const std::byte* elements, float* values, size_t count);
void encode_many(ir::Type type, const float* values, std::byte* elements, size_t count);

}  // namespace croq::numerics
