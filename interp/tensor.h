#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "ir/type.h"

namespace croq::interp {

/// A value of a type that is known elsewhere: `real` for floats, `integer` for the rest.
union Scalar {
  int64_t integer = 0;
  double real;
};

Scalar read_element(ir::Type type, const std::byte* element);
void write_element(ir::Type type, std::byte* element, Scalar value);

/// A dense row-major array in the encoding of its type. Copies share the elements.
struct Tensor {
  ir::Type type = ir::Type::F32;
  std::vector<int64_t> shape;
  std::byte* data = nullptr;
  /// Empty when the elements belong to the caller.
  std::shared_ptr<void> owner;

  /// Pages are committed only when touched. Throws `UsageError` if there is no room.
  static Tensor zeros(ir::Type type, std::vector<int64_t> shape);

  int64_t size() const;
  size_t bytes() const { return size() * ir::byte_size(type); }
  std::byte* element(int64_t index) const { return data + index * ir::byte_size(type); }
  Scalar at(int64_t index) const { return read_element(type, element(index)); }
  Tensor clone() const;
};

/// Saturates far above any real size, so that it can be multiplied by an element's bytes.
int64_t element_count(const std::vector<int64_t>& shape);
/// The index of the n-th element of a row-major array.
std::vector<int64_t> index_of(int64_t element, const std::vector<int64_t>& shape);

}  // namespace croq::interp
