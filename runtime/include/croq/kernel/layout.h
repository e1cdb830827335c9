#pragma once

// Where the elements of a tensor with strides lie.

#include "arguments.h"

namespace croq::kernel {

/// A tensor as runs of bytes. Axes that follow on from each other are joined, and the last is made
/// of the widest units that every address allows.
struct Layout {
  static constexpr int kWidestUnit = 16;

  /// The tensor has elements. Null strides mean that it is dense.
  Layout(const croq_tensor& tensor, const int64_t* element_strides)
      : data(static_cast<char*>(tensor.data)), run(element_type(tensor.type).bytes) {
    const s64 element_bytes = run;
    s64 dense = element_bytes;
    for (int axis = tensor.rank - 1; axis >= 0; --axis) {
      const s64 extent = tensor.shape[axis];
      const s64 stride = element_strides != nullptr ? element_strides[axis] * element_bytes : dense;
      dense *= extent;
      if (extent == 1) continue;
      if (rank == 0 && stride == run) {
        run *= extent;
      } else if (rank > 0 && stride == strides[rank - 1] * extents[rank - 1]) {
        extents[rank - 1] *= extent;
      } else {
        extents[rank] = extent;
        strides[rank++] = stride;
      }
    }
    u64 bits = reinterpret_cast<size_t>(data) | run | kWidestUnit;
    for (int axis = 0; axis < rank; ++axis) bits |= strides[axis];
    unit = static_cast<int>(bits & -bits);
    units = dense / unit;
  }

  bool is_dense() const { return rank == 0; }

  /// The address of the `nth` unit, counted in row-major order.
  CROQ_ANYWHERE char* place(s64 nth) const {
    const s64 in_run = run / unit;
    char* at = data + nth % in_run * unit;
    nth /= in_run;
    for (int axis = 0; axis < rank; ++axis) {
      at += nth % extents[axis] * strides[axis];
      nth /= extents[axis];
    }
    return at;
  }

  char* data;
  /// The bytes that lie together.
  s64 run;
  /// The other axes, from the innermost out. Strides are in bytes.
  int rank = 0;
  s64 extents[CROQ_MAX_RANK] = {};
  s64 strides[CROQ_MAX_RANK] = {};
  int unit = 1;
  s64 units = 0;
};

inline s64 magnitude(s64 value) { return value < 0 ? -value : value; }

/// False if each axis steps over all that the axes with smaller strides cover.
inline bool may_overlap_itself(const Layout& layout) {
  for (int axis = 0; axis < layout.rank; ++axis) {
    const s64 stride = magnitude(layout.strides[axis]);
    s64 covered = layout.run;
    for (int other = 0; other < layout.rank; ++other) {
      const s64 step = magnitude(layout.strides[other]);
      if (other != axis && step <= stride) covered += step * (layout.extents[other] - 1);
    }
    if (stride < covered) return true;
  }
  return false;
}

/// Whether the two lie apart in every stretch of `period` bytes, or in all of memory for 0.
inline bool lie_apart(const Layout& first, const Layout& second, s64 period) {
  struct Span {
    s64 begin;
    s64 bytes;
  };
  const auto span_of = [&](const Layout& layout) {
    Span span{reinterpret_cast<s64>(layout.data), layout.run};
    for (int axis = 0; axis < layout.rank; ++axis) {
      if (period != 0 && layout.strides[axis] % period == 0) continue;
      const s64 reach = layout.strides[axis] * (layout.extents[axis] - 1);
      span.begin += min<s64>(reach, 0);
      span.bytes += magnitude(reach);
    }
    return span;
  };
  const Span one = span_of(first);
  const Span two = span_of(second);
  const s64 distance = two.begin - one.begin;
  if (period == 0) return distance >= one.bytes || -distance >= two.bytes;
  const s64 offset = (distance % period + period) % period;
  return offset >= one.bytes && offset + two.bytes <= period;
}

/// False for slices of one tensor that differ along an axis, though their addresses interleave.
inline bool may_overlap(const Layout& first, const Layout& second) {
  if (lie_apart(first, second, 0)) return false;
  const auto parts_them = [&](const Layout& layout) {
    for (int axis = 0; axis < layout.rank; ++axis) {
      if (lie_apart(first, second, magnitude(layout.strides[axis]))) return true;
    }
    return false;
  };
  return !parts_them(first) && !parts_them(second);
}

/// A copy between a tensor and dense memory that is aligned to the widest unit.
struct DenseCopy {
  struct alignas(Layout::kWidestUnit) Widest {
    u64 halves[2];
  };

  template <typename Unit>
  CROQ_ANYWHERE void copy_as(s64 nth) const {
    Unit* const strided = reinterpret_cast<Unit*>(layout.place(nth));
    Unit* const packed = static_cast<Unit*>(dense) + nth;
    *(gathers ? packed : strided) = *(gathers ? strided : packed);
  }

  CROQ_ANYWHERE void copy_unit(s64 nth) const {
    switch (layout.unit) {
      case sizeof(Widest): return copy_as<Widest>(nth);
      case sizeof(u64): return copy_as<u64>(nth);
      case sizeof(unsigned): return copy_as<unsigned>(nth);
      case sizeof(u16): return copy_as<u16>(nth);
      default: return copy_as<u8>(nth);
    }
  }

  void run_on_host() const {
    for (s64 nth = 0; nth < layout.units; ++nth) copy_unit(nth);
  }

  Layout layout;
  void* dense;
  /// Whether it goes from the tensor to the dense memory.
  bool gathers;
};

/// Whether the argument is a tensor of the right kind that has elements. The kernel's own checks
/// reject any other that is not empty.
inline bool has_layout(const croq_parameter& parameter, const croq_value& argument) {
  if (parameter.kind != CROQ_TENSOR) return false;
  const croq_tensor& tensor = argument.tensor;
  if (tensor.type != parameter.type || tensor.rank != parameter.rank) return false;
  return element_count(tensor) > 0 && element_count(tensor) <= kMaxLargeElements;
}

/// Rejects a misaligned tensor, and a written one that may share memory with itself or another.
inline void expect_layouts(const croq_kernel_v2& kernel, const croq_value* arguments,
                           const int64_t* const* strides) {
  for (int nth = 0; nth < kernel.parameter_count; ++nth) {
    const croq_parameter& parameter = kernel.parameters[nth];
    if (!has_layout(parameter, arguments[nth])) continue;
    const croq_tensor& tensor = arguments[nth].tensor;
    const auto address = reinterpret_cast<size_t>(tensor.data);
    expect(address != 0 && address % element_type(tensor.type).bytes == 0,
           "argument `%s` of `%s` is null or not aligned to its elements", parameter.name,
           kernel.name);
    if (parameter.is_written == 0) continue;
    const Layout written(tensor, strides[nth]);
    expect(!may_overlap_itself(written),
           "argument `%s` of `%s` is written, and its strides let two elements share memory",
           parameter.name, kernel.name);
    for (int other = 0; other < kernel.parameter_count; ++other) {
      if (other == nth || !has_layout(kernel.parameters[other], arguments[other])) continue;
      expect(!may_overlap(written, Layout(arguments[other].tensor, strides[other])),
             "argument `%s` of `%s` is written, and overlaps `%s`", parameter.name, kernel.name,
             kernel.parameters[other].name);
    }
  }
}

}  // namespace croq::kernel
