#include "difftest/runner/worker.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include <map>

#include "difftest/pack.h"
#include "difftest/runner/trial.h"
#include "support/error.h"
#include "support/system/files.h"

namespace croq::difftest {
namespace {

/// For opening the driver or a library, which can take long on a cold machine.
constexpr double kStartSeconds = 120;

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

class Worker {
 public:
  explicit Worker(const TaskFolder& folder)
      : folder_(folder), watchdog_([this](double seconds) {
          report({Ending::Hung, fmt::format("was still running after {:g} s", seconds)});
          ::_exit(0);
        }) {}

  void run() {
    bool agreed = true;
    for (; exists(folder_.task(current_)); ++current_) {
      if (exists(folder_.result(current_))) continue;
      const Task task = decode_task(read_file(folder_.task(current_), kMaxUnitBytes));
      if (task.follows && !agreed) {
        report({Ending::NotRun});
        continue;
      }
      const CaseResult result = attempt(task);
      report(result);
      agreed = result.ending == Ending::Agrees;
      if (result.ending == Ending::Failed || result.ending == Ending::StrayWrite ||
          result.ending == Ending::NoDevice) {
        return;
      }
    }
  }

 private:
  void report(CaseResult result) const {
    result.device = device_name_;
    write_file(folder_.result(current_), encode(result));
  }

  CaseResult attempt(const Task& task) {
    Device* device = nullptr;
    const croq_library_info* library = nullptr;
    try {
      watchdog_.watch(kStartSeconds, [&] { device = &device_for(task); });
    } catch (const UsageError& error) {
      return {Ending::NoDevice, error.what()};
    }
    try {
      watchdog_.watch(kStartSeconds, [&] { library = &load(task.library_path); });
      if (const croq_kernel* kernel = kernel_in(*library, task))
        return check(task, *kernel, *device);
      return {Ending::WrongSignature, fmt::format("has no kernel `{}`", task.kernel)};
    } catch (const DeviceError& error) {
      return {Ending::Failed, fmt::format("failed: {}", error.what())};
    } catch (const UsageError& error) {
      return {Ending::NotCompiled, error.what()};
    }
  }

  static const croq_kernel* kernel_in(const croq_library_info& library, const Task& task) {
    for (int32_t nth = 0; nth < library.kernel_count; ++nth) {
      if (library.kernels[nth].name == task.kernel) return &library.kernels[nth];
    }
    return nullptr;
  }

  CaseResult check(const Task& task, const croq_kernel& kernel, Device& device) {
    if (!task.signature.empty() && kernel.signature != task.signature) {
      return {Ending::WrongSignature, fmt::format("declares `{}`, but the kernel is `{}`",
                                                  kernel.signature, task.signature)};
    }
    if (kernel.argument_count != std::ssize(task.work.inputs)) {
      return {Ending::WrongSignature,
              fmt::format("takes {} arguments, but the kernel has {} parameters",
                          kernel.argument_count, task.work.inputs.size())};
    }
    const croq_kernel* peer = nullptr;
    if (!task.peer_path.empty()) {
      watchdog_.watch(kStartSeconds, [&] { peer = kernel_in(load(task.peer_path), task); });
      if (peer == nullptr || peer->argument_count != kernel.argument_count)
        return {Ending::WrongSignature, "does not have the signature of " + task.peer.name};
    }
    return run_trial(task, kernel, peer, device, inputs_, watchdog_);
  }

  Device& device_for(const Task& task) {
    std::unique_ptr<Device>& device = devices_[task.backend];
    if (!device) device = open_device(task.backend, task.arch);
    device_name_ = device->name();
    return *device;
  }

  /// Libraries stay loaded: a runtime that one of them links may not survive being unloaded.
  static const croq_library_info& load(const std::string& path) {
    void* handle = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    void* entry = handle != nullptr ? ::dlsym(handle, "croq_library") : nullptr;
    if (entry == nullptr) throw UsageError(fmt::format("cannot be loaded: {}", ::dlerror()));
    const croq_library_info* library = reinterpret_cast<decltype(&croq_library)>(entry)();
    if (library == nullptr || library->abi_version != CROQ_ABI_VERSION) {
      throw UsageError("was built for another version of the C ABI");
    }
    return *library;
  }

  const TaskFolder& folder_;
  size_t current_ = 0;
  std::map<std::string, std::unique_ptr<Device>> devices_;
  std::string device_name_;
  InputMaker inputs_;
  Watchdog watchdog_;
};

}  // namespace

void run_worker(const TaskFolder& folder) { Worker(folder).run(); }

}  // namespace croq::difftest
