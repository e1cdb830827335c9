#pragma once

#include <Python.h>

#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "support/cancellation.h"

/// Python's objects and errors, as C++ wants them.
namespace croq::python {

/// Python's own error is set, and is to reach the caller.
struct Raised : std::exception {};

struct Release {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};
using Object = std::unique_ptr<PyObject, Release>;
using Objects = std::span<PyObject* const>;

/// Takes what a function of Python's gave. Throws `Raised` if that is null.
Object owned(PyObject* object);
inline Object shared(PyObject* object) { return Object(Py_NewRef(object)); }

/// Of a `bytes`.
std::string bytes_of(PyObject* bytes);
Object make_text(std::string_view text);

[[noreturn]] void raise(PyObject* type, std::string_view message);
/// With a class of `pycroq.errors`.
[[noreturn]] void raise(const char* name, std::string_view message);

/// For a `catch` block: makes the exception Python's error.
void translate_exception() noexcept;

/// A function as Python calls it.
template <Object (*Function)(PyObject* self, Objects arguments)>
PyObject* entry(PyObject* self, PyObject* const* arguments, Py_ssize_t count) {
  try {
    return Function(self, {arguments, static_cast<size_t>(count)}).release();
  } catch (...) {
    translate_exception();
    return nullptr;
  }
}

template <Object (*Function)(PyObject* self, Objects arguments)>
PyMethodDef method(const char* name) {
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(entry<Function>)),
          METH_FASTCALL, nullptr};
}

template <typename T>
Object make_capsule(std::unique_ptr<T> value) {
  const auto destroy = [](PyObject* capsule) {
    delete static_cast<T*>(PyCapsule_GetPointer(capsule, nullptr));
  };
  return owned(PyCapsule_New(value.release(), nullptr, destroy));
}

template <typename T>
T& held_by(PyObject* capsule) {
  void* const value = PyCapsule_GetPointer(capsule, nullptr);
  if (value == nullptr) throw Raised();
  return *static_cast<T*>(value);
}

/// Does work that touches no Python object while other threads run. Ctrl-C stops it through the
/// token.
void run_interruptibly(Cancellation& cancellation, const std::function<void()>& work);

}  // namespace croq::python
