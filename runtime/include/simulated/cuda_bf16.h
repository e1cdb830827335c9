#pragma once

#include "half_math.h"

using __nv_bfloat16 = croq::Half<croq::formats::BF16>;
using __nv_bfloat162 = croq::HalfPair<croq::formats::BF16>;
using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;

CROQ_HALF_CONVERSIONS(bfloat16, __nv_bfloat16, __nv_bfloat162)
