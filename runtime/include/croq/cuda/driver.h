#pragma once

// The part of the CUDA driver API that generated host code uses, opened at the first call. Nothing
// of the toolkit is needed to compile against it, and nothing but the driver to run.

#include <dlfcn.h>

#include "../kernel/failure.h"

namespace croq::kernel {

class Driver {
 public:
  using Handle = void*;
  using Size = unsigned long long;

  // Values of `CUresult` and of attributes.
  static constexpr int kNoBinaryForGpu = 209;
  static constexpr int kNotSupported = 801;
  static constexpr int kStaticSharedBytes = 1;
  static constexpr int kMaxDynamicSharedBytes = 8;
  static constexpr unsigned kEventWithoutTiming = 2;

  static const Driver& get() {
    static const Driver driver;
    return driver;
  }

  /// `doing` and `where` complete "<where>: <doing> failed".
  void check(int status, const char* doing, const char* where) const {
    if (status == 0) return;
    const char* name = "unknown error";
    const char* text = "";
    error_name(status, &name);
    error_text(status, &text);
    fail(status == kNoBinaryForGpu ? CROQ_NO_DEVICE : CROQ_FAILED, "%s: %s failed: %s (%s)", where,
         doing, text != nullptr ? text : "", name != nullptr ? name : "unknown error");
  }

 private:
  template <typename... Arguments>
  struct Symbol {
    Symbol(void* library, const char* name)
        : function(reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name))) {
      if (function == nullptr)
        fail(CROQ_NO_DEVICE, "the NVIDIA driver is too old: it lacks %s", name);
    }
    int operator()(Arguments... arguments) const { return function(arguments...); }
    int (*function)(Arguments...);
  };

  /// One that the code can do without.
  template <typename... Arguments>
  struct Optional {
    Optional(void* library, const char* name)
        : function(reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name))) {}
    int operator()(Arguments... arguments) const {
      return function != nullptr ? function(arguments...) : kNotSupported;
    }
    int (*function)(Arguments...);
  };

  static void* open() {
    void* library = dlopen("libcuda.so.1", RTLD_NOW);
    if (library == nullptr) fail(CROQ_NO_DEVICE, "there is no NVIDIA driver: %s", dlerror());
    return library;
  }

  Driver() {
    const char* text = nullptr;
    if (const int status = init(0)) {
      error_text(status, &text);
      fail(CROQ_NO_DEVICE, "there is no usable GPU: %s", text != nullptr ? text : "cuInit failed");
    }
  }

  void* library_ = open();

 public:
  Symbol<unsigned> init{library_, "cuInit"};
  Symbol<int, const char**> error_name{library_, "cuGetErrorName"};
  Symbol<int, const char**> error_text{library_, "cuGetErrorString"};
  Symbol<int*> device_count{library_, "cuDeviceGetCount"};
  Symbol<int*, int> device{library_, "cuDeviceGet"};
  Optional<int*, int, int> device_attribute{library_, "cuDeviceGetAttribute"};
  Symbol<Handle*, int> retain_context{library_, "cuDevicePrimaryCtxRetain"};
  Symbol<Handle*> current_context{library_, "cuCtxGetCurrent"};
  Symbol<Handle> set_context{library_, "cuCtxSetCurrent"};
  Symbol<> wait_context{library_, "cuCtxSynchronize"};
  Symbol<Handle> wait_stream{library_, "cuStreamSynchronize"};
  Symbol<void**, size_t> allocate{library_, "cuMemAlloc_v2"};
  Symbol<void*> release{library_, "cuMemFree_v2"};
  Optional<void**, size_t, Handle> allocate_in_order{library_, "cuMemAllocAsync"};
  Optional<void*, Handle> release_in_order{library_, "cuMemFreeAsync"};
  Optional<Handle*, unsigned> create_event{library_, "cuEventCreate"};
  Optional<Handle> destroy_event{library_, "cuEventDestroy_v2"};
  Optional<Handle, Handle> record_event{library_, "cuEventRecord"};
  Optional<Handle, Handle, unsigned> await_event{library_, "cuStreamWaitEvent"};
  Symbol<void*, const void*, size_t, Handle> copy_in{library_, "cuMemcpyHtoDAsync_v2"};
  Symbol<void*, const void*, size_t, Handle> copy_out{library_, "cuMemcpyDtoHAsync_v2"};
  Symbol<void*, unsigned char, size_t, Handle> set_bytes{library_, "cuMemsetD8Async"};
  Symbol<Handle*, const void*, void*, void*, unsigned, void*, void*, unsigned> load_library{
      library_, "cuLibraryLoadData"};
  Symbol<Handle*, Handle, const char*> find_kernel{library_, "cuLibraryGetKernel"};
  Symbol<Handle*, Handle> function_of{library_, "cuKernelGetFunction"};
  Optional<int*, int, Handle> get_attribute{library_, "cuFuncGetAttribute"};
  Symbol<Handle, int, int> set_attribute{library_, "cuFuncSetAttribute"};
  Symbol<Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle,
         void**, void**>
      launch{library_, "cuLaunchKernel"};
  Symbol<Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle,
         void**>
      launch_cooperative{library_, "cuLaunchCooperativeKernel"};
  Symbol<void*, int, unsigned, const void*, const Size*, const Size*, const unsigned*,
         const unsigned*, int, int, int, int>
      encode_tensor_map{library_, "cuTensorMapEncodeTiled"};
};

}  // namespace croq::kernel
