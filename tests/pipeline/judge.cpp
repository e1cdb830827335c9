#include "tests/pipeline/judge.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/codes/fault.h"
#include "support/text.h"

namespace croq::pipeline {
namespace {

using Words = std::vector<std::string>;

/// Far more than a block takes in the scenario of an endless loop, were the loop not there.
constexpr const char* kStepsOfAnEndlessRun = "1000000";

/// How many seeds a fault gets, to show that its label is right.
constexpr uint64_t kSeedsForASchedule = 40;

struct Defect {
  Outcome outcome;
  std::string detail;
};

bool is_endless(const Sample& sample) {
  return sample.fault && sample.fault->sign == Fault::Sign::EndlessRun;
}

Words run_command(const Sample& sample, const Scenario& scenario) {
  Words words = to_arguments(scenario);
  words.insert(words.begin(), "run");
  if (is_endless(sample)) words.insert(words.end(), {"--max-steps", kStepsOfAnEndlessRun});
  return words;
}

std::string spelled(const Words& command) {
  Words quoted;
  for (const std::string& word : command) quoted.push_back(shell_word(word));
  return "croq " + joined(quoted, " ");
}

bool shows(const Fault& fault, const Answer::Remark& remark) {
  if (remark.severity == Severity::Note) return false;
  // A run that declines to judge does not contradict the label.
  if (remark.code == &codes::kUnsupported) return true;
  if (remark.code == &codes::kLimitReached) return fault.sign == Fault::Sign::EndlessRun;
  const FindingClass found = remark.code->finding_class;
  // A lost update or a stale flag can also hang the run, and a deadlock hides races.
  if (fault.depends_on_schedule() && found == FindingClass::Deadlock) return true;
  if (const std::optional<Property> property = property_of(found))
    return std::ranges::count(fault.breaks, *property) > 0;
  return fault.sign == Fault::Sign::FindingOrRefusal && remark.code->name != "syntax-error" &&
         (found == FindingClass::Hardware || found == FindingClass::Language);
}

/// Each check throws a `Defect`.
class Trial {
 public:
  Trial(const Sample& sample, const Product& product) : sample_(sample), product_(product) {}

  Judgement hold(bool compile) {
    try {
      verdict_ = ask(sample_.source, {"verify"});
      if (verdict_.contradicts_itself) throw Defect{Outcome::FalseProof, "a run contradicted it"};
      if (sample_.fault) check_proof_of(*sample_.fault);
      check_trigger();
      for (const Scenario& scenario : sample_.others) checked_run(scenario);
      result_.outcome = sample_.fault ? grade_faulty() : grade_clean();
      if (compile && !sample_.fault) check_code();
    } catch (const Defect& defect) {
      result_.outcome = defect.outcome;
      result_.detail = defect.detail;
    }
    return result_;
  }

 private:
  Answer ask(const std::string& source, const Words& command) const {
    Answer answer = product_.ask(source, command);
    if (answer.failure.empty()) return answer;
    throw Defect{Outcome::Crash, spelled(command) + " " + answer.failure};
  }

  /// Whether a printed condition rules the scenario out, and the report has a finding to say so.
  bool is_excluded(const Scenario& scenario) const {
    const auto tells = [](const Answer::Remark& remark) {
      return remark.severity != Severity::Note ||
             remark.code->finding_class == FindingClass::Hardware;
    };
    return std::ranges::any_of(verdict_.findings, tells) &&
           std::ranges::any_of(verdict_.requirements, [&](const std::string& requirement) {
             return breaks(scenario, requirement);
           });
  }

  /// Croq itself evaluates the condition, as a first assert. One on data is taken to be broken.
  bool breaks(const Scenario& scenario, const std::string& requirement) const {
    if (requirement.find('[') != std::string::npos) return true;
    std::string source = sample_.source;
    const size_t body = source.find('\n', source.find("__co__")) + 1;
    const auto line = std::count(source.begin(), source.begin() + body, '\n') + 1;
    source.insert(body, fmt::format("assert({}, \"required\");\n", requirement));
    const Answer run = ask(source, run_command(sample_, scenario));
    return std::ranges::any_of(run.findings, [&](const Answer::Remark& remark) {
      return remark.code == &codes::kAssertFailed && remark.line == line;
    });
  }

  void check_proof_of(const Fault& fault) const {
    const auto is_proved = [&](Property property) { return verdict_.proves(property); };
    // A rule of the hardware may refuse a kernel that breaks none of the properties.
    const bool refused = fault.sign == Fault::Sign::FindingOrRefusal && verdict_.status == 1;
    if (refused || !std::ranges::all_of(fault.breaks, is_proved) || is_excluded(sample_.trigger))
      return;
    throw Defect{Outcome::FalseProof, fmt::format("{} is proved", name_of(fault.breaks[0]))};
  }

