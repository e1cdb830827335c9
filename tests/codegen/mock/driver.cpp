// A stand-in for the CUDA driver that prints the calls which queue work or wait for it. Streams and
// events are small numbers, and every kernel has 1 KiB of `__shared__` variables.

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace {

constexpr int kInvalidValue = 1;
constexpr int kStaticBytes = 1024;
constexpr int kDeviceBytes = 227 * 1024;

std::atomic<int> limit = 48 * 1024 - kStaticBytes;
thread_local intptr_t events = 0;
thread_local intptr_t recorded_on[8];

int say(const char* what, intptr_t stream) {
  std::printf(" %s:%d", what, static_cast<int>(stream));
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the driver's names.
extern "C" {

#define SILENT(name) \
  int name() { return 0; }
SILENT(cuInit)
SILENT(cuDeviceGetCount)
SILENT(cuDeviceGet)
SILENT(cuDevicePrimaryCtxRetain)
SILENT(cuCtxGetCurrent)
SILENT(cuCtxSetCurrent)
SILENT(cuLibraryLoadData)
SILENT(cuLibraryGetKernel)
SILENT(cuKernelGetFunction)
SILENT(cuTensorMapEncodeTiled)
SILENT(cuGetErrorName)
SILENT(cuGetErrorString)

#define BLOCKING(name) \
  int name() { return say(#name, 0); }
BLOCKING(cuCtxSynchronize)
BLOCKING(cuMemAlloc_v2)
BLOCKING(cuMemFree_v2)
BLOCKING(cuMemcpyHtoDAsync_v2)
BLOCKING(cuMemcpyDtoHAsync_v2)

int cuStreamSynchronize(intptr_t stream) { return say("wait", stream); }
int cuMemAllocAsync(void** data, size_t /*bytes*/, intptr_t stream) {
  *data = &limit;
  return say("allocate", stream);
}
int cuMemFreeAsync(void* /*data*/, intptr_t stream) { return say("free", stream); }
int cuMemsetD8Async(void* /*data*/, unsigned char /*value*/, size_t /*bytes*/, intptr_t stream) {
  return say("set", stream);
}

int cuEventCreate(intptr_t* event) {
  *event = ++events;
  return 0;
}
int cuEventDestroy_v2() {
  --events;
  return 0;
}
int cuEventRecord(intptr_t event, intptr_t stream) {
  recorded_on[event] = stream;
  return 0;
}
int cuStreamWaitEvent(intptr_t stream, intptr_t event) {
  std::printf(" %d>%d", static_cast<int>(recorded_on[event]), static_cast<int>(stream));
  return 0;
}

int cuFuncGetAttribute(int* value, int attribute) {
  *value = attribute == 1 ? kStaticBytes : limit.load();
  return 0;
}
int cuFuncSetAttribute(void* /*function*/, int /*attribute*/, int bytes) {
  if (bytes + kStaticBytes > kDeviceBytes) return kInvalidValue;
  // Lowering it could fail another thread's launch.
  if (limit.exchange(bytes) > bytes) std::abort();
  return 0;
}

int cuLaunchKernel(void* /*function*/, unsigned /*x*/, unsigned /*y*/, unsigned /*z*/,
                   unsigned /*threads*/, unsigned /*one*/, unsigned /*one*/, int bytes,
                   intptr_t stream) {
  if (bytes > limit) return kInvalidValue;
  return bytes > 0 ? 0 : say("launch", stream);
}
int cuLaunchCooperativeKernel(void* /*function*/, unsigned /*x*/, unsigned /*y*/, unsigned /*z*/,
                              unsigned /*threads*/, unsigned /*one*/, unsigned /*one*/,
                              int /*bytes*/, intptr_t stream) {
  return say("launch", stream);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
