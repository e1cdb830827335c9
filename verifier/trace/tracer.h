#pragma once

#include <functional>
#include <tuple>

#include "verifier/trace/trace.h"

namespace croq::verifier {

constexpr size_t kMaxPoints = 20'000;

/// Tells apart the unknown values that one statement or expression gives rise to.
enum class Unknown : uint8_t { Result, AfterOverflow, Unset, CopiedInput, Defined, LastIteration };

/// What becomes of a result that its type cannot hold.
enum class Overflow : uint8_t { Wraps, IsFault };

/// An integer as mathematics has it; a boolean is 0 or 1.
struct Value {
  /// Empty for a float, and for what reaches no index or condition.
  Term term;
  /// Where it comes from an `S32` overflow. `term` means nothing there.
  Term overflowed;
};

struct Binding {
  Value value;
  Term unset;
  /// Null if `value` says all that is known.
  const Datum* datum = nullptr;
};

using Bindings = std::vector<Binding>;

/// The variables as they stood at a `Break` or a `Continue`.
struct Jump {
  Term when;
  Bindings bindings;
};

struct ThreadState {
  Bindings bindings;
  /// No `Break` or `Continue` was taken in this iteration of any loop around here.
  Term running;
  Term alive;
};

/// A view with its expressions evaluated.
struct Tile {
  struct Axis {
    Term origin;
    Term extent;
    Term low;
    Term high;
    Term size;
    Term stride;
    bool squeezed = false;
  };

  struct Enclosure {
    Term offset;
    std::vector<Term> sizes;
    std::vector<Term> lows;
    std::vector<Term> highs;
  };

  const ir::View* view = nullptr;
  Term offset;
  std::vector<Axis> axes;
  std::vector<Enclosure> enclosures;

  /// The extents that are not squeezed.
  std::vector<Term> shape() const;
  /// The element at `indices`, which has one entry for each axis that is not squeezed.
  Place place(const std::vector<Term>& indices) const;
  Term inside(const Place& element) const;
};

/// A loop of any kind, for `LoopTracer`.
struct LoopForm {
  /// Empty for a `While`.
  Term trips;
  /// Runs one iteration, given its number.
  std::function<void(Term)> body;
  /// What the index stays below, as a hint for invariants. May be empty.
  Term end;
};

/// Thrown to start a thread class again as two.
struct ClassSplit {
  std::vector<int> part;
};

/// Makes a trace. Its methods are spread over the files of this folder.
class Tracer {
 public:
  Tracer(const ir::Kernel& kernel, const Flow& flow, Terms& terms, const Oracle& oracle,
         const Setting& setting, Trace& trace);

  void run();

 private:
  friend class LoopTracer;

  // context.cpp
  Term when() const;
  Term guard() const;
  Term guard_if_alive() const;
  void throw_if_cancelled() const;
  const Point& add_point(Location location);
  void require(Claim claim, Location location, Term goal, std::string what,
               const Code* code = nullptr);
  void note_branches(Term condition);
  void add_gap(Property property, std::string what);
  /// The block, the thread and the iterations, as the arguments of a function.
  std::vector<Term> context() const;
  /// A value of which only the range is known. It is the same for the same `kind` and `source`
  /// in this execution of the statement.
  Term unknown(Range range, Unknown kind, uint32_t source = 0);
  /// Whether the formula can hold here.
  bool possible(Term formula) const;
  /// Folds what depends only on the thread and is the same throughout the thread class.
  Term settle(Term term, bool may_split);
  void merge(Term condition, const Bindings& if_true, Bindings& if_false) const;
  void under(Term condition, const std::function<void()>& action);
  Binding garbage(ir::VariableId variable, Term unset);

  // expressions.cpp
  Value evaluate(ir::ExprId id);
  Value compute(ir::ExprId id);
  /// Records what evaluating it does, for a value that is not needed.
  void discard(ir::ExprId id);
  Term condition(ir::ExprId id);
  /// A value that must not have overflowed.
  Term index(ir::ExprId id);
  std::vector<Term> indices(const std::vector<ir::ExprId>& ids);
  Value read(const ir::Expr& expr);
  Value lazy(ir::ExprId id);
  Value binary(ir::ExprId id);
  void check_divisor(const ir::Expr& expr, const Value& divisor);
  Value fit(Value exact, ir::Type type, Overflow overflow);
  Participants participants_of(const ir::Participants& participants);