  Answer checked_run(const Scenario& scenario) {
    const Words command = run_command(sample_, scenario);
    Answer run = ask(sample_.source, command);
    ++result_.runs;
    const auto defect = [&](Outcome outcome, const std::string& what) {
      return Defect{outcome, fmt::format("{} gives {}", spelled(command), what)};
    };
    for (const Answer::Remark& remark : run.findings) {
      const std::optional<Property> property = property_of(remark.code->finding_class);
      if (remark.severity == Severity::Note) continue;
      if (property && verdict_.proves(*property) && !is_excluded(scenario))
        throw defect(Outcome::FalseProof, describe(remark));
      if (!sample_.fault) throw defect(Outcome::WrongLabel, describe(remark));
    }
    return run;
  }

  void check_trigger() {
    const Answer first = checked_run(sample_.trigger);
    if (!sample_.fault || sample_.fault->sign == Fault::Sign::MayNeverShow) return;
    const auto shows_it = [&](const Answer::Remark& one) { return shows(*sample_.fault, one); };
    if (std::ranges::any_of(first.findings, shows_it)) return;
    // A run must allow for rounding, which can hide one term among thousands.
    if (sample_.fault->breaks[0] == Property::Value) {
      Words command = to_arguments(sample_.trigger);
      command.insert(command.begin(), "verify");
      if (std::ranges::any_of(ask(sample_.source, command).findings, shows_it)) return;
    }
    Scenario scenario = sample_.trigger;
    while (sample_.fault->depends_on_schedule() && ++scenario.seed < kSeedsForASchedule) {
      if (std::ranges::any_of(checked_run(scenario).findings, shows_it)) return;
    }
    const Answer::Remark* other = first.first_fault(Severity::Warning);
    throw Defect{Outcome::WrongLabel,
                 fmt::format("{} gives {}", spelled(run_command(sample_, sample_.trigger)),
                             other != nullptr ? describe(*other) : "no fault")};
  }

  Outcome grade_faulty() const {
    if (verdict_.first_fault(Severity::Warning) != nullptr) return Outcome::Found;
    return verdict_.status == 0 ? Outcome::Missed : Outcome::Incomplete;
  }

  /// People run `--strict`, so a warning is an alarm too.
  Outcome grade_clean() const {
    if (const Answer::Remark* alarm = verdict_.first_fault(Severity::Warning))
      throw Defect{Outcome::FalseAlarm, describe(*alarm)};
    if (!sample_.assumes_order && !verdict_.assumptions.empty())
      throw Defect{Outcome::FalseAlarm, "assumes " + verdict_.assumptions.front()};
    if (sample_.assumes_order && verdict_.assumptions.empty() && verdict_.status == 0)
      throw Defect{Outcome::FalseProof, "it passes without assuming an order of the blocks"};
    if (verdict_.status != 0) return Outcome::CleanIncomplete;
    const auto is_proved = [&](Property property) { return verdict_.proves(property); };
    const bool is_right = !verdict_.verdicts.contains("value") || is_proved(Property::Value);
    return is_right && std::ranges::all_of(kSafetyProperties, is_proved) ? Outcome::Proved
                                                                         : Outcome::Tested;
  }

  void check_code() {
    // The CPU has no counterpart of some hardware.
    if (ask(sample_.source, {"check", "-t", "cpu"}).status != 0) return;
    // On a busy machine the usual limit would take a slow launch for a hung one.
    Words command = to_arguments(sample_.others.front());
    command.insert(command.begin(), {"diff", "-t", "cpu", "--launch-timeout", "120"});
    const Answer diff = ask(sample_.source, command);
    if (const Answer::Remark* wrong = diff.first_fault(Severity::Error))
      throw Defect{Outcome::WrongCode, spelled(command) + " gives " + describe(*wrong)};
    result_.compared = diff.comparisons > 0;
  }

  const Sample& sample_;
  const Product& product_;
  Answer verdict_;
  Judgement result_;
};

}  // namespace

std::string_view name_of(Outcome outcome) {
  switch (outcome) {
    case Outcome::Proved: return "clean-proved";
    case Outcome::Tested: return "clean-tested";
    case Outcome::CleanIncomplete: return "clean-incomplete";
    case Outcome::Found: return "fault-found";
    case Outcome::Incomplete: return "fault-incomplete";
    case Outcome::Missed: return "fault-missed";
    case Outcome::FalseProof: return "false-proof";
    case Outcome::FalseAlarm: return "false-alarm";
    case Outcome::WrongLabel: return "wrong-label";
    case Outcome::WrongCode: return "wrong-code";
    case Outcome::Crash: return "crash";
  }
  return {};
}

Judgement judge(const Sample& sample, const Product& product, bool compile) {
  return Trial(sample, product).hold(compile);
}

std::string labelled_source(const Sample& sample) {
  const std::string label =
      sample.fault ? fmt::format("{} ({})", sample.fault->name, name_of(sample.fault->breaks[0]))
                   : "none";
  // They follow the kernel, so that its lines keep the numbers that findings give.
  return fmt::format("{}// seed: {}\n// parts: {}\n// fault: {}\n// trigger: {}\n", sample.source,
                     sample.seed, joined(sample.parts), label,
                     spelled(run_command(sample, sample.trigger)));
}

}  // namespace croq::pipeline
