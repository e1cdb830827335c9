#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace croq {

/// An index into a `Table<T>`. A default-constructed id names nothing and is false.
template <typename T>
class Id {
 public:
  constexpr Id() = default;
  constexpr explicit Id(size_t index) : index_(static_cast<uint32_t>(index)) {}

  constexpr uint32_t index() const { return index_; }
  constexpr explicit operator bool() const { return index_ != kNone; }
  constexpr auto operator<=>(const Id&) const = default;

 private:
  static constexpr uint32_t kNone = UINT32_MAX;
  uint32_t index_ = kNone;
};

/// A growing array whose elements are reached by typed id. `add` invalidates references.
template <typename T>
class Table {
 public:
  Id<T> add(T item) {
    items_.push_back(std::move(item));
    return Id<T>(items_.size() - 1);
  }

  const T& operator[](Id<T> id) const { return items_[id.index()]; }
  T& operator[](Id<T> id) { return items_[id.index()]; }
  bool contains(Id<T> id) const { return id.index() < items_.size(); }
  size_t size() const { return items_.size(); }
  auto begin() const { return items_.begin(); }
  auto end() const { return items_.end(); }

  std::vector<Id<T>> ids() const {
    std::vector<Id<T>> all;
    all.reserve(items_.size());
    for (size_t index = 0; index < items_.size(); ++index) all.emplace_back(index);
    return all;
  }

 private:
  std::vector<T> items_;
};

}  // namespace croq
