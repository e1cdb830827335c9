#include "verdict/fixes.h"

#include <algorithm>

#include "ir/validate.h"
#include "support/edits.h"
#include "verdict/edits.h"
#include "verdict/judge.h"

namespace croq::verdict {
namespace {

constexpr size_t kMaxEditsRun = 12;
constexpr int kMaxEditsVerified = 2;

/// What verifying the edited kernel came to, or empty if it is no cure.
std::string verdict_on(const Verification& result) {
  const auto has = [&](Verdict verdict) {
    return std::ranges::any_of(kSafetyProperties, [&](Property property) {
      return result.report.outcomes.at(property).verdict == verdict;
    });
  };
  if (has_errors(result.findings) || has(Verdict::Unknown) ||
      std::ranges::any_of(result.findings, is_concurrency_fault)) {
    return "";
  }
  return has(Verdict::Tested) || has(Verdict::Failed) ? "the edited kernel has no error"
                                                      : "the edited kernel is proved";
}

/// None if the kernel no longer compiles.
std::optional<ir::Kernel> compile_edited(const SourceFile& source, const Fix& fix,
                                         const frontend::Options& language) {
  Sources sources;
  const FileId file = sources.add(source.path(), apply_edits(source.text(), fix.edits));
  ir::Module module = frontend::compile(sources, file, language).module;
  for (ir::Kernel& kernel : module.kernels) {
    if (kernel.valid && ir::validate(kernel).empty()) return std::move(kernel);
  }
  return std::nullopt;
}

struct Cure {
  Fix fix;
  std::string verdict;
};

/// An edit is run on the fault's own scenario first, which rules most out cheaply.
std::optional<Cure> find_cure(const SourceFile& source, const frontend::Options& language,
                              const Options& options, const Finding& fault) {
  std::vector<Fix> fixes = candidate_fixes(source, frontend::outline_of(source, language), fault);
  fixes.resize(std::min(fixes.size(), kMaxEditsRun));
  int verified = 0;
  for (Fix& fix : fixes) {
    const std::optional<ir::Kernel> changed = compile_edited(source, fix, language);
    if (!changed) continue;
    Runner runner(*changed, options);
    const Run* run = runner.run_exactly(fault.scenario, Purpose::Witness);
    if (run == nullptr || !run->conclusive ||
        std::ranges::any_of(run->findings, is_concurrency_fault))
      continue;
    std::string verdict = verdict_on(run_pipeline(*changed, options));
    fix.verified = !verdict.empty();
    if (fix.verified) return Cure{std::move(fix), std::move(verdict)};
    if (++verified == kMaxEditsVerified) break;
  }
  return std::nullopt;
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

void suggest_fix(const SourceFile& source, const frontend::Options& language,
                 const ir::Kernel& kernel, const Options& options, Findings& findings) {
  const auto fault = std::ranges::find_if(findings, [&](const Finding& finding) {
    return finding.severity == Severity::Error && is_concurrency_fault(finding) &&
           !is_ignored(kernel, finding) && finding.location.file == FileId(0) &&
           kernel.location.file == FileId(0);
  });
  if (fault == findings.end()) return;
  frontend::Options only_this = language;
  only_this.kernel = kernel.name;
  // The file's C++ was compiled for the kernel as it stands, and its queries have been written.
  Options again = options;
  again.device_code = nullptr;
  again.smt_directory.clear();
  std::optional<Cure> cure;
  try {
    cure = find_cure(source, only_this, again, *fault);
  } catch (const Cancelled&) {
    return;
  }
  if (!cure) return;
  fault->hint = cure->fix.description + " (verified: " + cure->verdict + ")";
  fault->fixes = {std::move(cure->fix)};
  absorb_others(findings, fault - findings.begin());
}

}  // namespace croq::verdict
