#include "interp/state/allocation.h"

#include <algorithm>
#include <cstring>

#include "support/text.h"

namespace croq::interp {
namespace {

template <typename T>
std::vector<T> saved_array(const ZeroedArray<T>& array, int64_t size) {
  return {array.get(), array.get() + (array ? size : 0)};
}

template <typename T>
void restore_array(ZeroedArray<T>& array, const std::vector<T>& saved) {
  if (saved.empty()) return array.reset();
  if (!array) array = make_zeroed<T>(saved.size());
  std::copy(saved.begin(), saved.end(), array.get());
}

}  // namespace

void Allocation::adopt(Tensor elements) {
  tensor = std::move(elements);
  size_ = instance_size = tensor.size();
  element_bytes_ = ir::byte_size(tensor.type);
}

void Allocation::allocate(ir::Type type, std::vector<int64_t> shape, int instances) {
  instance_size = element_count(shape) * copies;
  size_ = instance_size * instances;
  element_bytes_ = ir::byte_size(type);
  tensor = Tensor::zeros(type, {size_});
  tensor.shape = std::move(shape);
  initial_ = kNeverWritten;
  taints_.reset();
  history_.reset();
  unwritten_ = size_;
  poisoned_ = 0;
}

Allocation Allocation::alias() const {
  Allocation other;
  other.name = name;
  other.buffer = buffer;
  other.declared = declared;
  other.watched = watched;
  other.computed = computed;
  other.adopt(tensor);
  other.initial_ = initial_;
  other.unwritten_ = unwritten_;
  other.poisoned_ = poisoned_;
  if (taints_) {
    other.taints_ = make_zeroed<Taint>(size_);
    // Pages that are still zero stay uncommitted.
    for (int64_t at = 0; at < size_; ++at) {
      if (taints_[at] != 0) other.taints_[at] = taints_[at];
    }
  }
  return other;
}

Allocation::Contents Allocation::save() const {
  return {{element(0), element(size_)},
          saved_array(taints_, size_),
          saved_array(history_, size_),
          initial_,
          unwritten_,
          poisoned_,
          watched};
}

void Allocation::restore(const Contents& saved) {
  std::copy(saved.data.begin(), saved.data.end(), tensor.data);
  restore_array(taints_, saved.taints);
  restore_array(history_, saved.history);
  initial_ = saved.initial;
  unwritten_ = saved.unwritten;
  poisoned_ = saved.poisoned;
  watched = saved.watched;
}

void Allocation::forget() {
  std::memset(tensor.data, 0, size_ * element_bytes_);
  if (taints_) std::fill_n(taints_.get(), size_, 0);
  if (history_) std::fill_n(history_.get(), size_, 0);
  unwritten_ = size_;
  poisoned_ = 0;
}

void Allocation::assume_written() {
  // A tainted value that was stored is a fault whatever the other blocks do.
  if (poisoned_ > 0) {
    for (int64_t at = 0; at < size_; ++at) {
      if (taint(at) == kNeverWritten) set_taint(at, kClean);
    }
    return;
  }
  initial_ = kClean;
  taints_.reset();
  unwritten_ = 0;
}

std::string Allocation::describe(int64_t at) const {
  const int64_t nth = instance_size > 0 ? at % instance_size / copies : 0;
  return name + "[" + joined(index_of(nth, tensor.shape)) + "]";
}

void Allocation::set_taint(int64_t at, Taint value) {
  const Taint old = taint(at);
  if (old == value) return;
  if (!taints_) taints_ = make_zeroed<Taint>(size_);
  taints_[at] = value ^ initial_;
  if (old != kClean) --(old == kNeverWritten ? unwritten_ : poisoned_);
  if (value != kClean) ++(value == kNeverWritten ? unwritten_ : poisoned_);
}

void Allocation::clear_taints(int64_t first, int64_t count) {
  if (!has_taint()) return;
  if (!taints_) taints_ = make_zeroed<Taint>(size_);
  Taint* stored = taints_.get() + first;
  const Taint initial = initial_;
  int64_t unwritten = 0;
  int64_t poisoned = 0;
  for (int64_t nth = 0; nth < count; ++nth) {
    const Taint old = stored[nth] ^ initial;
    unwritten += old == kNeverWritten ? 1 : 0;
    poisoned += old > kNeverWritten ? 1 : 0;
    stored[nth] = initial;
  }
  unwritten_ -= unwritten;
  poisoned_ -= poisoned;
}

uint32_t* Allocation::history() {
  if (!history_) history_ = make_zeroed<uint32_t>(size_);
  return history_.get();
}

}  // namespace croq::interp
