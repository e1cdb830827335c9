#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "debugger/report/timeline.h"
#include "support/report.h"

namespace croq::debugger {

/// A file's report, with pictures of some of its runs.
struct IllustratedReport {
  struct Picture {
    Timeline timeline;
    /// The index of the finding that it shows.
    std::optional<size_t> finding;
  };

  const FileReport* report = nullptr;
  std::vector<Picture> pictures;
};

/// One page that needs no other file and no network.
std::string render_page(std::span<const IllustratedReport> reports);
/// The timelines in Chrome's trace format, which Perfetto opens. A unit of time is a microsecond.
std::string render_trace(std::span<const IllustratedReport> reports);

}  // namespace croq::debugger
