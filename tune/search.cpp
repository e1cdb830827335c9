// Proposals alternate between two kinds. One takes a step along one axis from the fastest point
// that still has an untried neighbour, so a search that is given the budget ends in a local
// optimum. The other goes where a smoothed map of the results so far is high or still blank; an
// invalid point counts as having no speed, which steers the search away from regions that the
// verifier rejects even before anything has been timed.

#include "tune/search.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <set>

namespace croq::tune {
namespace {

/// A larger space is sampled.
constexpr int64_t kPoolSize = 2048;
/// How fast an observation's weight falls with distance, an axis's whole length being 1.
constexpr double kDecay = 5;
/// What is expected of a valid point that has not been timed, and of a blank region.
constexpr double kPriorScore = 0.5;
constexpr double kPriorWeight = 0.05;
constexpr double kCuriosity = 0.3;

class Search {
 public:
  Search(const Space& space, std::span<const Observation> observations, uint64_t seed)
      : space_(space), observations_(observations), random_(seed + observations.size()) {
    for (size_t nth = 0; nth < observations.size(); ++nth) {
      taken_.insert(observations[nth].point);
      if (observations[nth].milliseconds > 0) ranking_.push_back(nth);
    }
    std::stable_sort(ranking_.begin(), ranking_.end(), [&](size_t left, size_t right) {
      return observations[left].milliseconds < observations[right].milliseconds;
    });
  }

  std::vector<Proposal> propose(size_t count) {
    fill_pool(count);
    for (const Observation& observation : observations_)
      note(observation.point, score(observation));
    std::vector<Proposal> proposals;
    while (proposals.size() < count) {
      std::optional<Proposal> next = proposals.size() % 2 == 0 ? step_from_best() : std::nullopt;
      if (!next) next = most_promising();
      if (!next) break;
      taken_.insert(next->point);
      // Counting it as mediocre spreads out the rest of the batch.
      note(next->point, kPriorScore);
      proposals.push_back(std::move(*next));
    }
    return proposals;
  }

 private:
  struct Prospect {
    Point point;
    double weight = kPriorWeight;
    double total = kPriorWeight * kPriorScore;

    double promise() const { return total / weight + kCuriosity / std::sqrt(1 + 4 * weight); }
  };

  double score(const Observation& observation) const {
    if (!observation.valid) return 0;
    if (observation.milliseconds <= 0) return kPriorScore;
    const double speed = observations_[ranking_[0]].milliseconds / observation.milliseconds;
    return speed * speed;
  }

  int length(size_t axis) const { return static_cast<int>(space_.axes[axis].values.size()); }

  /// Walks from a random point in steps that visit every point once.
  void fill_pool(size_t count) {
    const int64_t size = space_.size();
    const auto wanted = static_cast<size_t>(std::max<int64_t>(kPoolSize, count));
    uint64_t stride = random_() % size;
    while (std::gcd<uint64_t>(stride, size) != 1) ++stride;
    uint64_t number = random_() % size;
    for (int64_t visited = 0; visited < size && pool_.size() < wanted; ++visited) {
      number = (number + stride) % size;
      Point point;
      uint64_t rest = number;
      for (size_t axis = 0; axis < space_.axes.size(); rest /= length(axis++)) {
        point.push_back(static_cast<int>((size == INT64_MAX ? random_() : rest) % length(axis)));
      }
      if (!taken_.contains(point)) pool_.push_back({std::move(point)});
    }
  }

  void note(const Point& point, double value) {
    for (Prospect& prospect : pool_) {
      double distance = 0;
      for (size_t axis = 0; axis < point.size(); ++axis) {
        distance +=
            std::abs(point[axis] - prospect.point[axis]) / std::max(length(axis) - 1.0, 1.0);
      }
      const double weight = std::exp(-kDecay * distance);
      prospect.weight += weight;
      prospect.total += weight * value;
    }
  }

  std::optional<Proposal> step_from_best() const {
    for (const size_t from : ranking_) {
      for (size_t axis = 0; axis < space_.axes.size(); ++axis) {
        for (const int step : {1, -1}) {
          Point point = observations_[from].point;
          point[axis] += step;
          if (point[axis] < 0 || point[axis] >= length(axis) || taken_.contains(point)) continue;
          return Proposal{std::move(point), from};
        }
      }
    }
    return std::nullopt;
  }

  std::optional<Proposal> most_promising() const {
    const Prospect* best = nullptr;
    for (const Prospect& prospect : pool_) {
      if (best != nullptr && prospect.promise() <= best->promise()) continue;
      if (!taken_.contains(prospect.point)) best = &prospect;
    }
    return best != nullptr ? std::optional(Proposal{best->point}) : std::nullopt;
  }

  const Space& space_;
  std::span<const Observation> observations_;
  std::mt19937_64 random_;
  std::set<Point> taken_;
  /// The timed observations, fastest first.
  std::vector<size_t> ranking_;
  std::vector<Prospect> pool_;
};

}  // namespace

std::vector<Proposal> propose(const Space& space, std::span<const Observation> observations,
                              size_t count, uint64_t seed) {
  return Search(space, observations, seed).propose(count);
}

}  // namespace croq::tune
