#include "ir/ranks.h"

#include "ir/walk.h"

namespace croq::ir {

std::vector<bool> written_outer_buffers(const Kernel& kernel, const Region& region) {
  std::vector<bool> written(kernel.buffers.size());
  std::vector<BufferId> own;
  walk(kernel, region, [&](StmtId, const Stmt& stmt) {
    if (const auto* allocate = std::get_if<Allocate>(&stmt.op)) own.push_back(allocate->buffer);
    for (const ViewId view : operands_of(stmt).written)
      written[kernel[view].buffer.index()] = kernel.buffer_of(view).storage == Storage::Global;
  });
  for (const BufferId buffer : own) written[buffer.index()] = false;
  return written;
}

}  // namespace croq::ir
