#pragma once

#include <map>
#include <string>
#include <vector>

#include "debugger/dap/state_view.h"

namespace croq::debugger::dap {

/// The editor's breakpoints. It sets them a whole list at a time, which leaves alone those that
/// were made in the debug console.
class Points {
 public:
  Points(Session& session, StateView& view) : session_(session), view_(view) {}

  Json set_breakpoints(const Json& arguments);
  Json data_breakpoint_info(const Json& arguments);
  Json set_data_breakpoints(const Json& arguments);
  Json set_exception_breakpoints(const Json& arguments);

 private:
  void remove(std::vector<int>& numbers);
  FileId file_at(const std::string& path) const;

  Session& session_;
  StateView& view_;
  std::map<std::string, std::vector<int>> by_path_;
  std::vector<int> on_data_;
  /// By data id. They are resolved when asked about, since the names may not last.
  std::map<std::string, std::pair<std::string, Watcher>> data_;
};

}  // namespace croq::debugger::dap
