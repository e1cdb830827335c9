#include "interp/check/reporter.h"

#include <algorithm>

#include "ir/query.h"
#include "support/codes/fault.h"

namespace croq::interp {
namespace {

constexpr Taint kFirstCause = kNeverWritten + 1;

template <typename T>
bool remember(std::vector<T>& seen, const T& item) {
  if (std::find(seen.begin(), seen.end(), item) != seen.end()) return false;
  seen.push_back(item);
  return true;
}

/// A fault of a lower rank can bring about one of a higher, but not the reverse. 0 stands apart.
int rank_of(FindingClass finding_class) {
  if (finding_class == FindingClass::Barrier) return 1;
  if (finding_class == FindingClass::Deadlock) return 2;
  if (finding_class == FindingClass::Race) return 3;
  return finding_class == FindingClass::Uninit ? 4 : 0;
}

bool follows_from(const Finding& effect, const Finding& cause) {
  const int effect_rank = rank_of(effect.code->finding_class);
  const FindingClass cause_class = cause.code->finding_class;
  // An access that is out of bounds is skipped, which leaves something unwritten.
  if (effect.code->finding_class == FindingClass::Uninit &&
      (cause_class == FindingClass::Bounds || cause_class == FindingClass::Overflow)) {
    return true;
  }
  if (effect.code == &codes::kOutputNotWritten && cause.code == &codes::kUninitialisedRead)
    return true;
  return rank_of(cause_class) > 0 && rank_of(cause_class) < effect_rank;
}

}  // namespace

Reporter::Reporter(const ir::Kernel& kernel, Observer* observer)
    : kernel_(&kernel), observer_(observer) {}

bool Reporter::is_ignored(const Code& code, Location location) const {
  return ir::is_ignored(*kernel_, code, location);
}

bool Reporter::wants(const Code& code, Location location) const {
  const FindingClass kind = code.finding_class;
  // Once synchronisation has gone wrong, further faults of it say nothing new.
  const bool once = kind == FindingClass::Barrier || kind == FindingClass::Deadlock;
  return std::none_of(findings_.begin(), findings_.end(), [&](const Finding& known) {
    const bool same_line =
        known.location.file == location.file && known.location.line == location.line;
    return (known.code == &code && same_line) ||
           (once && known.code->finding_class == kind && !is_ignored(*known.code, known.location));
  });
}

void Reporter::add(Finding finding) {
  if (!wants(*finding.code, finding.location)) return;
  finding.kernel = kernel_->name;
  finding.confirmed = true;
  findings_.push_back(std::move(finding));
  if (observer_ != nullptr) observer_->on_finding(findings_.back());
}

void Reporter::halt(Finding finding) {
  add(std::move(finding));
  throw Halt();
}

bool Reporter::is_new_race(ir::StmtId first, ir::StmtId second, const std::string& buffer) {
  const bool new_first = remember(raced_statements_, first);
  const bool new_second = remember(raced_statements_, second) || first == second;
  const bool new_buffer = remember(raced_buffers_, buffer);
  return new_first && new_second && new_buffer;
}

Taint Reporter::taint_for(const Code& code, Location location,
                          const std::function<Finding()>& describe) {
  if (const auto known = taints_.find({&code, location}); known != taints_.end())
    return known->second;
  if (kFirstCause + causes_.size() > UINT16_MAX) return UINT16_MAX;
  causes_.push_back(describe());
  return taints_[{&code, location}] = static_cast<Taint>(kFirstCause + causes_.size() - 1);
}

bool Reporter::is_overflow(Taint taint) const {
  return taint >= kFirstCause && causes_[taint - kFirstCause].code == &codes::kIndexOverflow;
}

void Reporter::tainted_use(Taint taint, Location location, std::string_view use) {
  const Finding& cause = causes_[taint - kFirstCause];
  if (!wants(*cause.code, cause.location)) return;
  Finding finding = cause;
  finding.related.insert(finding.related.begin(), {location, "the value " + std::string(use)});
  add(std::move(finding));
}

Findings Reporter::conclude() const {
  Findings kept;
  for (const Finding& finding : findings_) {
    const auto explains = [&](const Finding& other) {
      return follows_from(finding, other) && !is_ignored(*other.code, other.location);
    };
    if (std::none_of(findings_.begin(), findings_.end(), explains)) kept.push_back(finding);
  }
  return kept;
}

}  // namespace croq::interp
