#pragma once

#include "../croq/narrow.h"

using __nv_fp8_e4m3 = croq::NarrowFloat<croq::formats::E4M3, uint8_t>;
using __nv_fp8_e5m2 = croq::NarrowFloat<croq::formats::E5M2, uint8_t>;
using __nv_fp8_e8m0 = croq::NarrowFloat<croq::formats::UE8M0, uint8_t>;
using __nv_fp8_storage_t = uint8_t;

enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };
enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };

CROQ_ANYWHERE __nv_fp8_storage_t __nv_cvt_float_to_fp8(float value, __nv_saturation_t saturation,
                                                       __nv_fp8_interpretation_t format) {
  using croq::formats::Signed;
  if (saturation == __NV_SATFINITE) {
    return format == __NV_E4M3 ? __nv_fp8_e4m3(value).__x : __nv_fp8_e5m2(value).__x;
  }
  return static_cast<uint8_t>(format == __NV_E4M3
                                  ? Signed<4, 3, 0x7E, 0, 0x7F, 0x7F>::encode(value)
                                  : Signed<5, 2, 0x7B, 0x7C, 0x7C, 0x7E>::encode(value));
}
