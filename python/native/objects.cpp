#include "python/native/objects.h"

#include <chrono>
#include <future>

#include "runtime/include/croq/kernel/failure.h"
#include "support/error.h"

namespace croq::python {
namespace {

PyObject* decode(std::string_view text) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is given.
  return PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace");
}

void set_error(PyObject* type, std::string_view message) {
  if (const Object text{decode(message)}) PyErr_SetObject(type, text.get());
}

void set_error(const char* name, std::string_view message) {
  const Object errors(PyImport_ImportModule("pycroq.errors"));
  const Object type(errors ? PyObject_GetAttrString(errors.get(), name) : nullptr);
  if (type) set_error(type.get(), message);
}

}  // namespace

Object owned(PyObject* object) {
  if (object == nullptr) throw Raised();
  return Object(object);
}

std::string bytes_of(PyObject* bytes) {
  char* data = nullptr;
  Py_ssize_t size = 0;
  if (PyBytes_AsStringAndSize(bytes, &data, &size) != 0) throw Raised();
  return {data, static_cast<size_t>(size)};
}

Object make_text(std::string_view text) { return owned(decode(text)); }

void raise(PyObject* type, std::string_view message) {
  set_error(type, message);
  throw Raised();
}

void raise(const char* name, std::string_view message) {
  set_error(name, message);
  throw Raised();
}

void translate_exception() noexcept {
  try {
    throw;
  } catch (const Raised&) {
    return;
  } catch (const kernel::Failure& failure) {
    set_error(failure.status == CROQ_REJECTED ? "UsageError" : "DeviceError", failure.message);
  } catch (const UsageError& error) {
    set_error("UsageError", error.what());
  } catch (const Cancelled& error) {
    set_error(PyExc_TimeoutError, error.what());
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    set_error("Error", error.what());
  }
}

void run_interruptibly(Cancellation& cancellation, const std::function<void()>& work) {
  constexpr std::chrono::milliseconds kPoll{50};
  std::stop_source stop;
  cancellation.token = stop.get_token();
  std::future<void> done = std::async(std::launch::async, work);
  for (bool is_done = false; !is_done;) {
    PyThreadState* const state = PyEval_SaveThread();
    is_done = done.wait_for(kPoll) == std::future_status::ready;
    PyEval_RestoreThread(state);
    if (!stop.stop_requested() && PyErr_CheckSignals() != 0) stop.request_stop();
  }
  if (stop.stop_requested()) throw Raised();
  done.get();
}

}  // namespace croq::python
