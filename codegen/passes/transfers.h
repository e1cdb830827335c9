#pragma once

#include <map>
#include <optional>
#include <set>

#include "codegen/passes/rewriter.h"
#include "ir/analysis/effects.h"
#include "ir/analysis/facts.h"

/// A *transfer* is a statement that does nothing but fill shared memory from global memory that the
/// launch never writes: a synchronous `dma`, or loops of fixed length and branches around such.
namespace croq::codegen {

/// A launch whose threads all run the same statements and meet only at barriers, so that a pass may
/// add barriers and hand work from one thread to another.
struct PlainLaunch {
  ir::Kernel& kernel;
  ir::Facts& facts;
  ir::StmtId id;
  int threads = 0;
  ir::BufferSet written;
  /// The loops and branches that all threads of a block take together.
  std::set<ir::StmtId> uniform;

  ir::Launch& launch() const { return std::get<ir::Launch>(kernel.stmts[id].op); }
  /// Whether it reads nothing that the launch writes.
  bool is_steady(ir::ExprId expr) const;
};

using PlainRewrite = std::function<ir::Region(PlainLaunch&, const ir::Region&)>;

enum class Order : uint8_t { InnermostFirst, OutermostFirst };

/// Replaces each region of such a launch that all threads of a block run together.
void rewrite_plain_launches(ir::Kernel& kernel, Order order, const PlainRewrite& rewrite);

bool is_block_barrier(const ir::Stmt& stmt);
bool is_transfer(const PlainLaunch& launch, ir::StmtId id);

/// For each `dma` that only stands in for a TMA load: the `If` by which one thread issues that.
using TmaLoads = std::map<ir::StmtId, ir::StmtId>;

/// Turns the copies to shared memory that a uniform `For` awaits in the iteration that starts them
/// into synchronous `dma`s between barriers. It changes all of the loop's or none.
TmaLoads make_copies_synchronous(const PlainLaunch& launch, ir::StmtId loop);

enum class Coverage : uint8_t {
  /// An element may be written twice.
  Overlapping,
  Partial,
  Whole,
};

/// What transfers and the assignments between them write of one buffer.
Coverage coverage_of(const PlainLaunch& launch, const ir::Region& transfers, ir::BufferId buffer);

/// The most copies that one thread issues in them.
int64_t count_copies(const ir::Kernel& kernel, const ir::Region& transfers);

/// Makes their copies asynchronous, on the slots of a future from `first_slot`, and removes their
/// barriers. Nothing waits for those slots: a wait for a later copy completes these too.
void start_copies(Emitter& emit, ir::Region& transfers, ir::FutureId future, ir::ExprId first_slot);

/// A copy of no elements, by which to wait for all of a thread's earlier ones. `like` holds a copy.
ir::StmtId mark_copies(Emitter& emit, const ir::Region& like, ir::FutureSlot slot);

ir::FutureId add_future(const PlainLaunch& launch, std::string name, int64_t slots);

/// Waits for all of a thread's copies, and then for the block.
void finish_copies(const PlainLaunch& launch, Emitter& emit, const ir::Region& like,
                   ir::Region& region);

}  // namespace croq::codegen
