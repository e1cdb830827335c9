#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "ir/analysis/flags.h"
#include "ir/kernel.h"
#include "verifier/contract/facts.h"
#include "verifier/logic/solver.h"
#include "verifier/obligation.h"
#include "verifier/trace/datum.h"
#include "verifier/trace/flow.h"

/// A kernel, executed once with symbols for its shape, block, thread and loop iterations: every
/// access and synchronising statement, with the exact condition under which it runs.
///
/// What cannot be known, such as a loaded value, is a call of a function of the block, the thread
/// and the iterations. Renaming those symbols therefore gives an independent second execution.
namespace croq::verifier {

struct ThreadClass;
struct LaunchTrace;

/// One loop around a point.
struct Level {
  ir::StmtId stmt;
  /// A symbol that counts from 0, or a literal if the loop was unrolled.
  Term iteration;
  /// Empty if the loop was unrolled.
  Term trips;
};

/// A place in the text, as one thread class runs it.
struct Point {
  const ThreadClass* thread_class = nullptr;
  ir::StmtId stmt;
  Location location;
  /// Ascends through the text.
  int order = 0;
  /// Outermost first, those of the host included.
  std::vector<Level> loops;
  /// The conditions around it.
  Term when;
  /// `when`, and that the block, the thread and the iterations exist.
  Term guard;
  /// Like `guard`, but true also of a thread that would be here had it not left the launch.
  Term guard_if_alive;
};

struct Participants {
  ir::Scope scope = ir::Scope::Thread;
  /// A formula over `Trace::member`.
  Term mask;
};

/// An operation on an event, a future, a named barrier or the queue of MMAs.
struct Sync {
  enum class Op : uint8_t {
    Init,
    Arrive,
    Wait,
    /// Arrives, and waits for that phase.
    Meet,
    /// A TMA load.
    Load,
    Dma,
    WaitDma,
    Mma,
    WaitMma,
  };

  Op op = Op::Arrive;
  const Point* point = nullptr;
  /// At most one of these. Named barriers count from 1.
  ir::EventId event;
  ir::FutureId future;
  int named_barrier = 0;
  /// For a named barrier.
  Term count;
  Term slot;
  /// For a `Wait` on an event, unless it is known to expect the next phase.
  Term phases;
  /// An `Arrive` or a `Load` that reaches every block of the cluster.
  bool cluster = false;
  /// For a `WaitMma`.
  int pending = 0;
};

/// A statement that all its participants must reach together.
struct Meeting {
  const Point* point = nullptr;
  Participants participants;
  bool is_barrier = false;
  /// A barrier that the author wrote, at which the threads of a role must meet one another.
  bool is_written = false;
  /// A barrier whose participants have a mask, even one that holds throughout.
  bool is_masked = false;
  /// The mask of the innermost role around it.
  Term role;
  /// What must be equal in all participants.
  std::vector<Term> operands;
};

/// Where the elements of an access lie.
struct Place {
  ir::Frame frame = ir::Frame::Direct;
  Term offset;
  std::vector<Term> sizes;
  std::vector<Term> coordinates;
  /// The element's number in the buffer.
  Term flat;
};

/// A thread's access to one element, or to each element of a tile. Every participant is taken to
/// touch the whole tile.
struct Access {
  enum class Mode : uint8_t { Read, Write, Atomic, Accumulate };

  const Point* point = nullptr;
  ir::BufferId buffer;
  Mode mode = Mode::Read;
  Place place;
  /// The symbols that range over a tile.
  std::vector<Term> elements;
  /// The point's guard, and that this element is one that it touches.
  Term guard;
  /// For a read: which of those elements go anywhere.
  Term used;
  Participants participants;
  /// The asynchronous operation that it belongs to, if any.
  const Sync* issue = nullptr;
  /// A TMA store's write, which lasts until the launch ends.
  bool outlives_block = false;
  /// The values of its `ir::ValueInputs`.
  std::optional<std::vector<Term>> inputs;
  /// What a `Store` or a `Fill` writes, if that is known and may matter to a flag.
  Term value;
  /// The `Load` that makes it, if one does.
  ir::ExprId load;
  /// If values are followed: what it writes; for an MMA or an atomic, what it combines with that.
  const Datum* datum = nullptr;
};

/// An atomic on one of `ir::FlagUse::flags`.
struct FlagOperation {
  bool is_wait() const { return !ends.empty(); }

  const Access* access = nullptr;
  /// `Load` for any that changes nothing.
  ir::AtomicOp op = ir::AtomicOp::Load;
  /// Each may be empty.
  Term operand;
  Term expected;
  Term result;
  /// The function that `result` calls, if `slots.h` may describe it.
  Function* slots = nullptr;
  /// If it stands for the last turn of a spin loop: the condition on `result` that ends the loop.
  Term ends;
  Location loop;
};

struct Fence {
  const Point* point = nullptr;
  ir::Scope scope = ir::Scope::Block;
};

/// A load from shared memory that was taken to give what one thread stored. That is to be shown.
struct ForwardedLoad {
  struct Source {
    const Access* store = nullptr;
    /// Its thread and iterations, in the load's symbols.
    Substitution names;
    /// That it is the last of the sources to happen.
    Term is_last;
  };

  const Access* load = nullptr;
  std::vector<Source> sources;
};

/// Threads of a block that take the same side of every condition on the thread id around a
/// synchronising statement; or the host's one thread.
struct ThreadClass {
  Access& add_access(Access access);
  /// In order. There are several if the statement has several operands or was unrolled.
  std::span<const Access* const> accesses_of(ir::StmtId stmt) const;