  // views.cpp
  Tile tile_of(ir::ViewId id);
  std::vector<Term> shape_of(ir::BufferId buffer);
  void check_in_buffer(const Tile& tile, const Place& place, Location location);
  void check_enclosed(const Tile& tile, const Tile::Enclosure& enclosure, const Place& place,
                      Location location);

  // accesses.cpp
  Value load(ir::ExprId id);
  Term contents(ir::ExprId id, const Tile& tile, const Place& place);
  const Function& contents_of(const ir::Parameter& input);
  Function& new_contents(const ir::Parameter& input, size_t arity, bool indexed);
  Place touch_element(const Tile& tile, const std::vector<Term>& at, Access access,
                      Location location);
  Access& touch_tile(const Point& point, const Tile& tile, ir::Edge edge, Access access);
  void check_overlap(const Access* read, const Access& write, const std::vector<Term>& lands);
  void check_metadata(const ir::Mma& op);
  void meet(const Point& point, const Participants& participants,
            const std::vector<const Tile*>& tiles);
  std::optional<std::vector<Term>> inputs_of(const ir::ValueInputs& inputs);
  /// Returns the value if a flag may need it.
  Term store_value(ir::BufferId buffer, ir::ExprId value);
  void trace(const ir::Store& op);
  void trace(const ir::Fill& op);
  void trace(const ir::Copy& op);
  void trace(const ir::MoveFragment& op);
  void trace(const ir::Mma& op);
  void trace(const ir::CombineRows& op);
  void trace(const ir::Allocate& op);
  void trace(const ir::Return& op);
  Access read_by_caller(ir::BufferId buffer, Location location);
  void list_outputs();

  // statements.cpp
  void trace(const ir::Region& region);
  void branch(ir::ExprId test, const ir::Region& then_body, const ir::Region& else_body);
  void jump(std::vector<Jump>& jumps);
  void trace(const ir::Assign& op);
  void trace(const ir::If& op);
  void trace(const ir::Role& op);
  void trace(const ir::For& op);
  void trace(const ir::While& op);
  void trace(const ir::Break& op);
  void trace(const ir::Continue& op);
  void trace(const ir::Exit& op);
  void trace(const ir::Apply& op);
  void trace(const ir::Assert& op);
  void trace(const ir::Print& op);
  void trace(const ir::Call& op);
  void trace(const ir::Unsupported& op);

  // launches.cpp
  void trace(const ir::Launch& op);
  void make_grid(LaunchTrace& launch);
  bool is_clustered() const;
  void trace_thread_class(LaunchTrace& launch, std::vector<int> threads);
  void note_overlap(std::string what);
  void check_host_access();
  Sync sync_on(Sync::Op op, const ir::EventSlot& target);
  Sync sync_on(Sync::Op op, const ir::FutureSlot& target);
  const Sync* add_sync(Sync sync, const Point* point = nullptr);
  void trace(const ir::Barrier& op);
  void trace(const ir::NamedBarrier& op);
  void trace(const ir::InitEvent& op);
  void trace(const ir::Arrive& op);
  void trace(const ir::WaitEvent& op);
  void trace(const ir::WaitFuture& op);
  void trace(const ir::WaitMma& op);
  void trace(const ir::DeviceSync& op);
  void trace(const ir::SetRegisters&) {}

  // atomics.cpp
  void trace(const ir::Atomic& op);
  void trace(const ir::Fence& op);
  void prepare_flags(LaunchTrace& launch);
  Term only_value(const LaunchTrace& launch, ir::BufferId flag);
  Term initial_value(const LaunchTrace& launch, ir::BufferId flag);
  Term ticket_number(const Access& access, const FlagOperation& operation);
  void check_ticket(const LaunchTrace& launch);
  /// Where launches overlap, any of them may count on another's flags.
  void distrust_flags();

  // mailboxes.cpp
  bool is_mailbox(ir::BufferId buffer) const;
  Term forward(ir::BufferId buffer, const Place& place);

  // collectives.cpp
  void trace(const ir::Shuffle& op);
  /// After statement `nth` of the region: if that reads the result of a block's reduction, makes it
  /// one value for all threads.
  void share_if_read_together(const ir::Region& region, size_t nth);
  /// What `unknown` gives in another thread of the block.
  Term unknown_of_thread(Term thread, Range range, Unknown kind);

