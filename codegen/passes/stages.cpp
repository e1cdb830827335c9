#include "codegen/passes/stages.h"

#include <algorithm>

#include "ir/query.h"

namespace croq::codegen {
namespace {

using ir::ExprId;
using ir::Op;

constexpr int kMaxStages = 8;
constexpr int kUsualStages = 4;
/// Small tiles get more stages, up to so many bytes in all.
constexpr int64_t kBytesInFlight = 48 << 10;
/// So many blocks on a multiprocessor hide each other's arithmetic, which stages do not.
constexpr int64_t kWantedBlocks = 3;
constexpr int64_t kOtherRegisters = 48;
constexpr int64_t kSpareBytes = 1024;

}  // namespace

int64_t fixed_bytes(const ir::Kernel& kernel, ir::BufferId id) {
  const ir::Buffer& buffer = kernel[id];
  int64_t bytes = ir::byte_size(buffer.type);
  for (const ExprId extent : buffer.shape) bytes *= ir::literal_value(kernel, extent).value_or(0);
  return bytes;
}

int choose_stages(const PlainLaunch& launch, const ir::BufferSet& staged, int64_t most,
                  const ir::Target& target) {
  const ir::Kernel& kernel = launch.kernel;
  int64_t bytes = kSpareBytes;
  int64_t stage = 0;
  int64_t registers = kOtherRegisters;
  for (const ir::BufferId id : launch.launch().buffers) {
    const ir::Buffer& buffer = kernel[id];
    const int64_t size = fixed_bytes(kernel, id);

    if (buffer.storage == ir::Storage::Fragment)
      registers +=
          size / 4 / (buffer.owner == ir::Scope::Warp ? ir::kWarpSize : ir::kWarpgroupSize);
    if (buffer.storage != ir::Storage::Shared) continue;
    if (size <= 0) return 1;
    (staged.contains(id) ? stage : bytes) += size;
  }
  const auto blocks = [&](int64_t stages) {
    return std::min(
        {target.shared_bytes / (bytes + stages * stage), kWantedBlocks,
         std::max<int64_t>(target.registers_per_block / (registers * launch.threads), 1)});
  };
  int64_t stages = std::clamp<int64_t>(kBytesInFlight / stage, kUsualStages, kMaxStages);
  stages = std::min(stages, most);

  while (stages > 1 && (blocks(stages) == 0 || blocks(stages) < blocks(1))) --stages;
  return static_cast<int>(stages);
}

void add_stages(Emitter& emit, ir::BufferId id, int stages, ExprId stage) {
  ir::Kernel& kernel = emit.kernel;
  ExprId size = emit.integer(1, ir::Type::S64);
  for (const ExprId extent : std::vector(kernel[id].shape)) size = emit.wide(Op::Mul, size, extent);
  const ExprId count = emit.integer(stages);
  const ExprId start = emit.wide(Op::Mul, stage, size);
  const ir::Axis axis{stage, emit.integer(1),  emit.integer(0), count, count,
                      size,  /*squeezed=*/true};
  for (const ir::ViewId view_id : kernel.views.ids()) {
    ir::View& view = kernel.views[view_id];
    if (view.buffer != id) continue;
    if (view.frame == ir::Frame::Direct) {
      view.axes.insert(view.axes.begin(), axis);
    } else {
      view.offset = emit.wide(Op::Add, view.offset, start);
    }
    for (ir::Enclosure& enclosure : view.enclosures)
      enclosure.offset = emit.wide(Op::Add, enclosure.offset, start);
  }
  ir::Buffer& buffer = kernel.buffers[id];
  buffer.shape.insert(buffer.shape.begin(), count);
  ++buffer.array_rank;
}

}  // namespace croq::codegen
