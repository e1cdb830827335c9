#pragma once

// Streams, events and graphs. Work is done at once, unless its stream is being captured.

#include <chrono>
#include <functional>
#include <utility>
#include <vector>

#include "devices.h"

struct CUgraph_st {
  std::vector<std::function<void()>> work;
};
struct CUgraphExec_st : CUgraph_st {};
struct CUstream_st {
  CUgraph_st* capture = nullptr;
};
struct CUevent_st {
  bool recorded = false;
  std::chrono::steady_clock::time_point time;
};

using cudaGraph_t = CUgraph_st*;
using cudaGraphExec_t = CUgraphExec_st*;
using cudaStream_t = CUstream_st*;
using cudaEvent_t = CUevent_st*;

enum : unsigned { cudaStreamDefault, cudaStreamNonBlocking };
enum : unsigned { cudaEventDefault, cudaEventBlockingSync, cudaEventDisableTiming };
enum cudaStreamCaptureMode {
  cudaStreamCaptureModeGlobal,
  cudaStreamCaptureModeThreadLocal,
  cudaStreamCaptureModeRelaxed,
};

namespace croq::simulated {

template <typename Work>
cudaError_t enqueue(cudaStream_t stream, Work work) {
  if (stream != nullptr && stream->capture != nullptr) {
    stream->capture->work.emplace_back(std::move(work));
  } else {
    work();
  }
  return cudaSuccess;
}

template <typename Handle>
cudaError_t create(Handle** handle) {
  if (handle == nullptr) return fail(cudaErrorInvalidValue);
  *handle = new Handle;
  return cudaSuccess;
}

inline cudaError_t check(const void* handle) {
  return handle != nullptr ? cudaSuccess : fail(cudaErrorInvalidResourceHandle);
}

template <typename Handle>
cudaError_t destroy(Handle* handle) {
  const cudaError_t status = check(handle);
  delete handle;
  return status;
}

}  // namespace croq::simulated

inline cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }

inline cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return croq::simulated::create(stream);
}
inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  return croq::simulated::create(stream);
}
inline cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned /*flags*/,
                                                int /*priority*/) {
  return croq::simulated::create(stream);
}
inline cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return croq::simulated::destroy(stream);
}
inline cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) { return cudaSuccess; }
inline cudaError_t cudaStreamQuery(cudaStream_t /*stream*/) { return cudaSuccess; }

/// A stream that waits for an event of a capture would join it; here it stays outside.
inline cudaError_t cudaStreamWaitEvent(cudaStream_t /*stream*/, cudaEvent_t event,
                                       unsigned /*flags*/ = 0) {
  return croq::simulated::check(event);
}

inline cudaError_t cudaEventCreate(cudaEvent_t* event) { return croq::simulated::create(event); }
inline cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  return croq::simulated::create(event);
}
inline cudaError_t cudaEventDestroy(cudaEvent_t event) { return croq::simulated::destroy(event); }
inline cudaError_t cudaEventSynchronize(cudaEvent_t event) { return croq::simulated::check(event); }
inline cudaError_t cudaEventQuery(cudaEvent_t event) { return croq::simulated::check(event); }

inline cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t /*stream*/ = nullptr) {
  if (event != nullptr) *event = {true, std::chrono::steady_clock::now()};
  return croq::simulated::check(event);
}

inline cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  if (start == nullptr || end == nullptr || !start->recorded || !end->recorded) {
    return croq::simulated::fail(cudaErrorInvalidResourceHandle);
  }
  *milliseconds = std::chrono::duration<float, std::milli>(end->time - start->time).count();
  return cudaSuccess;
}

inline cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  if (stream == nullptr || stream->capture != nullptr) {
    return croq::simulated::fail(cudaErrorIllegalState);
  }
  return croq::simulated::create(&stream->capture);
}

inline cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  *graph = stream != nullptr ? std::exchange(stream->capture, nullptr) : nullptr;
  return *graph != nullptr ? cudaSuccess : croq::simulated::fail(cudaErrorIllegalState);
}

inline cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                        unsigned long long /*flags*/ = 0) {
  if (graph == nullptr) return croq::simulated::fail(cudaErrorInvalidValue);
  *executable = new CUgraphExec_st{*graph};
  return cudaSuccess;
}

inline cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                        void* /*error_node*/, char* /*log*/, size_t /*log_size*/) {
  return cudaGraphInstantiate(executable, graph);
}

inline cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  if (executable == nullptr) return croq::simulated::fail(cudaErrorInvalidValue);
  for (const std::function<void()>& work : executable->work) croq::simulated::enqueue(stream, work);
  return cudaSuccess;
}

inline cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return croq::simulated::destroy(graph); }
inline cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return croq::simulated::destroy(executable);
}
