#pragma once

#include <optional>
#include <string>
#include <vector>

#include "debugger/execution/non_finite.h"
#include "debugger/execution/stop.h"
#include "debugger/execution/watcher.h"
#include "debugger/expression/expression.h"

namespace croq::debugger {

/// Whether a point is removed when it is hit.
enum class Lifetime : uint8_t { Lasting, Once };

/// A breakpoint or a watchpoint.
struct Point {
  int number = 0;
  /// "line 12", or what is watched.
  std::string target;
  bool enabled = true;
  Lifetime lifetime = Lifetime::Lasting;
  std::string condition_text;
  std::optional<Expression> condition;

  Location location;
  std::vector<uint32_t> stop_points;
  std::optional<Watcher> watcher;
};

/// All that the user has asked to stop at. As a probe it finds the moments to stop at when going
/// backwards, where a watchpoint stops before its access.
class Triggers : public Probe {
 public:
  explicit Triggers(const Names& names) : names_(names) {}

  const std::vector<Point>& points() const { return points_; }
  const Point& add(Point point);
  /// Both throw `UsageError` if there is no such point.
  Point& find(int number);
  void remove(int number);
  void catch_non_finite(const ir::Kernel& kernel, bool on);
  bool catches_non_finite() const { return non_finite_.has_value(); }

  /// The breakpoints that the due threads stand at.
  std::optional<Stop> at_breakpoint(Execution& execution) const;
  /// To be called before a step, and the next two after it.
  void prepare(Execution& execution);
  std::optional<Stop> touched_watchpoint(Execution& execution);
  std::optional<Stop> made_non_finite(Execution& execution);

  bool before(Execution& execution) override;
  bool after(Execution& execution) override;
  void on_elements(const interp::Access& access, const interp::Allocation& allocation,
                   const interp::ActiveLanes& active, const int64_t* elements) override;
  void on_run(const interp::Access& access, const interp::Allocation& allocation, int64_t first,
              int64_t count) override;
  /// Of the last time that `before` or `after` was true.
  const Stop& last_stop() const { return last_stop_; }

 private:
  /// Narrows `who` to the threads for which the condition holds, and adds them to the stop.
  bool add_hit(const Point& point, BlockThreads who, Execution& execution, Stop& stop) const;
  bool remember(std::optional<Stop> stop);

  const Names& names_;
  std::vector<Point> points_;
  int numbered_ = 0;
  std::optional<NonFiniteProbe> non_finite_;
  std::vector<Probe*> listening_;
  Stop last_stop_;
};

}  // namespace croq::debugger
