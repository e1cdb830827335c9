#pragma once

// The host side of generated code: one call of a kernel, with its streams and its memory. A
// target's own header includes this one after defining `Device` and `Function`.

#include <stdlib.h>
#include <string.h>

#include "arguments.h"

#define CROQ_EXPORT extern "C" __attribute__((visibility("default")))

namespace croq::kernel {

class Call {
 public:
  /// With `blocking`, the host waits after each launch that is not asynchronous, as the language
  /// says. Without, it only queues work, and one stream stands in for the host: a named stream
  /// starts from where that one stood when the host last waited, and is joined to it again.
  Call(croq_context& context, bool blocking, const croq_call_options* options = nullptr)
      : context_(context),
        allocate_tensor_(options != nullptr ? options->allocate : nullptr),
        blocking_(blocking),
        home_(context.stream) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() {
    try {
      rejoin();
    } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): the call has failed already.
    }
    while (Allocation* allocation = allocations_) {
      allocations_ = allocation->next;
      if (allocation->tensor.data != nullptr) release(allocation->tensor.data);
      free(allocation);
    }
  }

  /// Started by the first use, so that a call is rejected alike with and without a device.
  /// Unless the thread has a device already, it takes the `nth`, counting round.
  Device& device(int nth = 0) {
    if (!started_) device_.start(nth);
    started_ = true;
    return device_;
  }
  void* stream() const { return home_; }
  /// It grows with each launch and each store of the host.
  s64 effects() const { return effects_; }
  /// For a kernel that names streams, which no single one orders.
  void use_streams() { many_streams_ = true; }
  /// For one that does nothing on the context's stream. If that is the default one, the call keeps
  /// off it, since it would hold up other streams and cannot be captured. It is too late for that
  /// once an argument has been copied there.
  void prefer_stream(void* named) {
    if (!blocking_ && !started_ && home_ == nullptr) home_ = named;
  }

  /// Memory that lasts until the call ends, unless it is returned.
  void* allocate(croq_tensor tensor, const char* what, s64 most = kMaxElements) {
    expect(element_count(tensor) <= most, "%s would have %s", what, too_many(most));
    return own(tensor, byte_count(tensor), what);
  }
  template <typename T, int Rank>
  T* allocate(croq_type type, const s64 (&shape)[Rank], const char* what, s64 most = kMaxElements) {
    croq_tensor tensor{nullptr, type, Rank, {}};
    for (int axis = 0; axis < Rank; ++axis) tensor.shape[axis] = max<s64>(shape[axis], 0);
    return static_cast<T*>(allocate(tensor, what, most));
  }
  /// So many bytes for each thread of a launch.
  void* scratch(const LaunchShape& shape, s64 bytes, const char* what) {
    constexpr double kTooMuch = 1e18;
    double total = static_cast<double>(bytes) * shape.threads;
    for (const s64 blocks : shape.grid) total *= blocks;
    return own({}, static_cast<size_t>(min(total, kTooMuch)), what);
  }
  /// An `unsigned` that is zero for what follows on the stream.
  void* counter(void* on, const char* what) {
    void* data = own({}, sizeof(unsigned), what);
    fork(on);
    device().set(data, 0, sizeof(unsigned), on);
    return data;
  }

  void give(croq_value* result, const void* data) {
    for (Allocation* allocation = allocations_; allocation != nullptr;
         allocation = allocation->next) {
      if (allocation->tensor.data != data) continue;
      result->tensor = allocation->tensor;
      returned_ = allocation;
    }
  }

  /// An empty grid runs nothing.
  void launch(const Function& function, const LaunchShape& shape, void* on, void** arguments,
              const char* where) {
    if (shape.grid[0] <= 0 || shape.grid[1] <= 0 || shape.grid[2] <= 0) return;
    fork(on);
    device().launch(function, shape, on, arguments, where);
    last_launch_ = where;
    ++effects_;
  }
  /// After a launch that is not asynchronous.
  void settle() { blocking_ ? wait() : join(); }
  /// After one on a named stream.
  void settle(void* on) {
    if (blocking_) return device().wait(on, last_launch_);
    for (int nth = 0; nth < forked_count_; ++nth) {
      if (forked_[nth] != on) continue;
      device_.order(on, home_);
      forked_[nth] = forked_[--forked_count_];
    }
    marked_ = false;
  }
  void wait() {
    if (!started_) return;
    join();
    blocking_&& many_streams_ ? device_.wait_all(last_launch_) : device_.wait(home_, last_launch_);
  }

  void copy_in(void* to, const void* from, size_t bytes) {
    ++effects_;
    if (bytes > 0) device().copy_in(to, from, bytes, stream());
    wait();
  }
  void copy_out(void* to, const void* from, size_t bytes) {
    wait();
    if (bytes > 0) device().copy_out(to, from, bytes, stream());
    wait();
  }
  template <typename T>
  T load(const T* place) {
    T value;
    copy_out(&value, place, sizeof value);
    return value;
  }
  template <typename T>
  void store(T* place, T value) {
    ++effects_;
    if (blocking_) return copy_in(place, &value, sizeof value);
    // A copy would have to be waited for, since its source is on the stack.
    const auto* bytes = reinterpret_cast<const u8*>(&value);
    for (size_t nth = 0; nth < sizeof value; ++nth)
      device().set(reinterpret_cast<u8*>(place) + nth, bytes[nth], 1, home_);
    marked_ = false;
  }

  /// The end of a call that succeeded: the returned tensor now belongs to the caller.
  void finish() {
    rejoin();
    if ((context_.flags & CROQ_WAIT) != 0) wait();
    if (returned_ != nullptr) returned_->tensor.data = nullptr;
  }

 private:
  struct Allocation {
    croq_tensor tensor;
    Allocation* next;
  };

  static constexpr int kMaxForked = 8;

  /// Before work is queued on a stream.
  void fork(void* on) {
    if (blocking_ || !many_streams_) return;
    if (forked_count_ == kMaxForked) join();
    if (!marked_) device().mark(home_);
    marked_ = true;
    if (on == home_) return;
    device().follow_mark(on);
    for (int nth = 0; nth < forked_count_; ++nth) {
      if (forked_[nth] == on) return;
    }
    forked_[forked_count_++] = on;
  }

  void join() {
    while (forked_count_ > 0) device_.order(forked_[--forked_count_], home_);
    marked_ = false;
  }

  /// At the end of the call, before any buffer is released.
  void rejoin() {
    join();
    if (borrowed_) device_.order(home_, context_.stream);
    borrowed_ = false;
  }

  void* own(croq_tensor tensor, size_t bytes, const char* what) {
    auto* allocation = static_cast<Allocation*>(calloc(1, sizeof(Allocation)));
    if (allocation == nullptr) fail(CROQ_FAILED, "%s: the host has no memory", what);
    allocation->next = allocations_;
    allocations_ = allocation;
    bytes = max<size_t>(bytes, 1);
    Device& owner = device();
    tensor.data = has_allocator() ? ask_allocator(tensor, bytes)
                  : blocking_     ? owner.allocate(bytes)
                                  : owner.allocate_in_order(bytes, home_);
    if (tensor.data == nullptr)
      fail(CROQ_FAILED, "%s: no device memory for %zu bytes", what, bytes);
    allocation->tensor = tensor;
    marked_ = false;
    if (has_allocator() && home_ != context_.stream) {
      borrowed_ = true;
      owner.order(context_.stream, home_);
    }
    return tensor.data;
  }

  bool has_allocator() const { return allocate_tensor_ != nullptr || context_.allocate != nullptr; }

  void* ask_allocator(const croq_tensor& tensor, size_t bytes) const {
    if (allocate_tensor_ == nullptr) return context_.allocate(context_.user, bytes);
    const croq_tensor raw{nullptr, CROQ_U8, 1, {static_cast<int64_t>(bytes)}};
    // An empty tensor too needs an address of its own.
    const bool is_typed = tensor.rank > 0 && element_count(tensor) > 0;
    return allocate_tensor_(context_.user, is_typed ? &tensor : &raw);
  }

  void release(void* data) {
    if (!has_allocator()) {
      blocking_ ? Device::release(data) : device_.release_in_order(data, home_);
    } else if (context_.release != nullptr) {
      context_.release(context_.user, data);
    }
  }

  croq_context& context_;
  void* (*allocate_tensor_)(void* user, const croq_tensor* tensor);
  Device device_;
  bool started_ = false;
  bool blocking_;
  bool many_streams_ = false;
  /// The stream that stands in for the host.
  void* home_;
  /// Whether the device's mark is past all that the host has done or waited for.
  bool marked_ = false;
  /// The other streams that have work which `home_` does not wait for yet.
  void* forked_[kMaxForked] = {};
  int forked_count_ = 0;
  /// Whether `home_` uses memory that belongs to the context's stream, and is another.
  bool borrowed_ = false;
  const char* last_launch_ = "before any launch";
  Allocation* allocations_ = nullptr;
  Allocation* returned_ = nullptr;
  s64 effects_ = 0;
};

