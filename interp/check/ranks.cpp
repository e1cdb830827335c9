#include "interp/check/ranks.h"

#include <fmt/core.h>

#include <algorithm>

#include "interp/execute/execute.h"
#include "ir/ranks.h"
#include "support/codes/fault.h"
#include "support/text.h"

namespace croq::interp {

void RankChecker::begin_pass(const Step& step, const ir::For& loop, int64_t index) {
  const ir::Kernel& kernel = step.kernel();
  if (loops_.empty()) {
    shared_ = ir::written_outer_buffers(kernel, loop.body);
    marks_.resize(kernel.buffers.size());
  }
  if (loops_.empty() || loops_.back() != &loop) loops_.push_back(&loop);
  indices_.resize(loops_.size());
  const ir::Variable& variable = kernel[loop.index];
  indices_.back() = (variable.hidden ? "" : variable.name + " = ") + std::to_string(index);
  earlier_sites_ = sites_.size();
}

void RankChecker::leave(const ir::For& loop) {
  if (loops_.empty() || loops_.back() != &loop) return;
  loops_.pop_back();
  if (loops_.empty()) *this = {};
}

uint32_t RankChecker::site_of(const Access& access) {
  for (size_t nth = earlier_sites_; nth < sites_.size(); ++nth) {
    if (sites_[nth].location == access.location && sites_[nth].kind == access.kind) return nth + 1;
  }
  sites_.push_back({access.stmt, access.location, access.kind, joined(indices_)});
  return sites_.size();
}

void RankChecker::touch(const Step& step, const Access& access, const Allocation& allocation,
                        int64_t first, int64_t count) {
  const uint32_t site = site_of(access);
  const bool writes = access.kind != AccessKind::Read;
  const auto is_earlier = [&](uint32_t mark) { return mark != 0 && mark <= earlier_sites_; };
  bool reported = false;
  for (int64_t at = first; at < first + count;) {
    auto& page = marks_[allocation.buffer.index()][at / kPageElements];
    const int64_t end = std::min(first + count, (at / kPageElements + 1) * kPageElements);
    for (; at < end; ++at) {
      Marks& marks = page[at % kPageElements];
      const uint32_t other = is_earlier(marks.writer) || !writes ? marks.writer : marks.reader;
      if (is_earlier(other) && !std::exchange(reported, true))
        report(step, sites_[other - 1], access, allocation, at);
      uint32_t& own = writes ? marks.writer : marks.reader;
      if (own == 0) own = site;
    }
  }
}

void RankChecker::report(const Step& step, const Site& earlier, const Access& later,
                         const Allocation& allocation, int64_t element) const {
  Reporter& reporter = step.context.reporter;
  if (!reporter.is_new_race(earlier.stmt, later.stmt, allocation.name)) return;
  const bool both_write = earlier.kind != AccessKind::Read && later.kind != AccessKind::Read;
  const auto describe = [](AccessKind kind, const std::string& rank) {
    return fmt::format("{} by rank ({})", kind == AccessKind::Read ? "read" : "written", rank);
  };
  Finding finding(codes::kRaceRanks, later.location,
                  both_write ? fmt::format("two ranks write {}", allocation.describe(element))
                             : fmt::format("one rank reads {}, which another writes",
                                           allocation.describe(element)));
  finding.label = describe(later.kind, joined(indices_));
  finding.related.push_back({earlier.location, describe(earlier.kind, earlier.rank)});
  finding.hint =
      both_write
          ? "give each rank its own elements, and combine them after the `mpi` level"
          : "ranks have separate memories; read it after the `mpi` level, or in a second one";
  reporter.add(std::move(finding));
}

}  // namespace croq::interp
