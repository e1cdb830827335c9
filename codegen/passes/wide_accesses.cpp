// A short loop over neighbouring elements of memory works on a local run of them instead,
// which is copied in before it and out after it. That is done where every iteration makes the
// access, so the copies touch what the loop did. Where guards decide, the loop stays for the edge.

#include <algorithm>
#include <numeric>

#include "codegen/passes/loop_accesses.h"
#include "codegen/passes/passes.h"
#include "codegen/plan/tile.h"
#include "ir/query.h"
#include "ir/walk.h"

namespace croq::codegen {
namespace {

using ir::ExprId;
using Access = LoopAccesses::Access;
using Element = LoopAccesses::Element;

constexpr int64_t kMaxTrips = 32;
/// Of all the runs of a loop, which live in registers.
constexpr int64_t kMaxBytes = 256;

class Widener {
 public:
  Widener(ir::Kernel& kernel, ir::Facts& facts, ir::StmtId launch, ir::StmtId id)
      : kernel_(kernel),
        facts_(facts),
        launch_(launch),
        id_(id),
        loop_(std::get<ir::For>(kernel[id].op)),
        trips_(*fixed_trips(kernel, loop_)),
        emit_(kernel, kernel[id].location),
        accesses_(kernel, loop_),
        steps_(kernel, facts, loop_.index, trips_),
        whole_(emit_.boolean(true)) {}

  ir::Region run() {
    std::vector<const Element*> chosen;
    int64_t bytes = 0;
    for (const Element& element : accesses_.elements) {
      const ir::Expr place = kernel_[element.place];
      const int64_t more = trips_ * ir::byte_size(place.type);
      if (bytes + more > kMaxBytes || !accesses_.stands_alone(element) ||
          !steps_.walks_along(place.view, place.operands) || !starts_well(place) ||
          !demand(element))
        continue;
      bytes += more;
      chosen.push_back(&element);
    }
    if (chosen.empty()) return {id_};
    return emit_.when(whole_, on_runs(chosen), {id_});
  }

 private:
  /// Whether the run is likely to be aligned. A window that slides from one thread to the next is
  /// not, and shared memory gains too little to test for it.
  bool starts_well(const ir::Expr& place) {
    const int64_t width = std::gcd<int64_t>(trips_, kChunkBytes / ir::byte_size(place.type));
    Rewriter write_out(kernel_);
    write_out.definition = [&](ir::VariableId id) {
      return kernel_[id].kind == ir::VariableKind::Constant ? facts_.definition(id) : ExprId();
    };
    const ExprId start = emit_.wide(ir::Op::Add, kernel_[place.view].axes.back().origin,
                                    steps_.at_start(place.operands.back()));
    if (facts_.alignment(start) >= width) return true;
    std::set<ir::VariableId> indices;
    const ExprId whole = write_out(start);
    ir::walk(kernel_, whole, [&](ExprId, const ir::Expr& expr) {
      if (expr.variable && kernel_[expr.variable].kind == ir::VariableKind::ThreadIndex)
        indices.insert(expr.variable);
    });
    return kernel_.buffer_of(place.view).storage == ir::Storage::Global &&
           std::ranges::all_of(indices, [&](ir::VariableId index) {
             return Steps(kernel_, facts_, index).of(whole).value_or(0) % width == 0;
           });
  }

  /// Adds to the condition for the wide form that the element is first accessed, and stored if it
  /// ever is, in every iteration.
  bool demand(const Element& element) {
    std::vector<LoopAccesses::Guard> guards = element.accesses.front().guards;
    const auto store = std::ranges::find_if(
        element.accesses, [](const Access& one) { return static_cast<bool>(one.store); });
    if (store != element.accesses.end())
      std::ranges::copy(store->guards, std::back_inserter(guards));
    ExprId whole = whole_;
    std::set<ExprId> demanded = demanded_;
    for (const LoopAccesses::Guard& guard : guards) {
      if (guard.is_negated || !accesses_.is_foreseeable(guard.written_out) ||
          ir::can_fault(kernel_, guard.written_out))
        return false;
      if (!demanded.insert(guard.original).second) continue;
      for (int64_t nth = steps_.of(guard.written_out) == 0 ? 1 : trips_; nth-- > 0;) {
        Rewriter at(kernel_);
        at.variables[loop_.index] = emit_.integer(nth);
        whole = emit_.binary(ir::Op::And, whole, at(guard.written_out));
      }
    }
    if (ir::literal_value(kernel_, whole) == 0) return false;
    whole_ = whole;
    demanded_ = std::move(demanded);
    return true;
  }

  ir::Region on_runs(const std::vector<const Element*>& chosen) {
    ir::Region before;
    ir::Region after;
    Rewriter rewrite(kernel_);
    for (const ExprId guard : demanded_) rewrite.exprs[guard] = emit_.boolean(true);
    const ir::VariableId index = kernel_.variables.add(kernel_[loop_.index]);
    const ExprId nth = rewrite.variables[loop_.index] = emit_.variable(index);
    // The stores are changed for the copy of the body, and then changed back.
    std::map<ir::StmtId, ir::Stmt> stores;
    for (const Element* element : chosen) {
      const ir::Expr first = kernel_[steps_.at_start(element->place)];
      const ir::ViewId far = emit_.run_at(first.view, first.operands, trips_, before);
      const ir::ViewId near =
          emit_.local(launch_, kernel_.buffer_of(far).name + "_run", first.type, trips_);
      const ir::Participants alone{ir::Scope::Thread};
      if (element->accesses.front().load)
        before.push_back(
            emit_.add(ir::Copy{.source = far, .destination = near, .participants = alone}));
      ir::ValueInputs inputs;
      for (const Access& access : element->accesses) {
        if (access.load) {
          rewrite.exprs[access.load] = emit_.load(near, {nth}, first.location);
          continue;
        }
        auto& store = std::get<ir::Store>(kernel_.stmts[access.store].op);
        stores.emplace(access.store, kernel_[access.store]);
        inputs = steps_.at_start(store.inputs);
        store = {near, {nth}, store.value};
      }
      if (element->is_stored())
        after.push_back(emit_.add(
            ir::Copy{.source = near, .destination = far, .participants = alone, .inputs = inputs}));
    }
    before.push_back(
        emit_.add(ir::For{index, loop_.begin, loop_.end, 1, rewrite.copy(loop_.body), -1}));
    for (auto& [id, stmt] : stores) kernel_.stmts[id] = std::move(stmt);
    before.insert(before.end(), after.begin(), after.end());
    return before;
  }

  ir::Kernel& kernel_;
  ir::Facts& facts_;
  ir::StmtId launch_;
  ir::StmtId id_;
  ir::For loop_;
  int64_t trips_;
  Emitter emit_;
  LoopAccesses accesses_;
  Steps steps_;
  ExprId whole_;
  std::set<ExprId> demanded_;
};

}  // namespace

void widen_accesses(ir::Kernel& kernel) {
  rewrite_plain_loops(
      kernel, [&](ir::Facts& facts, ir::StmtId launch, ir::StmtId id) -> ir::Region {
        const int64_t trips = fixed_trips(kernel, std::get<ir::For>(kernel[id].op)).value_or(1);
        if (trips < 2 || trips > kMaxTrips || trips % 2 != 0) return {id};
        return Widener(kernel, facts, launch, id).run();
      });
}

}  // namespace croq::codegen
