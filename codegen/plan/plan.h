#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "codegen/analysis/participants.h"
#include "codegen/plan/tile.h"
#include "ir/analysis/effects.h"
#include "ir/target.h"

/// Everything that is decided about a launch before it is printed: layouts, instructions, barriers
/// and fences. Each operation has a portable form, and gets a faster one where `Features` allow.
///
/// A layout cannot change what a kernel computes. The IR names logical elements only, each buffer
/// has one layout for the whole launch, and every access that Croq prints goes through it. A buffer
/// whose address reaches C++ keeps the plain one. Hardware that computes addresses itself, as the
/// copy engine and WGMMA do, is used only where the layout is one that it can be told of.
///
/// A poor choice therefore costs speed, through the portable form or through bank conflicts. What
/// planning cannot show is that the hardware means by a swizzle or a descriptor what the manual
/// says: only `croq diff` on a GPU tests that.
namespace croq::codegen {

/// What a backend's device header offers beyond the portable primitives.
struct Features {
  /// `cp.async`.
  bool async_copies = false;
  /// `mma.sync` and `ldmatrix`.
  bool warp_mma = false;
  /// `mma.sync` on 8-bit floats.
  bool fp8_warp_mma = false;
  /// `stmatrix`.
  bool matrix_stores = false;
  bool tma = false;
  /// WGMMA and `setmaxnreg`.
  bool warpgroup_mma = false;
  bool clusters = false;
  /// The functions of `croq::kernel::fast`.
  bool approximate_math = false;
  /// Barriers besides the block's own, numbered from 1.
  int named_barriers = 0;
  /// Those barriers are words in shared memory, to which their functions take a pointer first.
  bool software_barriers = false;
  /// False where threads run one after another, so that atomics are plain updates.
  bool concurrent = true;
  /// How many neighbouring threads stand still while one of them waits.
  int lockstep_threads = 1;
};

/// What a plan cannot be made for. The message does not say where.
struct Inexpressible {
  Location location;
  std::string what;
};

/// Where a fragment's elements are. It extends `ir/fragment_layout.h`: a lane holds `run`
/// neighbouring columns of each group of `4 * run`, and a thread's slots go through the runs of two
/// rows in turn. With `run` elements to 32 bits, that is the tensor cores' order of registers.
struct FragmentLayout {
  ir::Type type = ir::Type::F32;
  int rows = 0;
  /// 0 for a one-dimensional fragment.
  int columns = 0;
  int warps = 1;
  int run = 2;
  /// Column groups, which may reach past `columns`.
  int groups = 0;
  /// Rows and columns here are the buffer's columns and rows.
  bool transposed = false;

  int rows_per_thread() const;
  int slots() const;
  Term slot(const Term& nth_row, const Term& nth_column) const;
  /// `thread` counts from the first of the owner's.
  Term row(const Term& thread, const Term& nth_row) const;
  Term column(const Term& thread, const Term& nth_column) const;

  bool operator==(const FragmentLayout&) const = default;
};

struct FragmentPlan {
  FragmentLayout layout;
  /// Only MMAs read it, so it is in their layout, with zeros past its extents.
  bool for_mma = false;
  /// The sparse MMA for which it holds metadata words, one for each slab of rows and each step.
  ir::StmtId metadata_of;
  /// A warpgroup MMA writes it while other statements run.
  bool asynchronous = false;
};

/// The 32 bytes of K that one instruction takes from a shared operand of a warpgroup MMA.
struct SharedOperand {
  /// Indexed [M or N, K].
  Tile tile;
  /// Whether M or N, and not K, is the contiguous axis.
  bool mn_major = false;
  /// The descriptor's leading and stride offsets.
  int64_t leading_bytes = 0;
  int64_t stride_bytes = 0;
};

struct MmaPlan {
  enum class Kind : uint8_t { Scalar, Warp, Warpgroup };
  Kind kind = Kind::Scalar;
  int m = 0;
  int n = 0;
  int k = 0;
  bool sparse = false;
  /// The dense K of one instruction, and the steps in the order of execution.
  int step = 1;
  std::vector<int> steps;
  /// How the instruction wants operands that are in registers.
  FragmentLayout a;
  FragmentLayout b;
  std::optional<SharedOperand> shared_a;
  std::optional<SharedOperand> shared_b;
  /// When present, the accumulator holds nothing and counts as zero unless this is true.
  ir::ExprId accumulates;
};

/// Axes run from the innermost out. Everything is known to the host.
struct TensorMap {
  ir::BufferId buffer;
  Term offset;
  std::vector<Term> extents;
  std::vector<Term> strides;
  std::vector<int64_t> box;
  int swizzle = 0;
  int promotion_bytes = 0;

