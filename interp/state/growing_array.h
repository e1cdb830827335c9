#pragma once

#include <algorithm>
#include <type_traits>

#include "interp/state/zeroed.h"

namespace croq::interp {

/// Unlike a vector, a large one grows without being copied or held twice.
template <typename T>
class GrowingArray {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  GrowingArray() = default;
  GrowingArray(const GrowingArray& other) { *this = other; }
  /// Keeps its own pages.
  GrowingArray& operator=(const GrowingArray& other) {
    if (this == &other) return *this;
    if (capacity_ < other.size_) grow_to(other.size_);
    size_ = other.size_;
    std::copy_n(other.elements_.get(), size_, elements_.get());
    return *this;
  }

  size_t size() const { return size_; }
  T& operator[](size_t at) { return elements_[at]; }
  const T& operator[](size_t at) const { return elements_[at]; }
  const T& back() const { return elements_[size_ - 1]; }

  /// The element must not be one of its own.
  void push_back(const T& element) {
    if (size_ == capacity_) grow_to(2 * capacity_ + kLeastCapacity);
    elements_[size_++] = element;
  }

 private:
  static constexpr size_t kLeastCapacity = 64;

  void grow_to(size_t capacity) {
    T* const old = elements_.release();
    T* const grown = static_cast<T*>(std::realloc(old, capacity * sizeof(T)));
    elements_.reset(grown != nullptr ? grown : old);
    if (grown == nullptr) throw std::bad_alloc();
    capacity_ = capacity;
  }

  std::unique_ptr<T[], FreeMemory> elements_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace croq::interp
