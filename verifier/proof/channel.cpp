#include "verifier/proof/channel.h"

namespace croq::verifier {
namespace {

Term count_before(std::map<size_t, Counter>& counters, const std::vector<Tally>& tallies,
                  const Point& at) {
  return counters.try_emplace(at.thread_class->index, at.when.terms(), tallies)
      .first->second.before(at);
}

}  // namespace

Term Channel::releases_before(const Point& at) const {
  return count_before(release_counters_, counts_of(*at.thread_class).releases, at);
}

Term Channel::acquires_before(const Point& at) const {
  return count_before(acquire_counters_, counts_of(*at.thread_class).acquires, at);
}

Term Channel::released(const Instance& at) const {
  Term& count = released_[at.point];
  if (count.empty()) count = releases_before(*at.point);
  return at(count);
}

Term Channel::acquired(const Instance& at) const {
  Term& count = acquired_[at.point];
  if (count.empty()) count = acquires_before(*at.point) - counts_of(at.thread_class()).lag;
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
