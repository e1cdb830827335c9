#include "lsp/remarks.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/analysis/reuse.h"
#include "ir/print.h"
#include "ir/walk.h"
#include "lsp/document.h"
#include "support/text.h"

namespace croq::lsp {
namespace {

class Remarker {
 public:
  Remarker(const ir::Kernel& kernel, const ir::Target& target, std::vector<Remark>& remarks)
      : kernel_(kernel), target_(target), remarks_(remarks) {}

  void visit(const ir::Stmt& stmt) {
    if (const auto* launch = std::get_if<ir::Launch>(&stmt.op)) {
      add_shared_memory(*launch, stmt.location);
      for (const ir::EventId event : launch->events) add_arrivals(kernel_[event]);
    } else if (const auto* barrier = std::get_if<ir::Barrier>(&stmt.op)) {
      add_barrier(*barrier, stmt.location);
    } else if (const auto* wait = std::get_if<ir::WaitMma>(&stmt.op);
               wait != nullptr && wait->origin != ir::Origin::Written) {
      add(stmt.location, "waits for MMAs", "The MMAs in flight are completed here.");
    }
  }

 private:
  void add(Location location, std::string label, std::string explanation) {
    const auto is_same = [&](const Remark& other) {
      return other.line == location.line && other.label == label;
    };
    if (location.file != Document::kMain || location.line == 0 ||
        std::ranges::any_of(remarks_, is_same))
      return;
    remarks_.push_back({kernel_.name, location.line, std::move(label), std::move(explanation)});
  }

  void add_barrier(const ir::Barrier& barrier, Location location) {
    if (barrier.origin == ir::Origin::Written || barrier.participants.scope == ir::Scope::Thread)
      return;
    const ir::ExprId mask = barrier.participants.mask;
    const std::string_view scope = ir::name_of(barrier.participants.scope);
    add(location, fmt::format("implied {} barrier", mask ? "role" : scope),
        fmt::format(
            "The threads of each {}{} meet at a barrier that {}.", scope,
            mask ? fmt::format(" with `{}`", ir::to_string(kernel_, mask)) : "",
            barrier.origin == ir::Origin::Implicit
                ? "this statement implies"
                : "Croq adds to order tile operations; a build drops it if it orders nothing"));
  }

  void add_arrivals(const ir::Event& event) {
    const std::string count = ir::to_string(kernel_, event.count);
    const std::string arrivals = count + (count == "1" ? " arrival" : " arrivals");
    add(event.location, fmt::format("{}: {}", event.name, arrivals),
        fmt::format("A phase of `{}` ends after {}, once the bytes announced to it have landed.",
                    event.name, arrivals));
  }

  void add_shared_memory(const ir::Launch& launch, Location location) {
    std::vector<ir::PlacedBuffer> fixed = ir::fixed_shared_buffers(kernel_, launch);
    int64_t bytes = ir::place_buffers(fixed, launch.reuses);
    std::vector<std::string> parts;
    std::vector<std::string> sized_by_call;
    for (const ir::BufferId id : launch.buffers) {
      const ir::Buffer& buffer = kernel_[id];
      if (buffer.storage != ir::Storage::Shared) continue;
      const auto placed = std::ranges::find(fixed, id, &ir::PlacedBuffer::buffer);
      if (placed == fixed.end()) sized_by_call.push_back(buffer.name);
      parts.push_back(fmt::format(
          "`{}` {}", buffer.name,
          placed == fixed.end() ? "depends on the shape" : counted(placed->bytes, "byte")));
    }
    for (const ir::EventId id : launch.events) {
      const int64_t size = int64_t{kernel_[id].slots} * ir::kEventBytes;
      bytes += size;
      parts.push_back(fmt::format("`{}` {}", kernel_[id].name, counted(size, "byte")));
    }
    if (parts.empty()) return;
    add(location,
        fmt::format("shared: {}{}{}", counted(bytes, "byte"), sized_by_call.empty() ? "" : " + ",
                    joined(sized_by_call, " + ")),
        fmt::format("Shared memory of a block, of the {} bytes that {} has: {}.",
                    target_.shared_bytes, target_.name, joined(parts)));
  }

  const ir::Kernel& kernel_;
  const ir::Target& target_;
  std::vector<Remark>& remarks_;
};

}  // namespace

std::vector<Remark> remarks_on(const api::LoadedFile& file, const ir::Target& target) {
  std::vector<Remark> remarks;
  for (const ir::Kernel* kernel : file.valid_kernels()) {
    Remarker remarker(*kernel, target, remarks);
    ir::walk(*kernel, kernel->body,
             [&](ir::StmtId, const ir::Stmt& stmt) { remarker.visit(stmt); });
  }
  return remarks;
}

std::vector<Remark> carried_over(std::vector<Remark> remarks, const SourceFile& before,
                                 const api::LoadedFile& file) {
  const SourceFile& now = file.report.sources[Document::kMain];
  const size_t common = std::min(before.line_count(), now.line_count());
  size_t head = 0;
  size_t tail = 0;
  while (head < common && before.line(head + 1) == now.line(head + 1)) ++head;
  while (head + tail < common &&
         before.line(before.line_count() - tail) == now.line(now.line_count() - tail))
    ++tail;
  std::erase_if(remarks, [&](const Remark& remark) {
    const auto kernel = std::ranges::find(file.module.kernels, remark.kernel, &ir::Kernel::name);
    return kernel == file.module.kernels.end() || kernel->valid ||
           (remark.line > head && remark.line + tail <= before.line_count());
  });
  for (Remark& remark : remarks) {
    if (remark.line > head) remark.line += now.line_count() - before.line_count();
  }
  return remarks;
}

}  // namespace croq::lsp
