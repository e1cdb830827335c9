#pragma once

// Calls on tensors with strides. A kernel is proved for dense tensors, so it gets dense copies.
// Generated code includes this after its target's headers.

#include "layout.h"

#if (defined(__CUDACC__) || defined(__HIPCC__)) && !defined(CROQ_KERNELS_ONLY)
// A device image is searched by name; whole files may be linked to each other.
#ifdef CROQ_DEVICE_ONLY
extern "C"
#else
static
#endif
    __global__ void
    croq_dense_copy(croq::kernel::DenseCopy copy) {
  const long long step = 1LL * gridDim.x * blockDim.x;
  for (long long nth = 1LL * blockIdx.x * blockDim.x + threadIdx.x; nth < copy.layout.units;
       nth += step)
    copy.copy_unit(nth);
}
#endif

#ifndef CROQ_DEVICE_ONLY
namespace croq::kernel {

static inline void queue_copy([[maybe_unused]] Call& call, DenseCopy copy) {
#ifdef CROQ_DEVICE_IS_HOST
  copy.run_on_host();
#else
  constexpr s64 kThreads = 256;
  constexpr s64 kMostBlocks = 1 << 16;
  const s64 blocks = min(cdiv(copy.layout.units, kThreads), kMostBlocks);
  void* passed[] = {&copy};
  call.launch(CROQ_FUNCTION(croq_dense_copy), {{blocks, 1, 1}, kThreads, 0, false, 1},
              call.stream(), passed, "the copy of a tensor with strides");
  call.settle();
#endif
}

/// Puts a copy in the place of an input whose address does not allow the widest loads.
template <typename T>
static void align(Call& call, T*& data, const croq_tensor& given, const char* what) {
  if (reinterpret_cast<size_t>(data) % Layout::kWidestUnit == 0 || element_count(given) == 0)
    return;
  data = static_cast<T*>(call.allocate(given, what, kMaxLargeElements));
  queue_copy(call, {Layout(given, nullptr), data, true});
}

/// A call through version 2 of the C ABI. The kernel has at most `Most` parameters.
template <int Most>
static int32_t run_strided(Body body, const croq_kernel_v2& kernel, croq_context* context,
                           const croq_call_options* options, const croq_value* arguments,
                           croq_value* result) {
  if (options == nullptr || options->strides == nullptr)
    return run_body(body, context, arguments, result, options);
  const auto with_copies = [&](Call& call, const croq_value* given, croq_value* returned) {
    expect_layouts(kernel, given, options->strides);
    croq_value dense[Most];
    bool is_copy[Most] = {};
    for (int nth = 0; nth < kernel.parameter_count; ++nth) {
      dense[nth] = given[nth];
      if (!has_layout(kernel.parameters[nth], given[nth])) continue;
      const Layout layout(given[nth].tensor, options->strides[nth]);
      is_copy[nth] = !layout.is_dense();
      if (!is_copy[nth]) continue;
      dense[nth].tensor.data =
          call.allocate(given[nth].tensor, kernel.parameters[nth].name, kMaxLargeElements);
      queue_copy(call, {layout, dense[nth].tensor.data, true});
    }
    body(call, dense, returned);
    call.settle();
    for (int nth = 0; nth < kernel.parameter_count; ++nth) {
      if (!is_copy[nth]) continue;
      void* const copy = dense[nth].tensor.data;
      if (kernel.parameters[nth].is_written != 0)
        queue_copy(call, {Layout(given[nth].tensor, options->strides[nth]), copy, false});
      if (kernel.result.kind == CROQ_TENSOR && returned->tensor.data == copy)
        *returned = given[nth];
    }
  };
  return run_body(with_copies, context, arguments, result, options);
}

}  // namespace croq::kernel
#endif
