#pragma once

// The `main` of same_source.py's programs. It uses only what both compilers' runtimes offer.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <tuple>
#include <type_traits>
#include <vector>

namespace bench {

/// A view of random elements in device memory: in [-1, 1], or bytes for an integer type.
template <typename T, typename... Extents>
auto on_device(Extents... extents) {
  // A prime, so that rows differ though the block repeats.
  constexpr size_t kBlock = 1000003;
  static uint64_t state = 1;
  std::vector<T> block(kBlock);
  for (T& element : block) {
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    const auto byte = static_cast<float>(state >> 56);
    element = T(std::is_integral_v<T> ? byte : byte / 127.5F - 1);
  }
  const size_t count = (size_t{1} * ... * extents);
  T* data = nullptr;
  choreo::abend_true(cudaMalloc(&data, count * sizeof(T)));
  for (size_t done = 0; done < count; done += kBlock) {
    choreo::abend_true(cudaMemcpy(data + done, block.data(),
                                  std::min(kBlock, count - done) * sizeof(T),
                                  cudaMemcpyHostToDevice));
  }
  return choreo::make_spanview<sizeof...(Extents), T>(data, {static_cast<size_t>(extents)...});
}

template <typename T, size_t Rank>
void print_samples(choreo::spanned_view<T, Rank> view) {
  constexpr size_t kSamples = 509;
  for (size_t i = 0; i < kSamples; ++i) {
    T sample;
    choreo::abend_true(cudaMemcpy(&sample, view.data() + view.element_count() * i / kSamples,
                                  sizeof(T), cudaMemcpyDeviceToHost));
    std::printf("%g\n", static_cast<double>(static_cast<float>(sample)));
  }
}

/// Prints the milliseconds of one call, with whatever it does on the host, then samples of the last
/// tensor.
template <typename Kernel, typename... Views>
void time_call(Kernel kernel, Views... views) {
  constexpr int kCalls = 30;
  std::chrono::duration<double, std::milli> taken{};
  // The first turn warms up.
  for (int turn = 0; turn < 2; ++turn) {
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < kCalls; ++call) kernel(views...);
    choreo::abend_true(cudaDeviceSynchronize());
    taken = std::chrono::steady_clock::now() - start;
  }
  std::printf("%g\n", taken.count() / kCalls);
  print_samples(std::get<sizeof...(Views) - 1>(std::tuple(views...)));
}

}  // namespace bench
