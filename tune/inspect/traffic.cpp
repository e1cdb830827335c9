#include "tune/inspect/traffic.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

#include "interp/probe.h"
#include "ir/analysis/reuse.h"
#include "ir/fragment_layout.h"
#include "ir/query.h"
#include "ir/target.h"
#include "ir/walk.h"

namespace croq::tune {
namespace {

constexpr int kWidestAccess = 16;

using WarpOffsets = std::array<int64_t, ir::kWarpSize>;

/// The different units of `unit_bytes` in which the active lanes' offsets lie.
std::vector<int64_t> units_of(std::span<const int64_t> offsets, int unit_bytes) {
  std::vector<int64_t> units;
  for (const int64_t offset : offsets) {
    if (offset >= 0) units.push_back(offset / unit_bytes);
  }
  std::sort(units.begin(), units.end());
  units.erase(std::unique(units.begin(), units.end()), units.end());
  return units;
}

int64_t scalar_flops(const ir::Kernel& kernel, const ir::Stmt& stmt) {
  using enum ir::Op;
  int64_t flops = 0;
  ir::walk_exprs(kernel, stmt, [&](ir::ExprId, const ir::Expr& expr) {
    constexpr std::array kArithmetic = {Add, Sub, Mul, Div, Min, Max, Math, Fma, Fma};
    if (ir::is_float(expr.type))
      flops += std::count(kArithmetic.begin(), kArithmetic.end(), expr.op);
  });
  const auto* atomic = std::get_if<ir::Atomic>(&stmt.op);
  const bool computes =
      atomic != nullptr && atomic->op != ir::AtomicOp::Load && atomic->op != ir::AtomicOp::Store;
  return flops + (computes && ir::is_float(kernel[atomic->value].type) ? 1 : 0);
}

int64_t mma_flops(const interp::Step& step, const ir::Mma& mma) {
  const auto extent = [&](ir::ViewId view, size_t axis) {
    return interp::evaluate(step, ir::shape_of(step.kernel()[view])[axis]).integer(0);
  };
  return 2 * extent(mma.accumulator, 0) * extent(mma.accumulator, 1) *
         extent(mma.b, mma.b_transposed ? 0 : 1);
}

class Counter final : public interp::Observer {
 public:
  Counter(const ir::Kernel& kernel, const SharedPlacement& placement, Profile& profile)
      : kernel_(kernel), placement_(placement), profile_(profile) {
    for (const ir::Stmt& stmt : kernel.stmts) flops_.push_back(scalar_flops(kernel, stmt));
  }

  void on_statement(const interp::Step& step) override {
    if (step.resident.op == nullptr) return;
    if (launches_.insert(step.resident.op).second) note_launch(step);
    begin_copy(step);
    const auto* mma = std::get_if<ir::Mma>(&step.kernel()[step.stmt].op);
    const int64_t flops =
        mma != nullptr ? mma_flops(step, *mma) : flops_[step.stmt.index()] * step.active.size();
    if (flops > 0) line_of(step.location()).flops += flops;
  }

  void on_run(const interp::Access& access, const interp::Allocation& allocation, int64_t first,
              int64_t count) override {
    add_bytes(access, allocation, count);
    const bool shared = allocation.storage == ir::Storage::Shared;
    if (!copy_ || (!shared && allocation.storage != ir::Storage::Global)) return;
    const int bytes = allocation.element_bytes();
    const int64_t width = std::gcd(std::gcd(first, count), int64_t{kWidestAccess / bytes});
    for (int64_t at = first; at < first + count; at += width) {
      const bool writes = access.kind == interp::AccessKind::Write;
      const auto [piece, is_new] =
          pieces_.try_emplace({shared, writes, pieces_of_lane_[writes]++, width * bytes});
      if (is_new) piece->second.fill(-1);
      piece->second[copier_ % ir::kWarpSize] =
          shared ? placement_(allocation.buffer, at) : at * bytes;
    }
  }

  /// Counts the requests of the copies that the lanes of one warp have made in turn.
  void finish_copies() {
    for (const auto& [piece, offsets] : std::exchange(pieces_, {}))
      add_request(line_of(kernel_[copy_].location), std::get<0>(piece), offsets,
                  std::get<3>(piece));
  }

  void on_elements(const interp::Access& access, const interp::Allocation& allocation,
                   const interp::ActiveLanes& active, const int64_t* elements) override {
    const bool shared = allocation.storage == ir::Storage::Shared;
    if (access.launch == 0 || (!shared && allocation.storage != ir::Storage::Global)) return;
    add_bytes(access, allocation, active.size());
    for (int lane = 0; lane < active.size();) {
      const int warp = active[lane] / ir::kWarpSize;
      WarpOffsets offsets;
      offsets.fill(-1);
      for (; lane < active.size() && active[lane] / ir::kWarpSize == warp; ++lane) {
        if (elements[lane] < 0) continue;
        offsets[active[lane] % ir::kWarpSize] = shared
                                                    ? placement_(allocation.buffer, elements[lane])
                                                    : elements[lane] * allocation.element_bytes();
      }
      add_request(line_of(access.location), shared, offsets, allocation.element_bytes());
    }
  }

