#pragma once

#include <cstdlib>
#include <memory>
#include <new>

namespace croq::interp {

struct FreeMemory {
  void operator()(void* memory) const { std::free(memory); }
};

template <typename T>
using ZeroedArray = std::unique_ptr<T[], FreeMemory>;

/// Unlike a vector, a large one costs memory only for the pages that are written.
template <typename T>
ZeroedArray<T> make_zeroed(size_t count) {
  void* memory = std::calloc(count > 0 ? count : 1, sizeof(T));
  if (memory == nullptr) throw std::bad_alloc();
  return ZeroedArray<T>(static_cast<T*>(memory));
}

}  // namespace croq::interp
