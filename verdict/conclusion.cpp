#include "verdict/conclusion.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/analysis/effects.h"
#include "ir/walk.h"
#include "support/codes/fault.h"
#include "verdict/judge.h"

namespace croq::verdict {
namespace {

/// Such as "line 7 only reads x.at(i)".
std::vector<std::string> assumptions_on_text(const ir::Kernel& kernel) {
  std::vector<std::string> assumptions;
  ir::walk(kernel, kernel.body, [&](ir::StmtId, const ir::Stmt& stmt) {
    const auto* call = std::get_if<ir::Call>(&stmt.op);
    if (call == nullptr || call->kind != ir::Call::Kind::DeclaredText || call->note.empty()) return;
    std::string text = fmt::format("line {} {}", stmt.location.line, call->note);
    if (std::ranges::count(assumptions, text) == 0) assumptions.push_back(std::move(text));
  });
  return assumptions;
}

using verifier::Claim;

template <typename Op>
const ir::Stmt* first_of(const ir::Kernel& kernel) {
  const ir::Stmt* found = nullptr;
  ir::walk(kernel, kernel.body, [&](ir::StmtId, const ir::Stmt& stmt) {
    if (found == nullptr && std::holds_alternative<Op>(stmt.op)) found = &stmt;
  });
  return found;
}

bool is_incomplete(const Finding& finding) {
  return finding.code->finding_class == FindingClass::Unsupported &&
         finding.severity != Severity::Note;
}

/// The proofs of races and of initialisation guess at an order or a writer, so an unproved
/// obligation of theirs says only that the guess failed. Any other that the solver has a case for
/// is a counterexample.
bool is_counterexample(const verifier::Analysis& analysis,
                       const verifier::UnprovedObligation& unproved) {
  const Claim claim = unproved.obligation.claim;
  if (unproved.is_note() || unproved.answer != verifier::Answer::Possible) return false;
  return claim == Claim::Pairing || claim == Claim::Progress || analysis.is_exact(unproved);
}

class Conclusion {
 public:
  explicit Conclusion(Evidence evidence)
      : evidence_(std::move(evidence)),
        analysis_(evidence_.analysis),
        symbolic_(analysis_.symbolic()),
        kernel_(symbolic_.kernel),
        runs_(evidence_.runner.runs()),
        findings_(evidence_.findings) {}

  Verification run() {
    add_limits();
    const auto incomplete = std::ranges::find_if(findings_, is_incomplete);
    if (incomplete != findings_.end())
      why_incomplete_ = fmt::format("line {}: {}", incomplete->location.line, incomplete->message);
    KernelReport report{.name = kernel_.name};
    for (const Property property : kSafetyProperties)
      report.outcomes[property] = outcome_of(property);
    for (const verifier::Requirement& requirement : analysis_.requirements())
      report.requirements.push_back(requirement.text);
    for (const ir::Parameter* input : analysis_.trace().metadata)
      report.requirements.push_back(
          fmt::format("each nibble of {} names ascending columns", input->name));
    if ((analysis_.assumes_start_order() || std::ranges::any_of(runs_, &Run::needs_start_order)) &&
        report.outcomes[Property::Deadlock].verdict != Verdict::Failed)
      report.assumptions.emplace_back("lower blocks start first");
    for (std::string& text : assumptions_on_text(kernel_))
      report.assumptions.push_back(std::move(text));
    for (const Run& run : runs_) {
      if (run.conclusive) report.runs.push_back(run.scenario);
      // Only the whole grid shows this again.
      for (Finding& finding : findings_) {
        if (run.never_written && finding.scenario == run.scenario &&
            finding.code->finding_class == FindingClass::Uninit)
          finding.scenario.blocks.clear();
      }
    }
    for (Finding& finding : findings_) finding.kernel = kernel_.name;
    const bool is_proved = std::ranges::none_of(
        kSafetyProperties, [&](Property property) { return why_not_proved(property).has_value(); });
    return {std::move(report), std::move(findings_), is_proved};
  }

 private:
  bool is_allowed(const Scenario& scenario) const {
    return std::ranges::all_of(analysis_.requirements(), [&](const verifier::Requirement& one) {
      return symbolic_.satisfies(scenario, one);
    });
  }

