#pragma once

// What kernels take and return: dense row-major arrays with a rank and a shape.

#include <cstddef>
#include <cstdlib>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <type_traits>
#include <utility>

#include "checks.h"
#include "random.h"
#include "types.h"

namespace choreo {

/// The extents of a tensor.
template <size_t Rank>
class mdspan {
  static_assert(Rank > 0, "a tensor has at least one dimension");

 public:
  mdspan() = default;
  /// A single extent stands for all of them.
  CROQ_ANYWHERE mdspan(std::initializer_list<size_t> extents) {
    choreo_assert(extents.size() == 1 || extents.size() >= Rank, "too few extents for the rank");
    for (size_t i = 0; i < Rank; ++i) extents_[i] = extents.begin()[extents.size() == 1 ? 0 : i];
  }

  CROQ_ANYWHERE size_t& operator[](size_t axis) { return extents_[axis]; }
  CROQ_ANYWHERE const size_t& operator[](size_t axis) const { return extents_[axis]; }
  CROQ_ANYWHERE constexpr size_t size() const { return Rank; }
  CROQ_ANYWHERE size_t* begin() { return extents_; }
  CROQ_ANYWHERE size_t* end() { return extents_ + Rank; }
  CROQ_ANYWHERE const size_t* begin() const { return extents_; }
  CROQ_ANYWHERE const size_t* end() const { return extents_ + Rank; }

  friend CROQ_ANYWHERE bool operator==(const mdspan& left, const mdspan& right) {
    for (size_t i = 0; i < Rank; ++i) {
      if (left[i] != right[i]) return false;
    }
    return true;
  }
  friend CROQ_ANYWHERE bool operator!=(const mdspan& left, const mdspan& right) {
    return !(left == right);
  }
  template <typename Char>
  friend std::basic_ostream<Char>& operator<<(std::basic_ostream<Char>& out, const mdspan& shape) {
    for (const size_t extent : shape) out << extent << ' ';
    return out;
  }

 private:
  size_t extents_[Rank] = {};
};

template <size_t Rank>
CROQ_ANYWHERE mdspan<Rank> make_mdspan(std::initializer_list<size_t> extents) {
  return extents;
}

template <size_t Rank>
CROQ_ANYWHERE size_t span_size(const mdspan<Rank>& shape) {
  size_t count = 1;
  for (const size_t extent : shape) count *= extent;
  return count;
}

/// A tensor in memory that belongs to someone else, on the host or the device.
template <typename T, size_t Rank>
class spanned_view {
 public:
  CROQ_ANYWHERE explicit spanned_view(T* elements, const mdspan<Rank>& shape)
      : elements_(elements), shape_(shape) {}

  CROQ_ANYWHERE constexpr size_t rank() const { return Rank; }
  CROQ_ANYWHERE const mdspan<Rank>& shape() const { return shape_; }
  CROQ_ANYWHERE size_t element_count() const { return span_size(shape_); }
  CROQ_ANYWHERE size_t bytes() const { return element_count() * sizeof(T); }
  CROQ_ANYWHERE T* data() const { return elements_; }

  /// An element, or a view of one rank less. The index is checked.
  CROQ_ANYWHERE decltype(auto) operator[](size_t index) const {
    choreo_assert(index < shape_[0], "a tensor's index is out of bounds");
    if constexpr (Rank == 1) {
      return elements_[index];
    } else {
      mdspan<Rank - 1> rest;
      for (size_t axis = 1; axis < Rank; ++axis) rest[axis - 1] = shape_[axis];
      return spanned_view<T, Rank - 1>(elements_ + index * span_size(rest), rest);
    }
  }

  template <typename Number>
  CROQ_ANYWHERE void fill(Number value) const {
    const auto element = static_cast<T>(value);
    for (size_t i = 0, count = element_count(); i < count; ++i) elements_[i] = element;
  }
  template <typename Low, typename High>
  void fill_random(Low low, High high) const {
    utils::fill_random(elements_, element_count(), static_cast<T>(low), static_cast<T>(high));
  }
  CROQ_ANYWHERE void fill_fp8(float value) const { fill(value); }
  void fill_random_fp8(float low, float high) const { fill_random(low, high); }

