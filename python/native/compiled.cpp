#include <fmt/core.h>

#include <algorithm>

#include "api/api.h"
#include "api/library.h"
#include "python/native/arguments.h"
#include "python/native/functions.h"
#include "runtime/include/croq/cuda/driver.h"
#include "runtime/include/croq/kernel/arguments.h"

namespace croq::python {
namespace {

using kernel::Driver;

struct Gpu {
  explicit Gpu(int index) {
    constexpr int kMajor = 75;
    constexpr int kMinor = 76;
    const Driver& driver = Driver::get();
    const auto check = [&](int status) { driver.check(status, "opening the GPU", "CUDA"); };
    int device = 0;
    int major = 0;
    int minor = 0;
    check(driver.device(&device, index));
    check(driver.device_attribute(&major, kMajor, device));
    check(driver.device_attribute(&minor, kMinor, device));
    check(driver.retain_context(&context, device));
    sm = 10 * major + minor;
  }

  /// Its own architecture, or else the latest whose code later GPUs run too.
  const ir::Target& target() const {
    const ir::Target* best = nullptr;
    for (const ir::Target& one : ir::all_targets()) {
      const bool runs = one.sm == sm || (one.sm > 0 && one.sm < std::min(sm, 90));
      if (runs && (best == nullptr ||
                   std::pair(one.sm, one.has_wgmma) > std::pair(best->sm, best->has_wgmma)))
        best = &one;
    }
    if (best == nullptr) throw UsageError(fmt::format("Croq makes no code for sm_{}", sm));
    return *best;
  }

  Driver::Handle context = nullptr;
  int sm = 0;
};

/// Makes the tensors' GPU the current one for a call.
class EnteredContext {
 public:
  explicit EnteredContext(Driver::Handle context) {
    if (context == nullptr) return;
    const Driver& driver = Driver::get();
    driver.check(driver.current_context(&before_), "finding the context", "CUDA");
    switched_ = before_ != context;
    if (switched_) driver.check(driver.set_context(context), "entering the context", "CUDA");
  }
  ~EnteredContext() {
    if (switched_) Driver::get().set_context(before_);
  }
  EnteredContext(const EnteredContext&) = delete;
  EnteredContext& operator=(const EnteredContext&) = delete;

 private:
  Driver::Handle before_ = nullptr;
  bool switched_ = false;
};

struct Launcher {
  const croq_kernel_v2* kernel;
  Framework framework;
  /// Null on the CPU.
  Driver::Handle context;
};

/// The framework's allocator orders memory by the stream, so dropping a tensor releases it.
struct Allocator {
  static void* allocate(void* user, const croq_tensor* tensor) noexcept {
    Allocator& self = *static_cast<Allocator*>(user);
    PyEval_RestoreThread(self.thread);
    void* data = nullptr;
    try {
      data = self.made.emplace_back(self.framework.allocate(*tensor)).second;
    } catch (...) {
      translate_exception();
    }
    self.thread = PyEval_SaveThread();
    return data;
  }

  const Framework& framework;
  PyThreadState* thread = nullptr;
  std::vector<std::pair<Object, void*>> made;
};

Object launch(PyObject* self, Objects objects) {
  const Launcher& launcher = held_by<Launcher>(self);
  const croq_kernel_v2& kernel = *launcher.kernel;
  const Arguments given(kernel, objects, launcher.framework);
  Allocator allocator{launcher.framework};
  croq_context context{.abi_version = CROQ_ABI_VERSION, .user = &allocator};
  context.stream =
      PyLong_AsVoidPtr(owned(PyObject_CallNoArgs(launcher.framework.stream.get())).get());
  if (PyErr_Occurred() != nullptr) throw Raised();
  const croq_call_options options{given.strides.data(), Allocator::allocate};
  croq_value result{};
  const EnteredContext entered(launcher.context);
  allocator.thread = PyEval_SaveThread();
  const int32_t status = kernel.call(&context, &options, given.values.data(), &result);
  PyEval_RestoreThread(allocator.thread);
  if (PyErr_Occurred() != nullptr) throw Raised();
  if (status != CROQ_OK)
    raise(status == CROQ_REJECTED ? "UsageError" : "DeviceError", context.error);

  if (kernel.result.kind == CROQ_NOTHING) return shared(Py_None);
  if (kernel.result.kind == CROQ_SCALAR) return make_scalar(kernel.result.type, result);
  if (result.tensor.rank == 0) throw UsageError(fmt::format("`{}` returned nothing", kernel.name));
  if (PyObject* argument = given.find(result.tensor)) return shared(argument);
  if (kernel::element_count(result.tensor) == 0)
    return launcher.framework.allocate(result.tensor).first;
  return std::move(
      std::ranges::find(allocator.made, result.tensor.data, &std::pair<Object, void*>::second)
          ->first);
}

/// The text as it was loaded, whatever has been saved since.
FileProvider files_of(const Sources& sources) {
  return [&sources](const std::string& path) -> std::optional<std::string> {
    for (size_t nth = 0; nth < sources.size(); ++nth) {
      if (sources[FileId(nth)].path() == path) return sources[FileId(nth)].text();
    }
    return std::nullopt;
  };
}

}  // namespace

Object compile(PyObject* /*module*/, Objects arguments) {
  const Program& program = held_by<Program>(arguments[0]);
  auto launcher = std::make_unique<Launcher>(Launcher{nullptr, Framework(arguments[2]), nullptr});
  api::Options options = program.current_options();
  options.frontend.kernel = program.file.valid_kernels().at(PyLong_AsSize_t(arguments[1]))->name;
  options.frontend.files = files_of(program.file.report.sources);
  if (const Device device = launcher->framework.device; device.type == Device::kCuda) {
    const Gpu gpu(device.index);
    launcher->context = gpu.context;
    if (!program.has_chosen_target || options.frontend.target->vendor == ir::Vendor::Cpu)
      options.frontend.target = &gpu.target();
  } else {
    options.backend = "cpu";
  }
  api::LoadedFile file;
  std::string failure;
  run_interruptibly(options.cancellation, [&] {
    file = api::load_file(program.file.report.path, options);
    api::finish_report(file.report, options);
    if (!api::is_runnable(file)) return;
    try {
      launcher->kernel = api::open_library(file, options).data();
    } catch (const UsageError& error) {
      failure = error.what();
    }
  });
  if (!failure.empty()) raise("CompileError", failure);
  if (launcher->kernel == nullptr) return make_report(file.report, options);
  static PyMethodDef definition = method<launch>("launch");
  return owned(PyCFunction_NewEx(&definition, make_capsule(std::move(launcher)).get(), nullptr));
}

}  // namespace croq::python
