// A copy that is awaited in the iteration that starts it gains little from being asynchronous.
// Seen as a transfer, it can be started iterations earlier.

#include "codegen/passes/transfers.h"
#include "ir/analysis/regions.h"
#include "ir/query.h"
#include "ir/walk.h"

namespace croq::codegen {
namespace {

using ir::StmtId;

bool is_first_thread(const ir::Kernel& kernel, ir::ExprId condition) {
  const ir::Expr& test = kernel[condition];
  return test.op == ir::Op::Equal && kernel[test.operands[0]].op == ir::Op::ThreadId &&
         ir::literal_value(kernel, test.operands[1]) == 0;
}

/// The copy to shared memory that the statement starts once for the whole block, or null.
const ir::Copy* started_by(const ir::Kernel& kernel, StmtId id) {
  const auto* branch = std::get_if<ir::If>(&kernel[id].op);
  const bool is_elected = branch != nullptr && branch->then_body.size() == 1 &&
                          branch->else_body.empty() && is_first_thread(kernel, branch->condition);
  const auto* copy = std::get_if<ir::Copy>(&kernel[is_elected ? branch->then_body[0] : id].op);
  if (copy == nullptr || !copy->future || copy->multicast ||
      kernel.buffer_of(copy->destination).storage != ir::Storage::Shared)
    return nullptr;
  const bool is_once =
      is_elected ? copy->engine == ir::Engine::Tma
                 : copy->engine == ir::Engine::Dma && copy->participants == ir::Participants{};
  return is_once ? copy : nullptr;
}

ir::FutureId future_of(const ir::Stmt& stmt) {
  if (const auto* wait = std::get_if<ir::WaitFuture>(&stmt.op)) return wait->target.future;
  const auto* copy = std::get_if<ir::Copy>(&stmt.op);
  return copy != nullptr && copy->future ? copy->future->future : ir::FutureId();
}

/// Whether only one copy and one wait use it.
bool is_single(const PlainLaunch& launch, ir::FutureId future) {
  int uses = 0;
  ir::walk(launch.kernel, {launch.id},
           [&](StmtId, const ir::Stmt& stmt) { uses += future_of(stmt) == future ? 1 : 0; });
  return uses == 2 && launch.kernel[future].slots == 1;
}

}  // namespace

TmaLoads make_copies_synchronous(const PlainLaunch& launch, StmtId loop) {
  ir::Kernel& kernel = launch.kernel;
  const ir::Region written = std::get<ir::For>(kernel[loop].op).body;
  ir::Region body;
  TmaLoads loads;

  std::set<ir::FutureId> running;
  for (const StmtId id : written) {
    if (ir::is_one_of<ir::WaitFuture>(kernel[id]) && running.erase(future_of(kernel[id])) > 0)
      continue;
    const ir::Copy* started = started_by(kernel, id);
    if (started == nullptr || !is_single(launch, started->future->future)) {
      // A wait completes earlier copies too, so none may be left that counts on a dropped one.
      if (ir::contains_if(kernel, {id}, [](const ir::Stmt& stmt) { return bool(future_of(stmt)); }))
        return {};
      body.push_back(id);
      continue;
    }
    ir::Copy copy = *started;
    running.insert(copy.future->future);
    copy.engine = ir::Engine::Dma;
    copy.participants = {};
    copy.future.reset();
    copy.promotion_bytes = 0;
    copy.eviction = ir::Eviction::Normal;
    Emitter emit(kernel, kernel[id].location);
    const StmtId plain = emit.add(std::move(copy));
    if (ir::is_one_of<ir::If>(kernel[id])) loads[plain] = id;
    body.insert(body.end(), {emit.block_barrier(), plain, emit.block_barrier()});
  }
  if (!running.empty()) return {};
  std::get<ir::For>(kernel.stmts[loop].op).body = body;
  return loads;
}

}  // namespace croq::codegen
