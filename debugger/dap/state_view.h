#pragma once

#include <string>
#include <vector>

#include "debugger/core/session.h"
#include "debugger/dap/channel.h"

namespace croq::debugger::dap {

/// The threads, frames and variables of a stopped run, as the protocol has them. Threads at one
/// place are listed as one, which stands for the first of them or for the one that is selected.
/// Frames and references hold until `forget`.
class StateView {
 public:
  explicit StateView(Session& session) : session_(session) {}

  void forget() { references_.clear(); }

  int64_t selected_thread();
  /// These throw `UsageError` for a number that names nothing now.
  void select_thread(int64_t thread);
  void select_frame(int64_t frame) { select_thread(frame / kFramesPerThread); }

  Json threads();
  Json stack_trace(const Json& arguments, int first_column);
  Json scopes(const Json& arguments);
  Json variables(const Json& arguments);
  Json evaluate(const Json& arguments);

  /// What a `dataBreakpointInfo` request names, and its value.
  struct Datum {
    std::string expression;
    Value value;
    Viewpoint viewpoint;
  };
  Datum datum(const Json& arguments);

  Json source(FileId file) const;

 private:
  static constexpr int64_t kFramesPerThread = 64;

  enum class Contents : uint8_t { Variables, Tiles, Signals, Parts };

  struct Reference {
    int64_t thread = 0;
    Contents contents = Contents::Parts;
    /// For `Parts`. It is evaluated afresh, since a search of the past can move allocations.
    std::string expression;
  };

  /// Threads are numbered through the blocks that are resident.
  int64_t thread_id(const BlockThreads& block, int thread);
  std::vector<BlockThreads> resident_blocks();
  Viewpoint viewpoint_of(int64_t thread);
  int64_t thread_of_frame(const Json& arguments);
  const Reference& reference(const Json& arguments) const;
  int64_t refer(Reference made);
  Json variable(const std::string& name, const std::string& expression, const Value& value,
                int64_t thread);
  Json named(const Reference& scope);
  Json parts(const Reference& whole, const Json& arguments);

  Session& session_;
  std::vector<Reference> references_;
};

}  // namespace croq::debugger::dap
