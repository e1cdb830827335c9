#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "interp/observer.h"
#include "interp/state/allocation.h"
#include "ir/kernel.h"

namespace croq::interp {

/// Thrown to end a run early, once its finding has been reported.
struct Halt {};

/// Collects a run's findings so that one mistake gives one, and keeps the causes of taints. A
/// finding that the author has silenced stands for no other.
class Reporter {
 public:
  Reporter(const ir::Kernel& kernel, Observer* observer);

  /// Whether `add` would keep such a finding; describing one is costly.
  bool wants(const Code& code, Location location) const;
  void add(Finding finding);
  [[noreturn]] void halt(Finding finding);

  /// For a race between two statements on a buffer: false if it shares one of the three with a
  /// race seen before, and so most likely its cause.
  bool is_new_race(ir::StmtId first, ir::StmtId second, const std::string& buffer);
  bool is_ignored(const Code& code, Location location) const;

  /// The taint of values made at `location`. `describe` gives the finding for when one is used.
  Taint taint_for(const Code& code, Location location, const std::function<Finding()>& describe);
  bool is_overflow(Taint taint) const;
  /// `use` completes "the value ...".
  void tainted_use(Taint taint, Location location, std::string_view use);

  size_t count() const { return findings_.size(); }
  /// The findings, without those that follow from another.
  Findings conclude() const;

 private:
  const ir::Kernel* kernel_;
  Observer* observer_;
  Findings findings_;
  std::vector<ir::StmtId> raced_statements_;
  std::vector<std::string> raced_buffers_;
  std::map<std::pair<const Code*, Location>, Taint> taints_;
  /// By taint, from the first above `kNeverWritten`.
  Findings causes_;
};

}  // namespace croq::interp
