#pragma once

// `float4` and its kin, with the alignment that a GPU demands of them.

#include "../croq/bits.h"

#define CROQ_VECTORS(name, Element)                                                               \
  struct name##1 { Element x; };                                                                  \
  struct alignas(2 * sizeof(Element)) name##2 { Element x, y; };                                  \
  struct name##3 { Element x, y, z; };                                                            \
  struct alignas(sizeof(Element) < 4 ? 4 * sizeof(Element) : 16) name##4 { Element x, y, z, w; }; \
  CROQ_ANYWHERE name##1 make_##name##1(Element x) { return {x}; }                                 \
  CROQ_ANYWHERE name##2 make_##name##2(Element x, Element y) { return {x, y}; }                   \
  CROQ_ANYWHERE name##3 make_##name##3(Element x, Element y, Element z) { return {x, y, z}; }     \
  CROQ_ANYWHERE name##4 make_##name##4(Element x, Element y, Element z, Element w) {              \
    return {x, y, z, w};                                                                          \
  }
CROQ_VECTORS(char, signed char)
CROQ_VECTORS(uchar, unsigned char)
CROQ_VECTORS(short, short)
CROQ_VECTORS(ushort, unsigned short)
CROQ_VECTORS(int, int)
CROQ_VECTORS(uint, unsigned)
CROQ_VECTORS(longlong, long long)
CROQ_VECTORS(ulonglong, unsigned long long)
CROQ_VECTORS(float, float)
CROQ_VECTORS(double, double)
#undef CROQ_VECTORS

struct dim3 {
  unsigned x, y, z;

  CROQ_ANYWHERE constexpr dim3(unsigned width = 1, unsigned height = 1, unsigned depth = 1)
      : x(width), y(height), z(depth) {}
  CROQ_ANYWHERE constexpr dim3(uint3 size) : x(size.x), y(size.y), z(size.z) {}
};
