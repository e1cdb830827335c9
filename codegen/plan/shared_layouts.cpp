// A shared buffer is cut into swizzled panels when tensor cores read it, when fragments are loaded
// from it or stored to it, or when the author asks. The panels are as wide as every use allows.

#include <algorithm>
#include <numeric>

#include "codegen/plan/planner.h"

namespace croq::codegen {
namespace {

struct Uses {
  /// Operands of warpgroup MMAs, each with the bytes of K in one instruction.
  std::vector<std::pair<Tile, int>> operands;
  std::vector<Tile> fragments;
  std::vector<Tile> transfers;
  bool escapes = false;
};

std::map<ir::BufferId, Uses> find_uses(Planner& planner) {
  std::map<ir::BufferId, Uses> uses;
  const Features& features = planner.plan.features;
  const auto of = [&](ir::ViewId view) -> Uses& { return uses[planner.kernel[view].buffer]; };
  const auto moved = [&](ir::ViewId view) {
    if (features.warp_mma) of(view).fragments.push_back(tile_of(planner.algebra, view));
  };
  planner.each<ir::Mma>([&](ir::StmtId, const ir::Mma& mma) {
    if (features.warpgroup_mma && mma.kind == ir::MmaKind::Warpgroup) {
      of(mma.a).operands.emplace_back(operand_tile(planner, mma.a, mma.a_transposed),
                                      ir::kMmaStepBytes);
      of(mma.b).operands.emplace_back(operand_tile(planner, mma.b, mma.b_transposed),
                                      mma.metadata ? 2 * ir::kMmaStepBytes : ir::kMmaStepBytes);
    } else {
      moved(mma.a);
      moved(mma.b);
    }
  });
  planner.each<ir::MoveFragment>([&](ir::StmtId, const ir::MoveFragment& move) {
    moved(move.source);
    moved(move.destination);
  });
  planner.each<ir::Copy>([&](ir::StmtId, const ir::Copy& copy) {
    if (copy.engine != ir::Engine::Tma || !features.tma) return;
    for (const ir::ViewId view : {copy.source, copy.destination}) {
      of(view).transfers.push_back(tile_of(planner.algebra, view));
    }
  });
  planner.each<ir::Call>([&](ir::StmtId, const ir::Call& call) {
    for (const ir::CallArgument& argument : call.arguments) {
      if (argument.view) of(argument.view).escapes = true;
    }
  });
  return uses;
}

/// The distance between the rows of a matrix, or 0.
int64_t pitch_of(const Tile& tile) {
  if (tile.rank() != 2) return 0;
  const int64_t first = tile.axis(0).stride.constant().value_or(0);
  const int64_t second = tile.axis(1).stride.constant().value_or(0);
  return std::min(first, second) == 1 ? std::max(first, second) : 0;
}

/// The tile's first row and column in rows of `pitch`.
std::pair<Term, Term> corner_of(Tile tile, int64_t pitch) {
  tile.layout.pitch = pitch;
  return tile.row_and_column(tile.zero());
}

/// The widest panel, in bytes, of which the tile covers a whole number along `axis`.
int64_t whole_panels(const Tile& tile, int axis, int64_t pitch) {
  return std::min(corner_of(tile, pitch).second.alignment(), tile.axis(axis).extent.alignment()) *
         tile.element_bytes();
}

SharedLayout choose_layout(Planner& planner, ir::BufferId id, const Uses& uses) {
  const ir::Buffer& buffer = planner.kernel[id];
  const auto count = element_count(planner.algebra, id).constant();
  if (!count || uses.escapes || buffer.shape.empty()) return {};
  const bool required = !uses.operands.empty();
  int64_t pitch = 0;
  if (required) {
    pitch = pitch_of(uses.operands.front().first);
  } else if (!uses.fragments.empty()) {
    pitch = pitch_of(uses.fragments.front());
  } else if (buffer.swizzle != 0 && planner.plan.features.async_copies) {
    pitch = planner.algebra.term(buffer.shape.back()).constant().value_or(0);
  }
  if (pitch <= 0) return {};
  int64_t width = std::gcd(pitch * ir::byte_size(buffer.type), int64_t{ir::kMaxSwizzleBytes});
  for (const Tile& tile : uses.transfers) {
    const int inner = tile.rank() - 1;
    const bool fits = inner >= 1 && tile.axis(inner - 1).stride == pitch &&
                      tile.axis(inner - 1).extent.alignment() >= kSwizzleRows &&
                      corner_of(tile, pitch).first.alignment() >= kSwizzleRows &&
                      whole_panels(tile, inner, pitch) >= kChunkBytes;
    if (fits) width = std::min(width, whole_panels(tile, inner, pitch));
    if (!fits && !required) return {};
  }
  for (const auto& [tile, step_bytes] : uses.operands) {
    if (tile.axis(1).stride != 1) width = std::min(width, whole_panels(tile, 0, pitch));
  }
  for (const auto& [tile, step_bytes] : uses.operands) {
    const int64_t start = corner_of(tile, pitch).second.alignment() * tile.element_bytes();
    // One instruction's K lies within a swizzled panel, or spans panels of one chunk.
    if (tile.axis(1).stride == 1 && std::min(width, start) < step_bytes) {
      width = std::min<int64_t>(width, kChunkBytes);
    }
  }
  const int64_t rows = (*count + pitch - 1) / pitch;
  if (width < kChunkBytes || (!required && (width == kChunkBytes || rows % kSwizzleRows != 0))) {
    return {};
  }
  return {pitch, (rows + kSwizzleRows - 1) / kSwizzleRows * kSwizzleRows, static_cast<int>(width)};
}

}  // namespace

void plan_shared_layouts(Planner& planner) {
  std::map<ir::BufferId, Uses> uses = find_uses(planner);
  for (const ir::BufferId id : planner.launch.buffers) {
    if (planner.kernel[id].storage != ir::Storage::Shared) continue;
    planner.plan.layouts[id] = choose_layout(planner, id, uses[id]);
  }
}

}  // namespace croq::codegen
