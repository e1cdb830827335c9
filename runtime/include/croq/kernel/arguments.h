#pragma once

// What a kernel's host code checks before it starts any work.

#include "failure.h"
#include "scalar.h"

namespace croq::kernel {

constexpr s64 kMaxElements = 0x7FFFFFFF;
/// For a tensor whose kernel states that it may have more.
constexpr s64 kMaxLargeElements = 1ll << 48;

struct ElementType {
  const char* name;
  int bytes;
};

inline ElementType element_type(int type) {
  constexpr ElementType kTypes[] = {
      {"bool", 1},    {"s2", 1},      {"s4", 1},       {"s6", 1},       {"s8", 1},
      {"s16", 2},     {"s32", 4},     {"s64", 8},      {"bin1", 1},     {"u1", 1},
      {"u2", 1},      {"u4", 1},      {"u6", 1},       {"u8", 1},       {"u16", 2},
      {"u32", 4},     {"u64", 8},     {"f4_e2m1", 1},  {"f6_e2m3", 1},  {"f6_e3m2", 1},
      {"f8_e4m3", 1}, {"f8_e5m2", 1}, {"f8_ue4m3", 1}, {"f8_ue8m0", 1}, {"f16", 2},
      {"bf16", 2},    {"tf32", 4},    {"f32", 4},      {"f64", 8}};
  return type >= 0 && type <= CROQ_F64 ? kTypes[type] : ElementType{"an unknown type", 1};
}

/// The product of the extents that are positive, or more than `kMaxLargeElements`.
inline s64 filled_count(const croq_tensor& tensor) {
  s64 count = 1;
  for (int axis = 0; axis < tensor.rank; ++axis) {
    const s64 extent = max<s64>(tensor.shape[axis], 1);
    count = extent > kMaxLargeElements / count ? kMaxLargeElements + 1 : count * extent;
  }
  return count;
}

/// More than `kMaxLargeElements` if there are too many to count.
inline s64 element_count(const croq_tensor& tensor) {
  for (int axis = 0; axis < tensor.rank; ++axis) {
    if (tensor.shape[axis] <= 0) return 0;
  }
  return filled_count(tensor);
}

inline const char* too_many(s64 most) {
  return most > kMaxElements ? "over 2^48 elements" : "2^31 elements or more";
}

inline size_t byte_count(const croq_tensor& tensor) {
  return static_cast<size_t>(element_count(tensor)) * element_type(tensor.type).bytes;
}

// Checks of arguments. `what` is such as "k.co:3: argument `a` of `gemm`".

/// What a kernel states of an argument's size.
struct Sizes {
  s64 most_elements = kMaxElements;
  /// A bit for each axis that may be empty, and for each that may be 2^31 long or more.
  unsigned empty_axes = 0;
  unsigned wide_axes = 0;
};

inline void expect_sizes(const croq_tensor& tensor, const Sizes& sizes, const char* what) {
  for (int axis = 0; axis < tensor.rank; ++axis) {
    if (tensor.shape[axis] < 0)
      fail(CROQ_REJECTED, "%s has a negative extent along axis %d", what, axis);
    if (tensor.shape[axis] > 0 || (sizes.empty_axes >> axis & 1) != 0) continue;
    fail(CROQ_REJECTED,
         "%s is empty along axis %d; a dimension may be 0 only if the kernel says so, as with "
         "`assert(B >= 0)`",
         what, axis);
  }
  if (filled_count(tensor) > sizes.most_elements) {
    fail(CROQ_REJECTED, "%s has %s%s", what, too_many(sizes.most_elements),
         sizes.most_elements > kMaxElements ? "" : ", which no assert of the kernel allows");
  }
  for (int axis = 0; axis < tensor.rank; ++axis) {
    if (tensor.shape[axis] > kMaxElements && (sizes.wide_axes >> axis & 1) == 0)
      fail(CROQ_REJECTED, "%s has an extent of 2^31 or more along axis %d", what, axis);
  }
}

template <typename T>
T* bind(const croq_tensor& tensor, croq_type type, int rank, const char* what,
        const Sizes& sizes = {}) {
  if (tensor.type != type) {
    fail(CROQ_REJECTED, "%s must hold %s, not %s", what, element_type(type).name,
         element_type(tensor.type).name);
  }
  if (tensor.rank != rank)
    fail(CROQ_REJECTED, "%s must have rank %d, not %d", what, rank, tensor.rank);
  expect_sizes(tensor, sizes, what);
  if (element_count(tensor) == 0) return static_cast<T*>(tensor.data);
  if (tensor.data == nullptr || reinterpret_cast<size_t>(tensor.data) % sizeof(T) != 0) {
    fail(CROQ_REJECTED, "%s is null or not aligned to its elements", what);
  }
  return static_cast<T*>(tensor.data);
}

/// `name` is the dimension's name followed by " = ", or empty.
inline void expect_extent(const croq_tensor& tensor, int axis, s64 extent, const char* name,
                          const char* what) {
  if (tensor.shape[axis] == extent) return;
  fail(CROQ_REJECTED, "%s must have extent %s%lld along axis %d, not %lld", what, name, extent,
       axis, static_cast<s64>(tensor.shape[axis]));
}

/// The value of the dimension `name`, which was found from an extent that is a `formula` of it.
inline s64 solved(const croq_tensor& tensor, int axis, const char* formula, const char* name,
                  s64 value, s64 least, s64 most, const char* what) {
  if (value >= least && value <= most) return value;
  fail(CROQ_REJECTED, "%s has extent %s = %lld along axis %d, which would make %s %lld%s", what,
       formula, static_cast<s64>(tensor.shape[axis]), axis, name, value,
       value == 0 ? "; a dimension may be 0 only if the kernel says so, as with `assert(B >= 0)`"
                  : "");
}

inline void expect_apart(const croq_tensor& written, const croq_tensor& other, const char* what,
                         const char* other_name) {
  const auto first = reinterpret_cast<size_t>(written.data);
  const auto second = reinterpret_cast<size_t>(other.data);
  if (element_count(written) == 0 || element_count(other) == 0) return;
  if (first + byte_count(written) <= second || second + byte_count(other) <= first) return;
  fail(CROQ_REJECTED, "%s is written, and overlaps `%s`", what, other_name);
}

template <typename... Values>
void expect(bool condition, const char* format, Values... values) {
  // The last argument keeps compilers from taking a format without values for a mistake.
  if (!condition) fail(CROQ_REJECTED, format, values..., 0);
}

inline void expect_fits(const LaunchShape& shape, int max_threads, s64 max_shared_bytes,
                        const char* where) {
  expect(shape.threads >= 1 && shape.threads <= max_threads,
         "%s: a block must have from 1 to %d threads, not %lld", where, max_threads, shape.threads);
  expect(shape.shared_bytes <= max_shared_bytes,
         "%s: a block needs %lld bytes of shared memory, and can have %lld", where,
         shape.shared_bytes, max_shared_bytes);
  expect(shape.grid[0] % shape.cluster_size == 0, "%s: %lld blocks do not make clusters of %d",
         where, shape.grid[0], shape.cluster_size);
}

}  // namespace croq::kernel
