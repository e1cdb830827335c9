// Copies and fills. The destination is cut into runs along its last axis, which the participant
// set's threads take in turn. The widest run is used whenever strides, bounds and addresses allow
// it; where only the running kernel can tell, single elements follow as the alternative.

#include "codegen/print/copies.h"

#include <algorithm>
#include <numeric>

#include "codegen/print/wide.h"
#include "support/text.h"

namespace croq::codegen {
namespace {

/// Runs of one thread up to which a loop is unrolled: for speed, and to keep a local buffer in
/// registers.
constexpr int64_t kMaxUnrolledRuns = 16;
constexpr int64_t kMaxUnrolledLocalRuns = 128;
constexpr int kLeastAsyncBytes = 4;

class Transfer {
 public:
  Transfer(Function& function, ir::ViewId destination, ir::Edge edge, const Members& members)
      : function_(function),
        algebra_(function.algebra),
        to_(bind_tile(function, function.tile(destination))),
        to_edge_(edge),
        members_(members) {}

  void fill_with(const std::string& value) {
    fill_ = function_.out.claim("fill");
    function_.out.line("const {} {} = {};", type_name(to_.type), fill_, value);
  }

  void read_from(const ir::Copy& copy, Moves moves, const std::string& destination) {
    from_ = bind_tile(function_, function_.tile(copy.source));
    from_edge_ = copy.source_edge;
    permutation_ = copy.permutation;
    if (permutation_.empty()) {
      permutation_.resize(to_.rank());
      std::iota(permutation_.begin(), permutation_.end(), 0);
    }
    padding_ = copy.padding.empty() ? to_.zero() : function_.terms(copy.padding);
    if (copy.fill) fill_with(function_.value(copy.fill));
    asynchronous_ = moves == Moves::MayBeInFlight;
    destination_ = destination;
  }

  void print() {
    if (to_.element_count() == 0) return;
    int64_t run = kChunkBytes / to_.element_bytes();
    while (allows(run).refuted) run /= 2;
    if (run == 1) return print_runs(1, Path::Usual);
    std::vector<std::string> tests = {
        alignment_test(function_, to_.buffer, run * to_.element_bytes())};
    if (from_) tests.push_back(alignment_test(function_, from_->buffer, run * to_.element_bytes()));
    std::erase(tests, "");
    function_.when(
        allows(run), joined(tests, " && "), [&] { print_runs(run, Path::Usual); },
        [&] { print_runs(1, Path::Rare); });
  }

 private:
  Condition allows(int64_t run) {
    Condition condition = to_.splits_into_runs(algebra_, run, to_edge_);
    if (!from_ || run == 1 || condition.refuted) return condition;
    condition.refuted |= permutation_.back() != to_.rank() - 1;
    return condition & from_->splits_into_runs(algebra_, run, from_edge_) &
           algebra_.multiple_of(padding_.back(), run);
  }

  bool is_local(const Tile& tile) const {
    return function_.kernel[tile.buffer].storage == ir::Storage::Local;
  }

  void print_runs(int64_t run, Path path) {
    const bool rare = path == Path::Rare;
    Index counts;
    Term total = 1;
    for (int nth = 0; nth < to_.rank(); ++nth) {
      counts.push_back(max(to_.axis(nth).extent, 0) / (nth == to_.rank() - 1 ? run : 1));
      total = total * counts.back();
    }
    const auto size = members_.size.constant();
    const int64_t steps =
        size && total.constant() ? (*total.constant() + *size - 1) / *size : INT64_MAX;
    const bool local = is_local(to_) || (from_ && is_local(*from_));
    const bool is_large =
        function_.kernel[to_.buffer].storage == ir::Storage::Global &&
        (function_.kernel[to_.buffer].large || (from_ && function_.kernel[from_->buffer].large));
    is_wide_ = is_large && !(total * run).range().fits_int();
    if (is_wide_) {
      return loop_wide(function_, "run", members_.rank, let_wide(function_, "runs", total),
                       members_.size,
                       [&](const Term& nth) { print_run(index_of(nth, counts, run), run); });
    }
    if (steps > (local ? kMaxUnrolledLocalRuns : rare ? 0 : kMaxUnrolledRuns)) {
      function_.loop("run", members_.rank, function_.let("runs", total), members_.size,
                     rare ? Unroll::Never : Unroll::Some,
                     [&](const Term& nth) { print_run(index_of(nth, counts, run), run); });
      return;
    }
    function_.loop("step", steps, Unroll::Whole, [&](const Term& step) {
      const Term nth = step * members_.size + members_.rank;
      function_.when(algebra_.less(nth, total),
                     [&] { print_run(index_of(nth, counts, run), run); });
    });
  }