  /// Even one that was stopped shows that the asserts can be met, so that a proof is not empty.
  bool has_run() const { return !runs_.empty(); }
  bool has_test() const { return std::ranges::any_of(runs_, &Run::conclusive); }

  void add_limit(Location location, std::string message, std::string hint) {
    if (std::ranges::any_of(findings_, is_incomplete)) return;
    findings_.emplace_back(codes::kLimitReached, location, std::move(message)).hint =
        std::move(hint);
  }

  void add_limits() {
    if (is_wholly_proved(analysis_) && has_run()) return note_cut_run();
    const ir::Stmt* unreached = first_of<ir::Unsupported>(kernel_);
    if (unreached != nullptr && std::ranges::none_of(findings_, is_incomplete)) {
      const auto& op = std::get<ir::Unsupported>(unreached->op);
      findings_.emplace_back(codes::kUnsupported, unreached->location, op.what + " is not modelled")
          .hint = op.hint;
    }
    const bool has_error = std::ranges::any_of(findings_, [&](const Finding& finding) {
      return finding.severity == Severity::Error && !is_ignored(kernel_, finding);
    });
    if (has_error) return;
    for (const Run& run : runs_) {
      // A loop that is known to end was only given more to do than a side run has time for.
      if (run.limit && analysis_.termination_is_unproved(run.limit->location) &&
          is_allowed(run.scenario) && std::ranges::none_of(findings_, is_incomplete))
        findings_.push_back(*run.limit);
    }
    if (evidence_.out_of_time) {
      add_limit(kernel_.location, "stopped at the time limit", "raise the limit with --timeout");
    }
    if (!has_test()) add_no_run();
    if (hides_blocks()) {
      add_limit(
          kernel_.location,
          "this grid is too large to run whole, and races between its blocks are not ruled out",
          "give a smaller --shape, or choose the blocks with --block");
    }
  }

  /// A run only cross-checks a whole proof, so the part of it that was made will do.
  void note_cut_run() {
    std::erase_if(findings_, [](const Finding& one) { return one.code == &codes::kLimitReached; });
    if (evidence_.main_run == nullptr || !evidence_.main_run->limit) return;
    findings_
        .emplace_back(codes::kLimitReached, evidence_.main_run->limit->location,
                      "the run that cross-checks the proof was too long, and was stopped here")
        .severity = Severity::Note;
  }

  void add_no_run() {
    const std::optional<Location> unmet = evidence_.runner.unmet_assert();
    add_limit(unmet.value_or(kernel_.location),
              unmet ? "no input was found that satisfies this assert, so nothing was run"
                    : "no shape was found that satisfies the asserts and is small enough to run",
              "if there is one, give it with --shape and --arg");
  }

  /// Whether the one shape that was asked about was run on some of its blocks only.
  bool hides_blocks() const {
    const Run* main = evidence_.main_run;
    if (main == nullptr || !main->is_partial() || !evidence_.runner.given().blocks.empty() ||
        !analysis_.why_not_proved(Property::Race) ||
        (evidence_.runner.given().shape.empty() && !has_one_shape(analysis_))) {
      return false;
    }
    return std::ranges::none_of(runs_,
                                [](const Run& run) { return run.conclusive && !run.is_partial(); });
  }

  /// A fault within what the proofs cover. A broken precondition is the caller's, and no proof
  /// says that an output parameter is written whole.
  bool escapes_requirements(const Finding& finding) const {
    if (finding.code == &codes::kWorkSkipped) return false;
    const bool is_precondition = std::ranges::any_of(kernel_.body, [&](ir::StmtId id) {
      const auto* check = std::get_if<ir::Assert>(&kernel_[id].op);
      return check != nullptr && check->precondition && kernel_[id].location == finding.location;
    });
    return is_fault(finding) && !is_precondition && is_allowed(finding.scenario);
  }

  /// A rule of the hardware belongs to no property, but one that is unproved must not pass as
  /// proved. One that a finding has settled needs no mention.
  std::optional<std::string> open_rule() const {
    for (const verifier::UnprovedObligation& unproved : analysis_.unproved_obligations()) {
      const verifier::Obligation& rule = unproved.obligation;
      if (rule.claim != Claim::Rule || verifier::property_of(rule) || unproved.is_note() ||
          std::ranges::count(findings_, rule.code, &Finding::code) > 0)
        continue;
      return fmt::format("line {}: it could not be shown that {}", rule.location.line, rule.what);
    }
    return std::nullopt;
  }

