#pragma once

#include <array>
#include <vector>

#include "python/native/objects.h"
#include "runtime/include/croq/abi.h"

namespace croq::python {

/// The values of DLPack's `DLDeviceType`, and a number.
struct Device {
  static constexpr int32_t kCpu = 1;
  static constexpr int32_t kCuda = 2;

  int32_t type = kCpu;
  int32_t index = 0;

  bool operator==(const Device&) const = default;
};

/// The library that the tensors of a call come from: a `pycroq.frameworks.Access`.
struct Framework {
  explicit Framework(PyObject* access);

  /// A new tensor, and the address of its elements. It is dense.
  std::pair<Object, void*> allocate(const croq_tensor& tensor) const;

  Device device;
  /// `export(tensor)` gives a DLPack capsule.
  Object exporter;
  /// `empty(type, shape)` gives a tensor.
  Object empty;
  /// `stream()` gives a number.
  Object stream;
};

/// The arguments of one call as the C ABI takes them. Their memory lasts as long as this.
class Arguments {
 public:
  /// Raises an error for an argument of the wrong kind or type, or on another device.
  Arguments(const croq_kernel_v2& kernel, Objects given, const Framework& framework);

  /// The argument that a returned tensor is, or null.
  PyObject* find(const croq_tensor& tensor) const;

  std::vector<croq_value> values;
  std::vector<const int64_t*> strides;

 private:
  void add_tensor(size_t nth, const Framework& framework);
  void add_scalar(size_t nth);
  std::string name_of(size_t nth) const;

  const croq_kernel_v2& kernel_;
  Objects given_;
  std::vector<Object> capsules_;
};

Object make_scalar(int32_t type, const croq_value& value);

}  // namespace croq::python
