#pragma once

#include <array>
#include <string>
#include <unordered_map>
#include <vector>

#include "interp/state/access.h"
#include "interp/state/allocation.h"

namespace croq::interp {

struct Step;

/// Finds elements that two ranks of an `mpi` level touch, where one of them writes. Ranks run one
/// after another, so it is enough to remember each element's first reader and first writer.
class RankChecker {
 public:
  /// The host has gone into a pass of a loop over ranks, or has left that loop.
  void begin_pass(const Step& step, const ir::For& loop, int64_t index);
  void leave(const ir::For& loop);

  bool is_active() const { return !loops_.empty(); }
  bool watches(const Allocation& allocation) const {
    return is_active() && shared_[allocation.buffer.index()];
  }
  void touch(const Step& step, const Access& access, const Allocation& allocation, int64_t first,
             int64_t count);

 private:
  static constexpr int64_t kPageElements = 256;

  struct Site {
    ir::StmtId stmt;
    Location location;
    AccessKind kind = AccessKind::Read;
    std::string rank;
  };
  /// Positions in `sites_`, counted from 1.
  struct Marks {
    uint32_t reader = 0;
    uint32_t writer = 0;
  };
  using Pages = std::unordered_map<int64_t, std::array<Marks, kPageElements>>;

  uint32_t site_of(const Access& access);
  void report(const Step& step, const Site& earlier, const Access& later,
              const Allocation& allocation, int64_t element) const;

  /// The open loops, with their indices in words.
  std::vector<const ir::For*> loops_;
  std::vector<std::string> indices_;
  /// By buffer: whether it is written in the level, and was made before it.
  std::vector<bool> shared_;
  std::vector<Pages> marks_;
  std::vector<Site> sites_;
  /// So many sites belong to ranks that have finished.
  size_t earlier_sites_ = 0;
};

}  // namespace croq::interp
