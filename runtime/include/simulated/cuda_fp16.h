#pragma once

#include "half_math.h"

using __half = croq::Half<croq::formats::F16>;
using __half2 = croq::HalfPair<croq::formats::F16>;
using half = __half;
using half2 = __half2;

CROQ_HALF_CONVERSIONS(half, __half, __half2)
