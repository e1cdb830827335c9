#pragma once

#include <map>
#include <optional>
#include <random>
#include <vector>

#include "interp/block.h"
#include "interp/context.h"

namespace croq::interp {

/// A view's expressions, evaluated.
struct ViewValues {
  struct Axis {
    Lanes origin, extent, low, high, stride;
  };
  struct Enclosure {
    struct Side {
      Lanes size, low, high;
    };
    /// Whether, for this lane, it holds the elements of the buffer from `first` to below `end`.
    bool holds(int lane, int64_t first, int64_t end) const;

    Lanes offset;
    std::vector<Side> sides;
  };
  Lanes offset;
  std::vector<Axis> axes;
  std::vector<Enclosure> enclosures;
  /// Where the lanes of a fixed view point.
  std::vector<Scalar> kept;
};

/// Blocks that are resident together: one, a cluster, or a cooperative grid. The host is a gang
/// too, of one thread. A gang is reused for one set of blocks after another.
struct Gang {
  Gang(Context& run, uint32_t launch_number);

  /// Starts `count` blocks from number `first`, at `entry`, with the host's variables.
  void start(int64_t first, int count, uint32_t entry, const Block* host);

  /// The strand that is due, after merging those that have met; null if none can run.
  Strand* next_strand();
  /// Executes one instruction of a ready strand.
  void execute(Block& block, Strand& strand);
  /// Runs the strand that is due. False once all have finished; halts on a deadlock.
  bool step();

  /// Those of its blocks, and the global ones.
  std::vector<Allocation*> allocations() const;
  /// Frees the race history that no element needs any more.
  void compact_histories();

  Allocation& allocation(const Block& block, ir::BufferId buffer) const {
    const auto& own = block.buffers[buffer.index()];
    return own ? *own : *context.globals[buffer.index()];
  }
  /// The team of `member`, among all threads of its block.
  ThreadSet team_of(const Block& block, const ir::Team& team, int member);
  /// The threads of the innermost role around a statement, as `member` sees it.
  ThreadSet role_of(const Block& block, ir::StmtId stmt, int member);
  ir::StmtId stmt_of(const Strand& strand) const {
    return context.analysis.program.code[strand.pc].stmt;
  }
  Moment moment(const Block& block, const ThreadSet& who, ir::StmtId stmt) const;

  Context& context;
  uint32_t launch;
  /// Null for the host.
  const ir::Launch* op;
  int threads;
  std::vector<Block> blocks;
  /// The block of the strand that `next_strand` gave.
  size_t current = 0;
  Clocks clocks;
  Uncopied<Scratch> scratch;
  /// By view, for those that are fixed and have been used.
  Uncopied<std::vector<std::optional<ViewValues>>> views;

 private:
  struct Mask {
    std::vector<ir::VariableId> variables;
    std::vector<int64_t> values;
    std::optional<ThreadSet> threads;
  };

  void prepare(Block& block, const Block* host);
  void make_buffers(Block& block);
  Strand* pick(Block& block);
  void change_favourite(const Block& block);
  void count_step(Block& block, const Strand& strand);
  const ThreadSet& mask_of(const Block& block, ir::ExprId mask, int member);

  std::map<ir::ExprId, Mask> masks_;
  std::minstd_rand random_;
  /// Strands with these threads run first. It varies the schedule, and keeps it fair.
  ThreadSet favoured_;
  int64_t turn_steps_ = 0;
};

}  // namespace croq::interp
