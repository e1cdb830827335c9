#pragma once

// What `croq run` puts ahead of a file's C++, and what the text that it generates refers to.

#include "../croq/prelude.h"
#include "kernel_abi.h"

extern "C" const croq::simulated::Interpreter __croq_interpreter;

// What Clang turns `<<< >>>` into.
extern "C" {
inline cudaError_t cudaConfigureCall(dim3 /*grid*/, dim3 /*block*/, size_t /*shared_bytes*/ = 0,
                                     cudaStream_t /*stream*/ = nullptr,
                                     const char* file = __builtin_FILE(),
                                     int line = __builtin_LINE()) {
  __croq_interpreter.refuse_launch(__croq_interpreter.context, file, line);
  return cudaErrorIllegalState;
}
[[gnu::used]] inline cudaError_t cudaSetupArgument(const void*, size_t, size_t) {
  return cudaErrorIllegalState;
}
[[gnu::used]] inline cudaError_t cudaLaunch(const void*) { return cudaErrorIllegalState; }
}

namespace croq::simulated {

template <typename T>
constexpr bool kIsReal = std::is_floating_point_v<T>;
template <typename Format, typename Code>
constexpr bool kIsReal<NarrowFloat<Format, Code>> = true;

template <typename T, size_t Rank>
KernelValue argument(const spanned_view<T, Rank>& view) {
  return {view.data(), const_cast<size_t*>(view.shape().begin()),
          DeviceMemory::get().room_at(view.data())};
}

inline KernelValue argument(cudaStream_t stream) {
  return {nullptr, nullptr, -1, reinterpret_cast<intptr_t>(stream)};
}

template <typename T>
KernelValue argument(T scalar) {
  if constexpr (kIsReal<T>) {
    return {nullptr, nullptr, -1, 0, static_cast<double>(scalar)};
  } else {
    return {nullptr, nullptr, -1, static_cast<int64_t>(scalar)};
  }
}

/// `T` is the result's type and `Rank` its rank, or 0.
template <typename T, size_t Rank, typename... Arguments>
auto call_kernel(size_t kernel, const Arguments&... arguments) {
  const KernelValue values[] = {argument(arguments)..., KernelValue()};
  choreo::mdspan<Rank == 0 ? 1 : Rank> shape;
  KernelValue result{nullptr, shape.begin()};
  __croq_interpreter.call(__croq_interpreter.context, kernel, values, &result);
  if constexpr (Rank > 0) {
    return adopt_spandata<T, Rank>(result.elements, shape);
  } else if constexpr (kIsReal<T>) {
    return T(result.real);
  } else if constexpr (!std::is_void_v<T>) {
    return T(result.integer);
  }
}

/// A kernel that returns nothing can be captured in a graph.
template <typename... Arguments>
void call_kernel_on(cudaStream_t stream, size_t kernel, const Arguments&... arguments) {
  enqueue(stream, [=] { call_kernel<void, 0>(kernel, arguments...); });
}

/// An argument or the result of a `call`, as the interpreter holds it.
union Scalar {
  int64_t integer;
  double real;
  void* pointer;
};

template <typename T>
__device__ T value_of(const Scalar& scalar) {
  if constexpr (std::is_pointer_v<T>) {
    return static_cast<T>(scalar.pointer);
  } else if constexpr (kIsReal<T>) {
    return T(scalar.real);
  } else {
    return T(scalar.integer);
  }
}

template <typename T>
__device__ void set_value(Scalar& scalar, T value) {
  if constexpr (kIsReal<T>) {
    scalar.real = static_cast<double>(value);
  } else {
    scalar.integer = static_cast<int64_t>(value);
  }
}

}  // namespace croq::simulated