  // spins.cpp
  /// False, with nothing done, unless the loop only waits for a flag.
  bool trace_as_wait(const ir::While& op);
  bool repeats_last_read(const ir::While& op, ir::StmtId poll, const Bindings& next, Term enters,
                         Term goes_on);

  // data.cpp
  bool follows_values() const { return setting_.follows_values && !at_.probing; }
  const Datum* unfollowed(ir::Type type, std::string what) const;
  const Datum* datum_of(ir::VariableId variable, const Binding& bound) const;
  /// Its loads must have been traced. Null unless values are followed.
  const Datum* datum_of(ir::ExprId id);
  const Datum* computed_by(const ir::Expr& expr, std::vector<const Datum*> operands);
  const Datum* loaded_by(ir::ExprId load);
  const Datum* found_by(const Access& read);
  const Datum* found_by(const Access& read, const std::vector<Term>& at);
  void explain(Term call, ir::ExprId id);
  const Datum* either(ir::VariableId variable, Term condition, const Binding& if_true,
                      const Binding& if_false) const;
  const Datum* shuffled(const ir::Shuffle& op, Term source);
  const Datum* copied(const ir::Copy& op, const Tile& source, const Access& read,
                      const Access& write, const std::vector<Term>& padding);
  const Datum* moved(const ir::MoveFragment& op, const Access& read, const Access& write);
  const Datum* multiplied(const ir::Mma& op, const std::vector<const Access*>& reads,
                          const Access& sum);
  const Datum* combined(const ir::CombineRows& op, const Access& read, const Access& write);
  void describe_parameters();
  void list_exits();

  // loops.cpp
  void trace_loop(const LoopForm& form);

  Location here() const { return kernel_[stmt_].location; }
  Value exact(Term term) const { return {term, terms_.truth(false)}; }
  Binding& binding(ir::VariableId variable) { return state_.bindings[variable.index()]; }
  void assign(ir::VariableId variable, Value value, const Datum* datum = nullptr) {
    binding(variable) = {value, terms_.truth(false), datum};
  }

  const ir::Kernel& kernel_;
  const Flow& flow_;
  Terms& terms_;
  const Oracle& oracle_;
  const Setting& setting_;
  Trace& trace_;

  /// Everything that a launch changes and its end restores.
  struct Position {
    ThreadClass* thread_class = nullptr;
    /// The value of `ThreadId`.
    Term thread;
    /// That the launch, the block, the thread and the iterations exist.
    Term domain;
    Term path;
    /// Inside an `Apply`: that this thread holds the element, and that it holds its column.
    Term owned;
    Term owns_column;
    Term role;
    std::vector<Level> loops;
    /// A trial run of a loop body records nothing, and takes its counters not to wrap.
    bool probing = false;
    /// In a precondition, whose `S32` arithmetic generated code does on unbounded integers.
    bool unbounded = false;
    /// The product of the trip counts of the unrolled loops around here.
    int copies = 1;
  };

  Position at_;
  ThreadState state_;
  ir::StmtId stmt_;
  std::vector<Jump> breaks_;
  std::vector<Jump> continues_;
  int order_ = 0;
  size_t classes_left_ = 0;
  /// The launch has events, futures or named barriers, whose proofs need uniform thread classes.
  bool has_signals_ = false;
  const std::map<const ir::Launch*, ir::FlagUse> flag_uses_;
  /// The launch being traced, and the statement in it that may number its blocks.
  LaunchTrace* launch_ = nullptr;
  ir::StmtId possible_ticket_;
  std::vector<const ir::Launch*> running_launches_;
  bool may_overlap_ = false;

  /// The values of the current statement's expressions, by expression and path.
  std::map<std::pair<uint32_t, uint32_t>, Value> values_;
  std::map<std::tuple<uint32_t, uint32_t, Unknown>, const Function*> unknowns_;
  std::map<ir::BufferId, const Function*> contents_;
};

Term product(Terms& terms, const std::vector<Term>& factors);

/// Floor arithmetic for the IR's operations, with no regard to width. Empty if there is none.
Term arithmetic(ir::Op op, Term a, Term b, int width);
Term comparison(ir::Op op, Term a, Term b);
Term truncating_div(Term a, Term b);
Term truncating_rem(Term a, Term b);
Term bitwise(ir::Op op, Term a, Term b);
Term shift(ir::Op op, Term value, Term count, int width);

}  // namespace croq::verifier
