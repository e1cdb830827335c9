#include "verifier/proof/channel.h"

namespace croq::verifier {

Term Channel::released(const Instance& at) const {
  Term& count = released_[at.point];
  if (count.empty()) count = count_before(counts_of(at.thread_class()).releases, *at.point);
  return at(count);
}

Term Channel::acquired(const Instance& at) const {
  Term& count = acquired_[at.point];
  const ChannelCounts& own = counts_of(at.thread_class());
  if (count.empty()) count = count_before(own.acquires, *at.point) - own.lag;
  return at(count);
}

Obligation about(Claim claim, const Instance& at, std::string what, Term violation,
                 const Instance* other) {
  Obligation obligation{.claim = claim,
                        .location = at.point->location,
                        .what = std::move(what),
                        .violation = violation};
  for (const Instance* one : {&at, other}) {
    if (one == nullptr || one->thread_class().launch == nullptr) continue;
    obligation.blocks.push_back(one->names(one->thread_class().launch->indices));
  }
  return obligation;
}

}  // namespace croq::verifier
