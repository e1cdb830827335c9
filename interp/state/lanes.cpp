#include "interp/state/lanes.h"

#include <algorithm>
#include <cstring>

namespace croq::interp {

void Register::reset(int threads, Scalar value, Taint taint) {
  threads_ = threads;
  common_ = value;
  common_taint_ = taint;
  sharers_ = ThreadSet::range(0, threads);
  taints_.clear();
}

void Register::spread(const ThreadSet& threads) {
  values_.resize(threads_);
  if (threads.empty()) return;
  if (common_taint_ != kClean) taints_.resize(threads_);
  threads.each([&](int thread) {
    values_[thread] = common_;
    if (!taints_.empty()) taints_[thread] = common_taint_;
  });
  sharers_ = sharers_ - threads;
}

Lanes Register::read(const ActiveLanes& active, Scratch& scratch) {
  if (active.set().within(sharers_)) {
    return {&common_, common_taint_ != kClean ? &common_taint_ : nullptr};
  }
  if (active.set().meets(sharers_)) spread(sharers_ & active.set());
  const int count = active.size();
  Lanes lanes{values_.data() + active[0], nullptr, count > 1 ? 1 : 0};
  if (!active.contiguous()) {
    auto* values = scratch.take<Scalar>(count);
    for (int lane = 0; lane < count; ++lane) values[lane] = values_[active[lane]];
    lanes.values = values;
  }
  if (!taints_.empty()) {
    auto* taints = scratch.take<Taint>(count);
    Taint any = kClean;
    for (int lane = 0; lane < count; ++lane) any |= taints[lane] = taints_[active[lane]];
    if (any != kClean) lanes.taints = taints;
  }
  return lanes;
}

void Register::write(const ActiveLanes& active, Lanes lanes) {
  const int count = active.size();
  if (lanes.uniform()) {
    const Scalar value = lanes[0];
    const Taint taint = lanes.taint(0);
    if (!sharers_.within(active.set())) spread(sharers_ - active.set());
    common_ = value;
    common_taint_ = taint;
    sharers_ = active.set();
    return;
  }
  values_.resize(threads_);
  sharers_ = sharers_ - active.set();
  if (active.contiguous()) {
    std::memmove(values_.data() + active[0], lanes.values, count * sizeof(Scalar));
  } else {
    for (int lane = 0; lane < count; ++lane) values_[active[lane]] = lanes.values[lane];
  }
  if (lanes.taints != nullptr) taints_.resize(threads_);
  if (taints_.empty()) return;
  for (int lane = 0; lane < count; ++lane) taints_[active[lane]] = lanes.taint(lane);
}

}  // namespace croq::interp
