#pragma once

#include <optional>
#include <string>
#include <vector>

#include "debugger/execution/execution.h"
#include "interp/non_finite.h"

namespace croq::debugger {

/// Notices the statements where a NaN or an infinity is born: a NaN that is stored although none
/// was read, or an infinity although none was read or is spelled out. Passing one on is not
/// noticed, so a maximum may start at `-inf`. Reading a NaN from an input counts as its birth.
class NonFiniteProbe : public Probe {
 public:
  explicit NonFiniteProbe(const ir::Kernel& kernel);

  bool before(Execution& execution) override;
  bool after(Execution& execution) override;
  void on_elements(const interp::Access& access, const interp::Allocation& allocation,
                   const interp::ActiveLanes& active, const int64_t* elements) override;
  void on_run(const interp::Access& access, const interp::Allocation& allocation, int64_t first,
              int64_t count) override;

  /// Of the last step for which `after` was true.
  const BlockThreads& who() const { return who_; }
  const std::string& text() const { return text_; }

 private:
  struct Statement {
    interp::NonFiniteInputs literals;
    std::vector<ir::VariableId> read;
    std::vector<ir::VariableId> set;
    bool accumulates = false;
  };

  struct Written {
    const interp::Allocation* allocation;
    int64_t first;
    int64_t count;
    int thread;
  };

  void note(const interp::Access& access, const Written& touched);
  bool found(const std::string& name, double value, int thread);

  std::vector<Statement> statements_;
  std::vector<bool> written_buffers_;

  // Of the step under way.
  const Statement* statement_ = nullptr;
  BlockThreads due_;
  interp::NonFiniteInputs inputs_;
  std::vector<Written> written_;

  BlockThreads who_;
  std::string text_;
};

}  // namespace croq::debugger