 private:
  void begin_copy(const interp::Step& step) {
    const auto* copy = std::get_if<ir::Copy>(&kernel_[step.stmt].op);
    const bool is_own = copy != nullptr && copy->engine == ir::Engine::Dma &&
                        copy->participants.scope == ir::Scope::Thread;
    const int thread = is_own ? step.active[0] : 0;
    if (step.stmt != copy_ || thread <= copier_ ||
        thread / ir::kWarpSize != copier_ / ir::kWarpSize)
      finish_copies();
    copy_ = is_own ? step.stmt : ir::StmtId();
    copier_ = thread;
    pieces_of_lane_ = {};
  }

  /// What a header holds counts under line 0.
  Traffic& line_of(Location location) {
    return profile_.lines[location.file == FileId(0) ? location.line : 0];
  }

  void note_launch(const interp::Step& step) {
    const interp::LaunchRecord& record = step.context.launches[step.context.running];
    LaunchShape shape{step.resident.op, record.grid, record.threads};
    for (const ir::BufferId id : step.resident.op->buffers) {
      if (step.kernel()[id].storage != ir::Storage::Shared) continue;
      shape.shared_bytes +=
          static_cast<int64_t>(step.resident.allocation(step.block, id).tensor.bytes());
    }
    shape.shared_bytes -= ir::bytes_saved(step.kernel(), *step.resident.op);
    profile_.launches.push_back(std::move(shape));
  }

  void add_bytes(const interp::Access& access, const interp::Allocation& allocation,
                 int64_t count) {
    const bool shared = allocation.storage == ir::Storage::Shared;
    if (!shared && allocation.storage != ir::Storage::Global) return;
    Traffic& line = line_of(access.location);
    const int64_t bytes = count * allocation.element_bytes();
    const auto* atomic = std::get_if<ir::Atomic>(&kernel_[access.stmt].op);
    const bool only_stores = access.kind == interp::AccessKind::Write ||
                             (access.kind == interp::AccessKind::Atomic && atomic != nullptr &&
                              atomic->op == ir::AtomicOp::Store);
    if (!only_stores) (shared ? line.shared_read : line.global_read) += bytes;
    if (access.kind != interp::AccessKind::Read) {
      (shared ? line.shared_written : line.global_written) += bytes;
    }
  }

  static void add_request(Traffic& line, bool shared, const WarpOffsets& offsets, int bytes) {
    if (shared) {
      ++line.shared_requests;
      line.bank_conflicts += count_bank_conflicts(offsets, bytes);
      return;
    }
    const int64_t sectors = std::ssize(units_of(offsets, ir::kSectorBytes));
    const int64_t needed = std::ssize(units_of(offsets, bytes)) * bytes;
    ++line.global_requests;
    line.sectors += sectors;
    line.excess_sectors += sectors - (needed + ir::kSectorBytes - 1) / ir::kSectorBytes;
  }

  const ir::Kernel& kernel_;
  const SharedPlacement& placement_;
  Profile& profile_;
  /// For one thread, by statement.
  std::vector<int64_t> flops_;
  std::set<const ir::Launch*> launches_;
  /// The copy that one thread is making for itself, if any, and how many pieces it has read and
  /// written.
  ir::StmtId copy_;
  int copier_ = 0;
  std::array<int, 2> pieces_of_lane_{};
  /// By whether it is shared, whether it is written, its number in the copy and its bytes.
  std::map<std::tuple<bool, bool, int, int>, WarpOffsets> pieces_;
};

}  // namespace

Traffic& Traffic::operator+=(const Traffic& other) {
  global_read += other.global_read;
  global_written += other.global_written;
  shared_read += other.shared_read;
  shared_written += other.shared_written;
  shared_requests += other.shared_requests;
  bank_conflicts += other.bank_conflicts;
  global_requests += other.global_requests;
  sectors += other.sectors;
  excess_sectors += other.excess_sectors;
  flops += other.flops;
  return *this;
}

int64_t count_bank_conflicts(std::span<const int64_t> offsets, int element_bytes) {
  // One pass serves a word from each bank, so lanes with wider elements go in several groups.
  const int word_bytes = std::max(element_bytes, ir::kBankBytes);
  const size_t group = ir::kSharedBanks * ir::kBankBytes / word_bytes;
  int64_t conflicts = 0;
  for (size_t first = 0; first < offsets.size(); first += group) {
    std::array<int64_t, ir::kSharedBanks> words{};
    for (const int64_t word :
         units_of(offsets.subspan(first, std::min(group, offsets.size() - first)), word_bytes)) {
      ++words[word % group];
    }
    conflicts += std::max<int64_t>(*std::max_element(words.begin(), words.end()) - 1, 0);
  }
  return conflicts;
}

Profile profile(const ir::Kernel& kernel, const interp::GivenInputs& inputs,
                interp::RunOptions options, const SharedPlacement& placement) {
  Profile result;
  Counter counter(kernel, placement, result);
  options.blocks = inputs.scenario.blocks;
  const interp::RunOptions plain = options;
  options.observer = &counter;
  options.arithmetic = interp::Arithmetic::CheckOnly;
  result.findings =
      inputs.has_tensors()
          ? interp::run(kernel, interp::load_inputs(kernel, inputs, plain).arguments, options)
                .findings
          : interp::run(kernel, inputs.scenario, options).findings;
  counter.finish_copies();
  return result;
}

}  // namespace croq::tune
