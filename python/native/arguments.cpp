#include "python/native/arguments.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/type.h"

namespace croq::python {
namespace {

using ir::Type;

// The layouts and codes of DLPack 1.

enum Kind : uint8_t {
  Int = 0,
  Unsigned = 1,
  Float = 2,
  BrainFloat = 4,
  Bool = 6,
  E4M3 = 10,
  E5M2 = 12,
  E8M0 = 14
};

struct DataType {
  uint8_t kind;
  uint8_t bits;
  uint16_t lanes = 1;

  bool operator==(const DataType&) const = default;
};

struct ForeignTensor {
  char* data;
  Device device;
  int32_t rank;
  DataType type;
  const int64_t* shape;
  const int64_t* strides;
  uint64_t byte_offset;
};

struct VersionedTensor {
  static constexpr uint64_t kReadOnly = 1;
  static constexpr uint64_t kCopied = 2;

  uint32_t major;
  uint32_t minor;
  void* manager;
  void (*deleter)(VersionedTensor*);
  uint64_t flags;
  ForeignTensor tensor;
};

struct Borrowed {
  const ForeignTensor& tensor;
  bool is_writable;
};

/// The capsule is not consumed, so it still frees the tensor.
Borrowed borrow(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, "dltensor") != 0)
    return {*static_cast<const ForeignTensor*>(PyCapsule_GetPointer(capsule, "dltensor")), true};
  const auto* versioned =
      static_cast<const VersionedTensor*>(PyCapsule_GetPointer(capsule, "dltensor_versioned"));
  if (versioned == nullptr) throw Raised();
  if (versioned->major != 1)
    raise(PyExc_BufferError, fmt::format("version {} of DLPack is not known", versioned->major));
  return {versioned->tensor,
          (versioned->flags & (VersionedTensor::kReadOnly | VersionedTensor::kCopied)) == 0};
}

DataType data_type_of(Type type) {
  const auto bits = static_cast<uint8_t>(8 * ir::byte_size(type));
  switch (type) {
    case Type::Bool: return {Bool, bits};
    case Type::F8E4M3: return {E4M3, bits};
    case Type::F8E5M2: return {E5M2, bits};
    case Type::F8UE8M0: return {E8M0, bits};
    case Type::BF16: return {BrainFloat, bits};
    default:
      return {type >= Type::F16 ? Float : ir::is_signed_integer(type) ? Int : Unsigned, bits};
  }
}

/// A type that NumPy lacks may also come as its codes, in unsigned integers.
bool holds(DataType given, Type type) {
  const DataType own = data_type_of(type);
  return given == own || (own.kind > Float && given == DataType{Unsigned, own.bits});
}

std::string describe(DataType given) {
  for (const Type type : {Type::Bool, Type::F8E4M3, Type::F8E5M2, Type::F8UE8M0, Type::BF16}) {
    if (given == data_type_of(type)) return std::string(ir::name_of(type));
  }
  if (given.kind > Float || given.lanes != 1) return "a type that the language lacks";
  return fmt::format("{}{}", "suf"[given.kind], given.bits);
}

std::string describe(Device device) {
  if (device.type == Device::kCpu) return "the CPU";
  return device.type == Device::kCuda ? fmt::format("GPU {}", device.index)
                                      : fmt::format("a device of DLPack's type {}", device.type);
}

/// Pinned memory is the host's too.
Device device_of(const ForeignTensor& tensor) {
  constexpr int32_t kPinned = 3;
  const int32_t type = tensor.device.type;
  return type == Device::kCpu || type == kPinned ? Device() : tensor.device;
}

std::string type_name_of(PyObject* object) {
  const Object name =
      owned(PyObject_GetAttrString(reinterpret_cast<PyObject*>(Py_TYPE(object)), "__name__"));
  return bytes_of(owned(PyUnicode_AsUTF8String(name.get())).get());
}

Object call(const Object& function, PyObject* first, PyObject* second = nullptr) {
  return owned(PyObject_CallFunctionObjArgs(function.get(), first, second, nullptr));
}

}  // namespace

Framework::Framework(PyObject* access)
    : exporter(owned(PyObject_GetAttrString(access, "export"))),
      empty(owned(PyObject_GetAttrString(access, "empty"))),
      stream(owned(PyObject_GetAttrString(access, "stream"))) {
  const long gpu = PyLong_AsLong(owned(PyObject_GetAttrString(access, "gpu")).get());
  if (gpu >= 0) device = {Device::kCuda, static_cast<int32_t>(gpu)};
}

std::pair<Object, void*> Framework::allocate(const croq_tensor& tensor) const {
  const Object shape = owned(PyTuple_New(tensor.rank));
  for (int axis = 0; axis < tensor.rank; ++axis)
    PyTuple_SetItem(shape.get(), axis, owned(PyLong_FromLongLong(tensor.shape[axis])).release());
  Object made = call(empty, owned(PyLong_FromLong(tensor.type)).get(), shape.get());
  const Object capsule = call(exporter, made.get());
  const ForeignTensor& foreign = borrow(capsule.get()).tensor;
  if (device_of(foreign) != device)
    raise("DeviceError", "the allocator gave memory of another device");
  return {std::move(made), foreign.data + foreign.byte_offset};
}