  friend bool operator==(const spanned_view& left, const spanned_view& right) {
    if (left.shape_ != right.shape_) return false;
    for (size_t i = 0, count = left.element_count(); i < count; ++i) {
      if constexpr (std::is_arithmetic_v<T>) {
        if (left.elements_[i] != right.elements_[i]) return false;
      } else {
        if (to_f32(left.elements_[i]) != to_f32(right.elements_[i])) return false;
      }
    }
    return true;
  }
  friend bool operator!=(const spanned_view& left, const spanned_view& right) {
    return !(left == right);
  }

 private:
  T* elements_;
  mdspan<Rank> shape_;
};

template <typename T>
using spanned_data_unique_ptr = std::unique_ptr<T, void (*)(T*)>;

/// A tensor that owns its elements, in host memory. It can be moved but not copied.
template <typename T, size_t Rank>
class spanned_data : public spanned_view<T, Rank> {
 public:
  explicit spanned_data(spanned_data_unique_ptr<T>&& elements, const mdspan<Rank>& shape)
      : spanned_view<T, Rank>(elements.get(), shape), owner_(std::move(elements)) {}

  spanned_view<T, Rank> view() const { return *this; }

 private:
  spanned_data_unique_ptr<T> owner_;
};

/// Takes over elements that came from `malloc`.
template <typename T, size_t Rank>
spanned_data<T, Rank> adopt_spandata(void* elements, const mdspan<Rank>& shape) {
  return spanned_data<T, Rank>(
      spanned_data_unique_ptr<T>(static_cast<T*>(elements), [](T* owned) { std::free(owned); }),
      shape);
}

/// The elements start as zero bits.
template <typename T, size_t Rank>
spanned_data<T, Rank> make_spandata(const mdspan<Rank>& shape) {
  double bytes = sizeof(T);
  for (const size_t extent : shape) bytes *= static_cast<double>(extent);
  void* elements = nullptr;
#ifdef CROQ_RUN
  const auto limit = static_cast<double>(croq::simulated::kMemoryBytes);
#else
  const double limit = 0x1p62;
#endif
  if (bytes <= limit) elements = std::calloc(static_cast<size_t>(bytes) + 1, 1);
  if (elements == nullptr) {
    std::fflush(stdout);
    std::fprintf(stderr, "make_spandata: no room for %.0f bytes (the limit is %.0f)\n", bytes,
                 limit);
    std::abort();
  }
  return adopt_spandata<T, Rank>(elements, shape);
}

template <typename T, typename... Extents,
          typename = std::enable_if_t<(std::is_convertible_v<Extents, size_t> && ...)>>
spanned_data<T, sizeof...(Extents)> make_spandata(Extents... extents) {
  return make_spandata<T, sizeof...(Extents)>({static_cast<size_t>(extents)...});
}

template <size_t Rank, typename T>
auto copy_as_spanned(const T* elements, const mdspan<Rank>& shape) {
  auto copy = make_spandata<T, Rank>(shape);
  for (size_t i = 0, count = span_size(shape); i < count; ++i) copy.data()[i] = elements[i];
  return copy;
}

/// An extent of any integer type, so that braces need no casts.
struct Extent {
  template <typename Integer, typename = std::enable_if_t<std::is_convertible_v<Integer, size_t>>>
  CROQ_ANYWHERE Extent(Integer number) : value(static_cast<size_t>(number)) {}
  size_t value;
};

template <typename T, size_t Rank>
CROQ_ANYWHERE auto make_spanview(const void* elements, std::initializer_list<Extent> extents) {
  using Element = std::remove_const_t<T>;
  choreo_assert(extents.size() == 1 || extents.size() >= Rank, "too few extents for the rank");
  mdspan<Rank> shape;
  for (size_t i = 0; i < Rank; ++i) shape[i] = extents.begin()[extents.size() == 1 ? 0 : i].value;
  return spanned_view<Element, Rank>(static_cast<Element*>(const_cast<void*>(elements)), shape);
}

template <size_t Rank, typename T>
CROQ_ANYWHERE auto make_spanview(const T* elements, std::initializer_list<Extent> extents) {
  return make_spanview<T, Rank>(elements, extents);
}

template <typename T, size_t Size>
CROQ_ANYWHERE spanned_view<T, 1> make_spanview(T (&elements)[Size]) {
  return spanned_view<T, 1>(elements, {Size});
}

template <typename T, size_t Rows, size_t Columns>
CROQ_ANYWHERE spanned_view<T, 2> make_spanview(T (&elements)[Rows][Columns]) {
  return spanned_view<T, 2>(elements[0], {Rows, Columns});
}

}  // namespace choreo