  Index index_of(Term nth, const Index& counts, int64_t run) {
    Index index(counts.size());
    for (size_t axis = counts.size(); axis-- > 0;) {
      const Term place = counts[axis] == 1 ? 0 : axis == 0 ? nth : nth % counts[axis];
      index[axis] = place * (axis + 1 == counts.size() ? run : 1);
      if (axis > 0 && counts[axis] != 1) nth = nth / counts[axis];
    }
    // With constant counts, the terms of the step and of the rank stay apart and fold best unnamed.
    if (std::ranges::all_of(counts, [](const Term& count) { return count.constant().has_value(); }))
      return index;
    for (size_t axis = 0; axis < counts.size(); ++axis) {
      const std::string name = fmt::format("i{}", axis);
      index[axis] = is_wide_ && !to_.axis(static_cast<int>(axis)).extent.range().fits_int()
                        ? let_wide(function_, name, index[axis])
                        : function_.let(name, index[axis], {0, INT32_MAX - 1});
    }
    return index;
  }

  std::string place(const Index& at) {
    if (destination_.empty()) return function_.address(to_, at);
    return fmt::format("&{}[{}]", destination_, function_.index(to_.physical(at)));
  }

  void print_constant(const Index& at, int64_t run, const std::string& value) {
    function_.out.line("cq::fill<{}>({}, {});", run, place(at), value);
  }

  void print_run(const Index& at, int64_t run) {
    function_.when(to_edge_ == ir::Edge::Clip ? to_.inside(algebra_, at) : Condition{}, [&] {
      if (!from_) return print_constant(at, run, fill_);
      Index source(at.size());
      Condition within;
      for (int nth = 0; nth < to_.rank(); ++nth) {
        const Term& extent = from_->axis(permutation_[nth]).extent;
        const Term& coordinate = source[permutation_[nth]] = at[nth] - padding_[nth];
        if (padding_[nth] != 0) within &= algebra_.less_equal(0, coordinate);
        if (!algebra_.less_equal(to_.axis(nth).extent - padding_[nth], extent).always()) {
          within &= algebra_.less(coordinate, extent);
        }
      }
      const Condition inside =
          from_edge_ == ir::Edge::Clip ? from_->inside(algebra_, source) : Condition{};
      if (fill_.empty()) return print_move(at, source, run, within & inside);
      function_.when(
          within, [&] { print_move(at, source, run, inside); },
          [&] { print_constant(at, run, fill_); });
    });
  }

  /// Writes zeros unless `inside`.
  void print_move(const Index& at, const Index& source, int64_t run, const Condition& inside) {
    const bool asynchronous = asynchronous_ && run * to_.element_bytes() >= kLeastAsyncBytes;
    const std::string from = asynchronous && !inside.always()
                                 ? function_.any_address(*from_, source)
                                 : function_.address(*from_, source);
    if (asynchronous) {
      function_.out.line("cq::move_async<{}>({}, {}{});", run, place(at), from,
                         inside.always() ? "" : ", " + function_.value(inside));
      return;
    }
    function_.when(
        inside, [&] { function_.out.line("cq::move<{}>({}, {});", run, place(at), from); },
        [&] { print_constant(at, run, type_name(to_.type) + "{}"); });
  }