  /// Null for the host.
  const LaunchTrace* launch = nullptr;
  /// Its place among the thread classes of its launch.
  size_t index = 0;
  /// Ascending. With a block size that is not a literal, some may not exist.
  std::vector<int> threads;
  Term thread;
  /// That `thread` is one of them, and exists.
  Term domain;

  std::deque<Point> points;
  std::deque<Access> accesses;
  std::map<ir::StmtId, std::vector<const Access*>> accesses_by_statement;
  std::deque<Sync> syncs;
  std::deque<Meeting> meetings;
  std::deque<FlagOperation> flag_operations;
  std::vector<Fence> fences;
  std::vector<ForwardedLoad> forwarded_loads;
  std::vector<Obligation> obligations;
  std::vector<Gap> gaps;
  /// For each side of each condition that the inputs decide: that it is taken.
  std::vector<Term> branches;
  /// The values of its block and thread indices.
  std::map<ir::VariableId, Term> indices;
  /// If values are followed: what some of its unknown integers really are.
  TermMap<const Datum*> meanings;
};

struct LaunchTrace {
  /// Whether the buffer counts from a known value, and its values are indices and no signals.
  bool hands_out_slots(ir::BufferId counter) const {
    return flag_use.tickets.contains(counter) && !flag_use.signals.contains(counter) &&
           initial_values.contains(counter) && point->loops.empty();
  }

  const ir::Launch* op = nullptr;
  /// On the host.
  const Point* point = nullptr;
  /// The symbols that pick a block: `rank`, if there is one, and then one for each axis.
  std::vector<Term> blocks;
  /// Its place in its cluster. Empty without clusters.
  Term rank;
  /// Its index along each axis of the grid, and their extents.
  std::vector<Term> indices;
  std::vector<Term> extents;
  Term threads;
  /// That the launch happens and has this block.
  Term domain;
  std::map<ir::EventId, Term> counts;
  ir::FlagUse flag_use;
  /// For the flags of which it is known: an element's value as the launch begins, over
  /// `Terms::parameter`.
  std::map<ir::BufferId, Term> initial_values;
  /// If set, each block takes one ticket there and never asks for its index. The blocks are then
  /// alike, so the trace calls each by its ticket. Those with lower tickets have started.
  ir::StmtId ticket;
  std::vector<std::unique_ptr<ThreadClass>> thread_classes;
};

/// What a function stands for, if its values come from an input tensor.
struct InputSource {
  const ir::Parameter* parameter = nullptr;
  /// The arguments are the element's indices. Otherwise the value was read from a copy.
  bool indexed = true;
};

struct Trace {
  ThreadClass host;
  std::deque<LaunchTrace> launches;
  /// A read, at the end, of each parameter that is written for the caller and never read. The
  /// kernel need not write all of one, so no property rests on these.
  std::vector<Access> outputs;
  /// Stands for a thread id in masks.
  Term member;
  std::map<const Function*, InputSource> inputs;
  /// Whether some value was bounded on the grounds that its buffer holds only copies of an input,
  /// or only one constant.
  bool trusts_copies = false;
  /// Whether some integer was read that may have overflowed for all that is known.
  bool suspects_overflow = false;
  /// The inputs that are taken to hold valid sparse metadata.
  std::set<const ir::Parameter*> metadata;
  ContractFacts contract;
  /// The author's preconditions, and the sizes of the tensors that always exist.
  std::vector<std::pair<Term, Location>> preconditions;
  std::vector<Term> tensor_sizes;

  // Only if values are followed.
  Data data;
  std::map<ir::BufferId, std::vector<Term>> shapes;
  /// For each integer tensor, by the parameter's place: its elements at entry.
  std::map<int, const Function*> contents;
  /// The caller's reads of each tensor, by `ir::TensorRef::parameter`. Exactly one of them happens.
  std::map<int, std::vector<const Access*>> exits;
  std::deque<Access> last_reads;
  const Datum* scalar_result = nullptr;

  /// The host, and then every thread class of every launch.
  std::vector<const ThreadClass*> thread_classes() const;
};

/// What a trace is made for.
struct Setting {
  /// Each dimension and each integer parameter.
  std::map<ir::VariableId, Term> values;
  /// For some input tensors: every element is at least the first and below the second.
  std::map<ir::BufferId, std::pair<int, Term>> data_ranges;
  ContractFacts contract;
  /// Leaves out the bodies of launches.
  bool host_only = false;
  bool follows_values = false;
  /// `Trace::contents` of another kernel that gets the same inputs.
  std::map<int, const Function*> contents;
};

/// Throws `TooComplex`; unless `host_only`, also when the oracle is cancelled.
std::unique_ptr<Trace> make_trace(const ir::Kernel& kernel, const Flow& flow, Terms& terms,
                                  const Oracle& oracle, const Setting& setting);

/// The coordinates of element number `flat` in a dense row-major array.
std::vector<Term> coordinates_of(Term flat, const std::vector<Term>& sizes);

/// The threads of its class for which the point's conditions on the thread alone hold.
std::vector<int> threads_at(const Point& point);

/// Whether each of its threads has its whole warp in the class, and so the same terms.
bool has_whole_warps(const ThreadClass& thread_class);

/// The element as the caller passed it. Null if the buffer is no parameter.
const Datum* at_entry(const ir::Kernel& kernel, const Trace& trace, Data& data, const Access& read);

/// Every value of an integer type or `Bool`.
Range range_of(ir::Type type);

}  // namespace croq::verifier
