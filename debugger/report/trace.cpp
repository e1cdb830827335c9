#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "debugger/report/report.h"
#include "debugger/report/timeline.h"
#include "support/text.h"

namespace croq::debugger {
namespace {

using Json = nlohmann::json;

constexpr int kTraceVersion = 1;

/// A process for each block, and a thread for each row of its lanes.
class TraceWriter {
 public:
  void add(const Timeline& timeline, const FileReport& report, const std::string& title) {
    std::vector<Track> tracks;
    std::string block;
    for (const Timeline::Lane& lane : timeline.lanes) {
      if (tracks.empty() || lane.block != block) {
        block = lane.block;
        metadata("process_name", {++processes_, 0},
                 {{"name", fmt::format("{}: {}", title, block)}});
      }
      tracks.push_back({processes_, threads_ + 1});
      for (int row = 0; row < lane.rows; ++row) {
        const Track track{processes_, ++threads_};
        metadata("thread_name", track, {{"name", lane.name}});
        metadata("thread_sort_index", track, {{"sort_index", track.thread}});
      }
      for (const Timeline::Span& span : lane.spans) add_span(span, tracks.back(), report.sources);
    }
    for (const Timeline::Arrow& arrow : timeline.arrows) {
      ++flows_;
      for (const Timeline::Point* point : {&arrow.from, &arrow.to}) {
        // A flow belongs to the slice around it, so its head must not lie on the slice's very end.
        const bool head = point == &arrow.to;
        const double time = static_cast<double>(point->time) -
                            (head && arrow.kind == Timeline::ArrowKind::Release ? 0.01 : 0);
        events_.push_back({{"ph", head ? "f" : "s"},
                           {"bp", "e"},
                           {"id", flows_},
                           {"name", name_of(arrow.kind)},
                           {"cat", name_of(arrow.kind)},
                           {"ts", time},
                           {"pid", tracks[point->lane].process},
                           {"tid", tracks[point->lane].thread + point->row}});
      }
    }
  }

  std::string text() const {
    const Json about = {{"producer", "croq"}, {"version", kTraceVersion}, {"time", "nominal"}};
    return Json{{"traceEvents", events_}, {"otherData", about}}.dump(
               -1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) +
           "\n";
  }

 private:
  struct Track {
    int process = 0;
    int thread = 0;
  };

  void metadata(const char* name, Track track, Json arguments) {
    events_.push_back({{"ph", "M"},
                       {"name", name},
                       {"pid", track.process},
                       {"tid", track.thread},
                       {"args", std::move(arguments)}});
  }

  void add_span(const Timeline::Span& span, Track track, const Sources& sources) {
    Json arguments = {{"who", span.detail}, {"faulty", span.faulty}};
    if (span.location.file) {
      arguments["line"] = span.location.line;
      arguments["source"] = trim(sources[span.location.file].line(span.location.line));
    }
    const std::string name = span.label.empty() ? std::string(name_of(span.activity)) : span.label;
    events_.push_back({{"ph", "X"},
                       {"name", span.faulty ? "FAULT: " + name : name},
                       {"cat", name_of(span.activity)},
                       {"ts", span.begin},
                       {"dur", span.end - span.begin},
                       {"pid", track.process},
                       {"tid", track.thread + span.row},
                       {"args", std::move(arguments)}});
  }

  Json events_ = Json::array();
  int processes_ = 0;
  int threads_ = 0;
  int flows_ = 0;
};

}  // namespace

std::string render_trace(std::span<const IllustratedReport> reports) {
  TraceWriter writer;
  for (const auto& [report, pictures] : reports) {
    for (const auto& [timeline, finding] : pictures) {
      std::string title(trim(timeline.kernel + " " + describe_shape(timeline.scenario)));
      if (finding) title += fmt::format(" [{}]", report->findings[*finding].code->name);
      writer.add(timeline, *report, title);
    }
  }
  return writer.text();
}

}  // namespace croq::debugger
