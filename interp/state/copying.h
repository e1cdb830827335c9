#pragma once

#include <memory>
#include <utility>

/// Members that let a resident set be copied for a checkpoint.
namespace croq::interp {

/// An owning pointer whose copy points to a copy.
template <typename T>
class Cloned : public std::unique_ptr<T> {
 public:
  Cloned(std::unique_ptr<T> owned) : std::unique_ptr<T>(std::move(owned)) {}
  Cloned(const Cloned& other) : std::unique_ptr<T>(std::make_unique<T>(*other)) {}
  Cloned(Cloned&&) noexcept = default;
  Cloned& operator=(Cloned&&) noexcept = default;
};

/// A `T` whose copy starts out empty.
template <typename T>
class Uncopied : public T {
 public:
  using T::T;
  Uncopied() = default;
  Uncopied(const Uncopied&) : T() {}
  Uncopied(Uncopied&&) noexcept = default;
  Uncopied& operator=(Uncopied&&) noexcept = default;
};

}  // namespace croq::interp