/// A copy of a buffer in host memory, for C++ that the host calls.
class Mirror {
 public:
  Mirror(Call& call, void* data, size_t bytes)
      : call_(call), data_(data), bytes_(bytes), copy_(bytes) {
    call.copy_out(copy_.data, data, bytes);
  }
  void* data() const { return copy_.data; }
  void write_back() { call_.copy_in(data_, copy_.data, bytes_); }

 private:
  struct Memory {
    explicit Memory(size_t bytes) : data(malloc(bytes + 1)) {
      if (data == nullptr) fail(CROQ_FAILED, "the host has no memory for %zu bytes", bytes);
    }
    Memory(const Memory&) = delete;
    ~Memory() { free(data); }
    void* data;
  };

  Call& call_;
  void* data_;
  size_t bytes_;
  Memory copy_;
};

/// A kernel's host statements.
using Body = void (*)(Call& call, const croq_value* arguments, croq_value* result);

/// `body` is called like a `Body`.
template <typename Work>
int32_t run_body(Work body, croq_context* context, const croq_value* arguments, croq_value* result,
                 const croq_call_options* options = nullptr) {
  if (context == nullptr || context->abi_version != CROQ_ABI_VERSION) return CROQ_REJECTED;
  context->error[0] = '\0';
  croq_value unwanted;
  try {
    Call call(*context, false, options);
    body(call, arguments, result != nullptr ? result : &unwanted);
    call.finish();
    return CROQ_OK;
  } catch (const Failure& failure) {
    memcpy(context->error, failure.message, sizeof context->error);
    return failure.status;
  }
}

/// A call through the C ABI.
template <Body body>
int32_t run(croq_context* context, const croq_value* arguments, croq_value* result) {
  return run_body(body, context, arguments, result);
}

}  // namespace croq::kernel
