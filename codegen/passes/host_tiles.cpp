#include "codegen/passes/passes.h"
#include "ir/analysis/regions.h"
#include "ir/builder.h"
#include "ir/query.h"
#include "ir/walk.h"

namespace croq::codegen {
namespace {

constexpr int kThreads = 256;
constexpr int kElementsPerBlock = 16 * kThreads;
constexpr int kMaxBlocks = 4096;

ir::ExprId blocks_for(ir::Kernel& kernel, ir::ViewId destination) {
  ir::Builder builder(kernel);
  ir::ExprId elements = builder.integer(1);
  for (const ir::ExprId extent : ir::shape_of(kernel[destination])) {
    elements = builder.wide(ir::Op::Mul, elements, extent);
  }
  const auto blocks = builder.wide(ir::Op::CeilDiv, elements, builder.integer(kElementsPerBlock));
  return builder.wide(ir::Op::Min, blocks, builder.integer(kMaxBlocks));
}

}  // namespace

void launch_host_tiles(ir::Kernel& kernel) {
  std::vector<ir::StmtId> tiles;
  walk_host(kernel, kernel.body, [&](ir::StmtId id) {
    if (ir::is_one_of<ir::Fill, ir::Copy>(kernel[id])) tiles.push_back(id);
  });
  for (const ir::StmtId id : tiles) {
    ir::Stmt tile = kernel[id];
    const ir::Participants grid{.scope = ir::Scope::Grid};
    if (auto* fill = std::get_if<ir::Fill>(&tile.op)) fill->participants = grid;
    if (auto* copy = std::get_if<ir::Copy>(&tile.op)) {
      copy->participants = grid;
      copy->engine = ir::Engine::Dma;
      copy->future.reset();
    }
    const ir::VariableId block = kernel.variables.add(
        {.name = "block", .kind = ir::VariableKind::BlockIndex, .hidden = true});
    ir::Launch launch{.grid = {{block, blocks_for(kernel, ir::operands_of(tile).written.front())}},
                      .threads = ir::Builder(kernel).integer(kThreads),
                      .body = {kernel.stmts.add(tile)}};
    kernel.stmts[id].op = std::move(launch);
  }
}

}  // namespace croq::codegen
