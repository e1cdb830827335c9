#pragma once

#include <optional>
#include <vector>

#include "frontend/lower/facts.h"
#include "frontend/lower/knowledge.h"
#include "frontend/lower/value.h"
#include "frontend/syntax/ast.h"

/// What lowering remembers about the things that a kernel declares.
namespace croq::frontend {

struct Iterator {
  Scalar current;
  bool in_loop = false;
};

/// What the futures that are swapped, rotated or selected together have in common.
struct HandleGroup {
  std::string name;
  Location location;
  int size = 1;
  ir::Engine engine = ir::Engine::Dma;
  /// Made at first use, and again in each launch.
  ir::FutureId future;
  Node launch = nullptr;
  /// Each unit of this scope has slots of its own.
  ir::Scope scope = ir::Scope::Block;
  /// The array that `=> shared` or `=> local` made, with a tile for each slot.
  std::optional<Tile> buffer;
  /// The declared destinations of a group of several.
  std::vector<ir::View> destinations;
  bool data_used = false;
  bool has_async = false;
  /// Whether a wait has anything to wait for; a TMA store and a copy on the host are done at once.
  bool may_be_in_flight = true;
  /// The unit whose threads meet after a wait, and who asks for that.
  ir::Scope meeting = ir::Scope::Block;
  ir::Origin meeting_origin = ir::Origin::Added;
};

/// The latest transfer of a future, kept for a `trigger ... after`.
struct Issue {
  Node transfer = nullptr;
  bool is_tma_load = false;
  /// The `If` that picks the issuing thread.
  ir::StmtId guard;
  size_t variables_before = 0;
};

/// The name of a future.
struct Handle {
  ast::Name name;
  Node node = nullptr;
  Id<HandleGroup> group;
  ExprId slot;
  /// Which of the group's declared destinations it holds.
  ExprId destination;
  /// Its declared destination, the scope that names it, and whether it needs that scope.
  std::optional<Tile> data;
  size_t data_scope = 0;
  bool data_escapes = false;
  bool placeholder = false;
  Issue issue;
  bool async = false;
  bool awaited = false;
  bool waited_explicitly = false;
  bool bound = false;
  /// For the future of an MMA, how many warpgroup MMAs the kernel has up to and with it.
  std::optional<size_t> mma_number;
  bool single_step = false;
};

struct EventArray {
  ast::Name name;
  /// Absent for a `global` or `local` event, which is a plain flag.
  ir::EventId event;
  ExprIds extents;
  bool ready = false;
  ExprId stated_count;
  /// Each thread's number of waits on the whole event, and on each slot.
  ExprId waits;
  ir::ViewId slot_waits;

  /// The threads that trigger it and wait for it in roles.
  ThreadSet triggerers;
  ThreadSet waiters;
  bool used_outside_roles = false;
  /// Whether a use outside any role stands under a condition on the thread.
  bool used_by_some = false;
  bool completes_loads = false;
  /// The threads that execute a `trigger.cluster`.
  ThreadSet cluster_triggerers;
  std::optional<Location> first_trigger;
  bool waited = false;
};

enum class FragmentKind : uint8_t { Accumulator, Loaded, Declared };

struct Fragment {
  ast::Name name;
  Node node = nullptr;
  FragmentKind kind = FragmentKind::Declared;
  std::optional<ir::Type> type;
  ExprIds array_extents;
  /// Absent until an accumulator's shape is known, and when a load only names its source.
  ir::BufferId buffer;
  /// What an `mma.load` reads.
  std::optional<Tile> source;
  bool wants_registers = false;
  /// While present, MMAs go here instead, for an `mma.scale` to add.
  ir::BufferId unscaled;
  /// Whether an `apply` over rows and columns has used this one-dimensional fragment.
  bool follows_rows = false;
};

struct RegisterRequest {
  ThreadSet threads;
  int count = 0;
  Location location;
};

/// The launch that is being lowered.
struct OpenLaunch {
  const ast::Parallel* node = nullptr;
  Location location;
  ir::Launch launch;
  /// From the round before.
  LaunchFacts known;
  std::optional<ir::Scope> mma_owner;
  /// What the host runs first: allocations, and checks of the shape.
  ir::Region prologue;
  /// The levels that fix the block's size.
  std::vector<Location> sized_at;
  std::optional<Location> promised_at;
  std::vector<Id<EventArray>> events;
  std::vector<RegisterRequest> register_requests;
  /// Whether blocks of a cluster write to one another's shared memory.
  bool reaches_peers = false;
  bool has_async_roles = false;
};

}  // namespace croq::frontend