Arguments::Arguments(const croq_kernel_v2& kernel, Objects given, const Framework& framework)
    : values(given.size()), strides(given.size()), kernel_(kernel), given_(given) {
  if (std::ssize(given) != kernel.parameter_count) {
    raise(PyExc_TypeError, fmt::format("`{}` takes {} arguments, not {}", kernel.name,
                                       kernel.parameter_count, given.size()));
  }
  capsules_.reserve(given.size());
  for (size_t nth = 0; nth < given.size(); ++nth)
    kernel.parameters[nth].kind == CROQ_TENSOR ? add_tensor(nth, framework) : add_scalar(nth);
}

std::string Arguments::name_of(size_t nth) const {
  return fmt::format("argument `{}` of `{}`", kernel_.parameters[nth].name, kernel_.name);
}

void Arguments::add_tensor(size_t nth, const Framework& framework) {
  const croq_parameter& parameter = kernel_.parameters[nth];
  const auto type = static_cast<Type>(parameter.type);
  const auto [foreign, is_writable] =
      borrow(capsules_.emplace_back(call(framework.exporter, given_[nth])).get());
  if (device_of(foreign) != framework.device) {
    raise("UsageError", fmt::format("{} is on {}, and the call runs on {}", name_of(nth),
                                    describe(device_of(foreign)), describe(framework.device)));
  }
  if (!holds(foreign.type, type)) {
    raise("ElementTypeError", fmt::format("{} must hold {}, not {}", name_of(nth),
                                          ir::name_of(type), describe(foreign.type)));
  }
  if (foreign.rank != parameter.rank || foreign.rank > CROQ_MAX_RANK) {
    raise("UsageError", fmt::format("{} must have rank {}, not {}", name_of(nth),
                                    std::min(parameter.rank, CROQ_MAX_RANK), foreign.rank));
  }
  if (parameter.is_written != 0 && !is_writable)
    raise("UsageError", name_of(nth) + " is written, and is read-only");
  values[nth].tensor = {foreign.data + foreign.byte_offset, parameter.type, foreign.rank, {}};
  std::copy_n(foreign.shape, foreign.rank, values[nth].tensor.shape);
  strides[nth] = foreign.strides;
}

void Arguments::add_scalar(size_t nth) {
  const croq_parameter& parameter = kernel_.parameters[nth];
  const auto type = static_cast<Type>(parameter.type);
  const bool is_stream = parameter.kind == CROQ_STREAM;
  croq_value& value = values[nth];
  if (!is_stream && ir::is_float(type)) {
    value.real = PyFloat_AsDouble(given_[nth]);
  } else if (const Object integer{PyNumber_Index(given_[nth])}; integer && is_stream) {
    value.stream = PyLong_AsVoidPtr(integer.get());
  } else if (integer) {
    const bool is_wide = type == Type::U64;
    value.integer = is_wide ? static_cast<int64_t>(PyLong_AsUnsignedLongLong(integer.get()))
                            : PyLong_AsLongLong(integer.get());
    if (PyErr_Occurred() != nullptr || ir::wrap(type, value.integer) != value.integer) {
      PyErr_Clear();
      raise("UsageError", fmt::format("{} does not fit in {}", name_of(nth), ir::name_of(type)));
    }
  }
  if (PyErr_Occurred() == nullptr) return;
  if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw Raised();
  PyErr_Clear();
  raise(PyExc_TypeError, fmt::format("{} must be {}, not {}", name_of(nth),
                                     is_stream            ? "a stream"
                                     : ir::is_float(type) ? "a number"
                                                          : "an integer",
                                     type_name_of(given_[nth])));
}

PyObject* Arguments::find(const croq_tensor& tensor) const {
  for (size_t nth = 0; nth < values.size(); ++nth) {
    const croq_tensor& given = values[nth].tensor;
    if (kernel_.parameters[nth].kind == CROQ_TENSOR && given.data == tensor.data &&
        given.type == tensor.type &&
        std::ranges::equal(std::span(given.shape, given.rank),
                           std::span(tensor.shape, tensor.rank)))
      return given_[nth];
  }
  return nullptr;
}

Object make_scalar(int32_t type, const croq_value& value) {
  if (ir::is_float(static_cast<Type>(type))) return owned(PyFloat_FromDouble(value.real));
  if (type == CROQ_BOOL) return owned(PyBool_FromLong(value.integer));
  return owned(type == CROQ_U64 ? PyLong_FromUnsignedLongLong(value.integer)
                                : PyLong_FromLongLong(value.integer));
}

}  // namespace croq::python
