#include "driver/verify/fixes.h"

#include <algorithm>

#include "driver/verify/edits.h"
#include "driver/verify/judge.h"

namespace croq::driver {
namespace {

constexpr size_t kMaxEditsRun = 12;
constexpr int kMaxEditsVerified = 2;

/// What verifying the edited kernel came to, or empty if it is no cure.
std::string verdict_on(const Verification& result) {
  const auto& outcomes = *result.report.outcomes;
  const auto has = [&](Verdict verdict) {
    return std::ranges::count(outcomes, verdict, &Outcome::verdict) > 0;
  };
  if (has_errors(result.findings) || has(Verdict::Unknown) ||
      std::ranges::any_of(result.findings, is_concurrency_fault)) {
    return "";
  }
  return has(Verdict::Tested) || has(Verdict::Failed) ? "the edited kernel has no error"
                                                      : "the edited kernel is proved";
}

/// One edit cured them all, so the findings of that class are one mistake.
void absorb_others(Findings& findings, size_t cured) {
  for (size_t nth = findings.size(); nth-- > cured + 1;) {
    const Finding& other = findings[nth];
    if (other.code->finding_class != findings[cured].code->finding_class) continue;
    findings[cured].related.push_back({other.location, "also: " + other.message});
    findings.erase(findings.begin() + nth);
  }
}

}  // namespace

void suggest_fix(const LoadedFile& file, const ir::Kernel& kernel, const Options& options,
                 Findings& findings) {
  const auto fault = std::ranges::find_if(findings, [&](const Finding& finding) {
    return finding.severity == Severity::Error && is_concurrency_fault(finding) &&
           !is_ignored(kernel, finding) && finding.location.file == FileId(0) &&
           kernel.location.file == FileId(0);
  });
  if (fault == findings.end()) return;
  std::vector<Edit> edits = edits_for(file.report.sources[FileId(0)], *fault);
  edits.resize(std::min(edits.size(), kMaxEditsRun));
  Options only_this = options;
  only_this.frontend.kernel = kernel.name;
  int verified = 0;
  for (const Edit& edit : edits) {
    const LoadedFile edited = load_text(file.report.path, edit.text, only_this);
    const ir::Kernel* changed = edited.only_kernel();
    if (changed == nullptr) continue;
    Runner runner(*changed, options, nullptr);
    const Run* run = runner.run_exactly(fault->scenario, Purpose::Witness);
    if (run == nullptr || !run->conclusive ||
        std::ranges::any_of(run->findings, is_concurrency_fault)) {
      continue;
    }
    const std::string verdict = verdict_on(run_pipeline(*changed, options, {}));
    if (!verdict.empty()) {
      fault->hint = edit.description + " (verified: " + verdict + ")";
      return absorb_others(findings, fault - findings.begin());
    }
    if (++verified == kMaxEditsVerified) return;
  }
}

}  // namespace croq::driver