  std::optional<std::string> why_not_proved(Property property) const {
    if (!has_run()) return "nothing was run";
    const auto escapes = [&](const Finding& finding) { return escapes_requirements(finding); };
    if (one_run_is_proof(analysis_, evidence_.main_run) && std::ranges::none_of(findings_, escapes))
      return std::nullopt;
    if (auto reason = analysis_.why_not_proved(property)) return reason;
    // A run that contradicts a proof discredits the others too.
    if (std::ranges::any_of(findings_, [&](const Finding& finding) {
          const std::optional<Property> broken = property_of(finding.code->finding_class);
          return escapes(finding) && broken && !analysis_.why_not_proved(*broken);
        })) {
      return "a run contradicted a proof, which is a defect of Croq";
    }
    return property == Property::Bounds ? open_rule() : std::nullopt;
  }

  Outcome outcome_of(Property property) const {
    if (std::ranges::any_of(findings_, [&](const Finding& finding) {
          return is_fault(finding) && property_of(finding.code->finding_class) == property;
        })) {
      return {Verdict::Failed};
    }
    const std::optional<std::string> reason = why_not_proved(property);
    if (!reason) return {Verdict::Proved};
    if (!why_incomplete_.empty()) return {Verdict::Unknown, why_incomplete_};
    return {has_test() ? Verdict::Tested : Verdict::Unknown, *reason};
  }

  Evidence evidence_;
  const verifier::Analysis& analysis_;
  const verifier::SymbolicKernel& symbolic_;
  const ir::Kernel& kernel_;
  const std::deque<Run>& runs_;
  Findings& findings_;
  std::string why_incomplete_;
};

}  // namespace

bool has_one_shape(const verifier::Analysis& analysis) {
  return std::ranges::all_of(analysis.symbolic().inputs, [&](const verifier::Input& input) {
    return !input.is_dimension || analysis.domain().lower(input.symbol).is_literal();
  });
}

bool is_wholly_proved(const verifier::Analysis& analysis) {
  return std::ranges::none_of(kSafetyProperties, [&](Property property) {
    return analysis.why_not_proved(property).has_value();
  });
}

// With one shape and nothing steered by data, every execution makes the same accesses. The race
// detector judges all schedules that pair the synchronisation alike, which barriers always do and
// events do once their pairing is proved. Stores that were equal for this data may not be for all.
bool one_run_is_proof(const verifier::Analysis& analysis, const Run* main_run) {
  const verifier::SymbolicKernel& symbolic = analysis.symbolic();
  const ir::Kernel& kernel = symbolic.kernel;
  if (main_run == nullptr || !main_run->conclusive || main_run->is_partial() ||
      main_run->excused_stores || std::ranges::any_of(main_run->findings, is_fault)) {
    return false;
  }
  const bool is_fixed = std::ranges::all_of(symbolic.inputs, [&](const verifier::Input& input) {
    return analysis.domain().lower(input.symbol).is_literal();
  });
  bool has_signals = false;
  bool is_opaque = false;
  ir::walk(kernel, kernel.body, [&](ir::StmtId, const ir::Stmt& stmt) {
    const ir::Effects effects = ir::effects_of(stmt);
    is_opaque |= effects.is_opaque;
    has_signals |= effects.completes == ir::Pending::Future ||
                   (effects.waits && !std::holds_alternative<ir::Barrier>(stmt.op));
  });
  const bool pairs_alike = first_of<ir::NamedBarrier>(kernel) == nullptr &&
                           (!has_signals || !analysis.why_not_proved(Property::Barrier));
  return is_fixed && pairs_alike && !is_opaque && ir::contract_of(kernel).unset.empty() &&
         !symbolic.flow.depends_on_data() &&
         std::ranges::none_of(analysis.unproved_obligations(),
                              [&](const verifier::UnprovedObligation& unproved) {
                                return is_counterexample(analysis, unproved);
                              });
}

Verification conclude(Evidence evidence) { return Conclusion(std::move(evidence)).run(); }

}  // namespace croq::verdict
