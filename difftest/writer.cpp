#include "difftest/writer.h"

#include <algorithm>

#include "difftest/prepare.h"
#include "interp/probe.h"

namespace croq::difftest {
namespace {

class WriterFinder final : public interp::Observer {
 public:
  WriterFinder(ir::BufferId buffer, int64_t element) : buffer_(buffer), element_(element) {}

  Writes found;

  void on_statement(const interp::Step& step) override { context_ = &step.context; }

  void on_elements(const interp::Access& access, const interp::Allocation& allocation,
                   const interp::ActiveLanes& active, const int64_t* elements) override {
    if (!is_watched(access, allocation)) return;
    for (int lane = 0; lane < active.size(); ++lane) {
      if (elements[lane] >= 0) mark(allocation, elements[lane], 1);
      if (elements[lane] == element_) note(access, interp::ThreadSet::only(active[lane]));
    }
  }

  void on_run(const interp::Access& access, const interp::Allocation& allocation, int64_t first,
              int64_t count) override {
    if (!is_watched(access, allocation)) return;
    mark(allocation, first, count);
    if (element_ >= first && element_ < first + count) note(access, access.threads);
  }

 private:
  bool is_watched(const interp::Access& access, const interp::Allocation& allocation) const {
    return allocation.buffer == buffer_ && access.kind != interp::AccessKind::Read;
  }

  void mark(const interp::Allocation& allocation, int64_t first, int64_t count) {
    found.written.resize(allocation.size());
    std::fill_n(found.written.begin() + first, count, true);
  }

  void note(interp::Moment moment, const interp::ThreadSet& threads) {
    moment.threads = threads;
    ++found.count;
    found.last = {moment.location,
                  context_ != nullptr ? context_->describe(moment) : describe(threads)};
  }

  ir::BufferId buffer_;
  int64_t element_;
  const interp::Context* context_ = nullptr;
};

}  // namespace

Writes trace_writes(interp::Element element, interp::RunOptions options,
                    const std::function<void(const interp::RunOptions&)>& run) {
  WriterFinder finder(element.buffer, element.number);
  options.observer = &finder;
  options.arithmetic = interp::Arithmetic::CheckOnly;
  run(options);
  return std::move(finder.found);
}

std::optional<std::string> recompute(const ir::Kernel& kernel, const Case& work, size_t output,
                                     const interp::RunOptions& options) {
  Reference reference = interpret_again(kernel, work, options);
  if (!reference.work || output >= reference.work->outputs.size()) return std::nullopt;
  return std::move(reference.work->outputs[output].values);
}

std::optional<Writer> find_writer(const ir::Kernel& kernel, const Case& work, size_t output,
                                  int64_t element, interp::RunOptions options) {
  const int parameter = work.outputs[output].parameter;
  const ir::BufferId buffer =
      parameter == kReturned ? returned_buffer(kernel) : kernel.parameters.at(parameter).buffer;
  return trace_writes(
             {buffer, element}, std::move(options),
             [&](const interp::RunOptions& watching) { interpret_again(kernel, work, watching); })
      .last;
}

}  // namespace croq::difftest