  Function& function_;
  Algebra& algebra_;
  Tile to_;
  ir::Edge to_edge_;
  Members members_;
  std::optional<Tile> from_;
  ir::Edge from_edge_ = ir::Edge::Fault;
  std::vector<int> permutation_;
  Index padding_;
  std::string fill_;
  std::string destination_;
  bool asynchronous_ = false;
  /// Whether the elements may be too many to number in 32 bits.
  bool is_wide_ = false;
};

/// Issues one instruction for each box, from axis `nth` inwards.
void print_boxes(Function& function, const Tile& shared, const std::vector<int64_t>& box, Index& at,
                 int nth, const std::function<void(const Index&)>& issue) {
  if (nth == shared.rank()) return issue(at);
  const int64_t count = *shared.axis(nth).extent.constant() / box[nth];
  function.loop("box", count, count <= kMaxUnrolledRuns ? Unroll::Whole : Unroll::Never,
                [&](const Term& step) {
                  at[nth] = step * box[nth];
                  print_boxes(function, shared, box, at, nth + 1, issue);
                });
}

void print_tensor_copy(Function& function, const ir::Copy& copy, const TmaPlan& plan, Boxes boxes,
                       const std::vector<std::string>& maps, const std::string& event,
                       int cluster_size) {
  const std::string& map = maps[boxes == Boxes::Rows ? *plan.row_map : plan.map];
  std::vector<int64_t> box = plan.box;
  if (boxes == Boxes::Rows) std::fill(box.begin(), box.end() - 1, 1);
  const bool loads = function.kernel.buffer_of(copy.source).storage == ir::Storage::Global;
  const Tile global = function.tile(loads ? copy.source : copy.destination);
  const Tile shared = function.tile(loads ? copy.destination : copy.source);
  const TmaForm form{loads, static_cast<int>(global.axes.size()), cluster_size > 1,
                     copy.eviction != ir::Eviction::Normal};
  const std::string instruction = function.use(function.unit.platform.instruction(form));
  Index start = shared.zero();
  print_boxes(function, shared, box, start, 0, [&](const Index& at) {
    const std::string base = function.name(shared.buffer);
    std::vector<std::string> arguments = {
        fmt::format("&{}[{}]", base, function.index(shared.unswizzled(at))), "&" + map};
    if (loads) arguments.push_back(event);
    if (form.multicast) arguments.push_back(fmt::format("{:#x}", (1U << cluster_size) - 1));
    if (form.has_policy) {
      arguments.emplace_back(copy.eviction == ir::Eviction::First ? "cq::evict_first()"
                                                                  : "cq::evict_last()");
    }
    Tile moved = global;
    for (int nth = 0; nth < global.rank(); ++nth) moved = moved.slice(nth, at[nth], 1);
    for (size_t axis = moved.axes.size(); axis-- > 0;) {
      // A coordinate that an `int` cannot hold is outside the tensor, and must stay so.
      const Term& origin = moved.axes[axis].origin;
      arguments.push_back(function.index(max(min(origin, INT32_MAX), INT32_MIN)));
    }
    const Condition inside =
        boxes == Boxes::Rows ? global.inside(function.algebra, at) : Condition{};
    // A row that is outside the view is loaded from before the tensor, which gives zeros.
    if (loads && !inside.always())
      arguments.back() = fmt::format("({}) ? {} : -1", function.value(inside), arguments.back());
    function.when(loads ? Condition{} : inside,
                  [&] { function.out.line("{}({});", instruction, joined(arguments)); });
  });
  if (!loads) function.out.line("cq::commit_stores();");
  if (!loads && !plan.deferred) function.out.line("cq::wait_store_sources();");
}

}  // namespace

Tile bind_tile(Function& function, const Tile& tile) {
  Tile bound = tile;
  const std::string name = function.kernel[tile.buffer].name;
  const auto let = [&](const std::string& wanted, const Term& term) {
    return function.kernel[tile.buffer].large ? let_wide(function, wanted, term)
                                              : function.let(wanted, term);
  };
  if (tile.layout.plain()) {
    bound.offset = let(name + "_start", tile.linear(tile.zero()));
    for (TileAxis& axis : bound.axes) axis.origin = 0;
  }
  for (size_t nth = 0; nth < bound.axes.size(); ++nth) {
    TileAxis& axis = bound.axes[nth];
    if (axis.first != 0) axis.first = let(fmt::format("{}_first{}", name, nth), axis.first);
    if (axis.last != axis.extent) axis.last = let(fmt::format("{}_last{}", name, nth), axis.last);
  }
  return bound;
}

std::string alignment_test(Function& function, ir::BufferId buffer, int64_t bytes) {
  if (function.unit.movable.contains(buffer)) {
    function.unit.aligned.insert(buffer);
    return "";
  }
  const bool given = std::ranges::any_of(
      function.kernel.parameters,
      [&](const ir::Parameter& parameter) { return parameter.buffer == buffer; });
  return given ? fmt::format("cq::is_aligned({}, {})", function.name(buffer), bytes) : "";
}

void require_inside(Function& function, ir::ViewId view, Location where) {
  if (!function.checks_faults()) return;
  const Condition inside = function.tile(view).all_inside(function.algebra);
  if (inside.always()) return;
  const std::string& name = function.kernel.buffer_of(view).name;
  function.out.line("{};", function.requirement(function.value(inside), where,
                                                fmt::format("a tile reaches outside `{}`", name)));
}

void print_fill(Function& function, const ir::Fill& fill) {
  Transfer transfer(function, fill.destination, ir::Edge::Fault,
                    print_members(function, fill.participants));
  transfer.fill_with(function.value(fill.value));
  transfer.print();
}

void print_copy(Function& function, const ir::Copy& copy, const Members& members, Moves moves,
                const std::string& destination) {
  Transfer transfer(function, copy.destination, copy.destination_edge, members);
  transfer.read_from(copy, moves, destination);
  transfer.print();
}

void print_tma(Function& function, ir::StmtId id, const ir::Copy& copy,
               const std::vector<std::string>& maps, const std::string& event, int cluster_size) {
  Writer& out = function.out;
  const auto planned = function.plan->tmas.find(id);
  const Tile to = function.tile(copy.destination);
  const bool loads = function.kernel[to.buffer].storage == ir::Storage::Shared;
  const bool multicasts = copy.multicast && cluster_size > 1;
  const auto bytes = [&] { return function.index(to.element_count() * to.element_bytes()); };
  const auto fence = [&] {
    if (function.plan->features.tma) out.line("cq::fence_proxy();");
  };
  const auto by_engine = [&](Boxes boxes) {
    if (loads && !multicasts) out.line("cq::expect_bytes({}, {});", event, bytes());
    print_tensor_copy(function, copy, planned->second, boxes, maps, event,
                      multicasts ? cluster_size : 1);
  };
  const auto by_thread = [&] {
    if (!multicasts) {
      // It is done before the thread goes on, so there is nothing to announce.
      fence();
      print_copy(function, copy, {}, Moves::Done);
      return fence();
    }
    function.loop("peer", cluster_size, Unroll::Never, [&](const Term& peer) {
      const std::string remote = out.claim("remote");
      out.line("auto* {} = cq::in_block({}, {});", remote, function.name(to.buffer),
               function.index(peer));
      print_copy(function, copy, {}, Moves::Done, remote);
      fence();
      out.line("cq::deliver_bytes({}, {}, {});", event, bytes(), function.index(peer));
    });
  };
  if (multicasts) {
    out.line("cq::expect_bytes({}, {});", event, bytes());
    out.open("if (cq::cluster_rank() == 0)");
  }
  if (planned == function.plan->tmas.end()) {
    by_thread();
  } else {
    const TmaPlan& plan = planned->second;
    function.when(
        function.algebra.refold(plan.usable), [&] { by_engine(Boxes::Large); },
        [&] {
          if (!plan.row_map) return by_thread();
          function.when(
              function.algebra.refold(plan.rows_usable), [&] { by_engine(Boxes::Rows); },
              by_thread);
        });
  }
  if (multicasts) out.close();
}

}  // namespace croq::codegen
