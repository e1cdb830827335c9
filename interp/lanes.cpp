#include "interp/lanes.h"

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

Lanes Register::read(const Crew& crew, Scratch& scratch) {
  if (crew.set().within(sharers_)) {
    return {&common_, common_taint_ != kClean ? &common_taint_ : nullptr};
  }
  if (crew.set().meets(sharers_)) spread(sharers_ & crew.set());
  const int count = crew.size();
  Lanes lanes{values_.data() + crew[0], nullptr, count > 1 ? 1 : 0};
  if (!crew.contiguous()) {
    auto* values = scratch.take<Scalar>(count);
    for (int lane = 0; lane < count; ++lane) values[lane] = values_[crew[lane]];
    lanes.values = values;
  }
  if (!taints_.empty()) {
    auto* taints = scratch.take<Taint>(count);
    Taint any = kClean;
    for (int lane = 0; lane < count; ++lane) any |= taints[lane] = taints_[crew[lane]];
    if (any != kClean) lanes.taints = taints;
  }
  return lanes;
}

void Register::write(const Crew& crew, Lanes lanes) {
  const int count = crew.size();
  if (lanes.uniform()) {
    const Scalar value = lanes[0];
    const Taint taint = lanes.taint(0);
    if (!sharers_.within(crew.set())) spread(sharers_ - crew.set());
    common_ = value;
    common_taint_ = taint;
    sharers_ = crew.set();
    return;
  }
  values_.resize(threads_);
  sharers_ = sharers_ - crew.set();
  if (crew.contiguous()) {
    std::memmove(values_.data() + crew[0], lanes.values, count * sizeof(Scalar));
  } else {
    for (int lane = 0; lane < count; ++lane) values_[crew[lane]] = lanes.values[lane];
  }
  if (lanes.taints != nullptr) taints_.resize(threads_);
  if (taints_.empty()) return;
  for (int lane = 0; lane < count; ++lane) taints_[crew[lane]] = lanes.taint(lane);
}

}  // namespace croq::interp