  bool operator==(const TensorMap&) const = default;
};

/// How much of a tile one instruction moves.
enum class Boxes : uint8_t { Large, Rows };

struct TmaPlan {
  size_t map = 0;
  /// The extents of one instruction's share, along the copy's axes.
  std::vector<int64_t> box;
  /// When this fails, the issuing thread moves the elements itself.
  Condition usable;
  /// Where only the running kernel knows how many rows are inside, a map of single rows serves in
  /// place of that thread, as long as this holds.
  std::optional<size_t> row_map;
  Condition rows_usable;
  /// Empty unless some tiles are likely to be left to the thread: which.
  std::string slow_tiles;

  /// A store that does not wait for its source to be read.
  bool deferred = false;
};

/// Which of the issuing thread's ordinary accesses the copy engine and tensor cores must see.
enum class ProxyFence : uint8_t { None, Shared, All };

/// Byte offsets into the block's shared memory.
struct SharedMemory {
  std::map<ir::BufferId, Term> buffers;
  std::map<ir::EventId, Term> events;
  /// A barrier for each slot of a future that a TMA copy completes.
  std::map<ir::FutureId, Term> futures;
  /// A flag for each thread, if some participants meet without a hardware barrier.
  std::optional<Term> flags;
  /// The named barriers, if they are used and in software.
  std::optional<Term> gates;
  Term bytes;
};

struct LaunchPlan {
  Features features;
  std::optional<int> threads;
  ir::BufferUses uses;

  std::map<ir::BufferId, SharedLayout> layouts;
  std::map<ir::BufferId, FragmentPlan> fragments;
  SharedMemory shared;
  /// Local buffers that are too large for a stack, or of run-time size, live in global memory.
  ir::BufferSet spilled;

  std::map<ir::StmtId, MmaPlan> mmas;
  /// Fills whose zeros the next MMA supplies.
  std::set<ir::StmtId> implied_fills;
  std::vector<std::pair<TensorMap, Location>> maps;
  /// TMA copies that are not here are always done by their issuing thread.
  std::map<ir::StmtId, TmaPlan> tmas;
  /// Deferred stores are waited for before these barriers, and when a thread leaves.
  std::set<ir::StmtId> store_waits;
  bool defers_stores = false;
  /// Synchronous copies that leave their wait to the copy after them.
  std::set<ir::StmtId> chained_copies;

  std::map<ThreadRun, int> barrier_ids;
  std::map<ir::StmtId, ProxyFence> fences_before;
  std::map<ir::StmtId, ProxyFence> fences_after;
  /// Whether arrivals from other blocks of the cluster must also order global memory.
  bool strong_cluster_events = false;
  bool has_grid_barrier = false;
  /// Whether `SetRegisters` is safe to obey.
  bool sets_registers = false;
  /// The author's `maxnreg`, lowered to what the block has room for, or 0.
  int max_registers = 0;
  /// Events that may be set up more than once.
  std::set<ir::EventId> reused_events;
  /// Loops that choose registers, and so must be unrolled.
  std::set<ir::StmtId> unrolled;

  Tile tile(Algebra& algebra, ir::ViewId view) const;
  /// Whether the copy can be made of `cp.async`.
  bool copies_asynchronously(const ir::Kernel& kernel, const ir::Copy& copy) const;
  /// The participants, if they can meet at a hardware barrier.
  std::optional<FixedParticipants> hardware_participants(
      Algebra& algebra, const ir::Participants& participants) const;
};

/// The facts must have entered the launch. Throws `Inexpressible`.
LaunchPlan plan_launch(Algebra& algebra, const ir::Launch& launch, const ir::Target& target,
                       const Features& features);

}  // namespace croq::codegen
