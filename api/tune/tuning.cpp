#include "api/tune/tuning.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "support/error.h"

namespace croq::api {
namespace {

using tune::Candidate;
using tune::Standing;

/// The search learns between batches; a batch keeps all cores compiling.
constexpr size_t kMinBatch = 8;

std::vector<Candidate> with_standing(std::vector<Candidate> candidates, Standing standing) {
  std::erase_if(candidates,
                [&](const Candidate& candidate) { return candidate.standing != standing; });
  return candidates;
}

/// The first if it has a time, and the fastest of the rest.
std::vector<Candidate> finalists(const std::vector<Candidate>& members) {
  std::vector<Candidate> timed = with_standing(members, Standing::Timed);
  const bool has_first = !timed.empty() && timed[0].id == members[0].id;
  std::stable_sort(timed.begin() + (has_first ? 1 : 0), timed.end(),
                   [](const Candidate& left, const Candidate& right) {
                     return left.milliseconds < right.milliseconds;
                   });
  timed.resize(std::min(timed.size(), difftest::kFinalists));
  return timed;
}

/// The next candidates to try.
std::vector<Entrant> next_batch(const Study& study, const std::vector<Candidate>& members,
                                size_t count, uint64_t seed) {
  std::vector<tune::Observation> observations;
  std::vector<int64_t> ids;
  for (const Candidate& member : members) {
    const std::optional<tune::Point> point = study.point_of(member);
    if (!point) continue;
    observations.push_back({*point, is_valid(member), member.milliseconds});
    ids.push_back(member.id);
  }
  std::vector<Entrant> batch;
  for (const tune::Proposal& proposal : tune::propose(study.space(), observations, count, seed)) {
    batch.push_back(study.at(proposal.point, proposal.from ? ids[*proposal.from] : members[0].id));
  }
  return batch;
}

/// What waits to be run, after those that it must be timed against.
std::vector<Candidate> runnable(const std::vector<Candidate>& candidates) {
  std::vector<Candidate> chosen = finalists(candidates);
  const std::vector<Candidate> waiting = with_standing(candidates, Standing::Verified);
  const bool starts = !waiting.empty() && waiting[0].id == candidates[0].id;
  chosen.insert(starts ? chosen.begin() : chosen.end(), waiting.begin(), waiting.end());
  return chosen;
}

}  // namespace

Tuning::Tuning(std::string path, const Study& study, tune::Tree& tree, const Options& options,
               const TuneOptions& how)
    : study_(study),
      tree_(tree),
      options_(options),
      measures_(how.measure),
      tuner_(std::move(path), study.start(), options, tree, how.run, how.tolerance) {}

bool Tuning::admit_start() { return !tuner_.admit(std::array{study_.start()}).empty(); }

std::vector<Candidate> Tuning::review(const std::vector<Candidate>& candidates) {
  std::vector<Entrant> entrants;
  entrants.reserve(candidates.size());
  for (const Candidate& candidate : candidates)
    entrants.push_back({candidate, tree_.texts_of(candidate.id)});
  return tuner_.admit(entrants);
}

std::vector<Candidate> Tuning::search(const Budget& budget) {
  const size_t batch_size = std::max<size_t>(kMinBatch, 2 * options_.jobs);
  review(study_.members(tree_));
  std::vector<Candidate> members = study_.members(tree_);
  bool measured = false;
  for (size_t known = 0; known < members.size();) {
    known = members.size();
    if (known < budget.candidates && std::chrono::steady_clock::now() < budget.end &&
        !options_.cancellation.is_due()) {
      tuner_.admit(next_batch(study_, members, std::min(batch_size, budget.candidates - known),
                              options_.inputs.scenario.seed));
    }
    const std::vector<Candidate> waiting = with_standing(study_.members(tree_), Standing::Verified);
    if (measures_ && !waiting.empty()) {
      tuner_.measure(waiting, Timing::Once);
      measured = true;
    }
    members = study_.members(tree_);
  }
  const std::vector<Candidate> best = finalists(members);
  if (measured && best.size() > 1) tuner_.measure(best, Timing::InTurns);
  return members;
}

std::vector<Candidate> Tuning::record(const EditedCandidate& edited) {
  const Candidate parent =
      edited.parent ? tree_.get(*edited.parent) : study_.members(tree_).front();
  if (parent.setting != study_.setting()) {
    throw UsageError(fmt::format("candidate {} belongs to `{}`; give the same options", parent.id,
                                 parent.setting));
  }
  Entrant edit = study_.edit(parent, tree_.texts_of(parent.id), edited.level, edited.text);
  edit.candidate.note = edited.note;
  if (!edited.variant.empty()) edit.candidate.key += "~" + edited.variant;
  std::vector<Candidate> pair = tuner_.admit({&edit, 1});
  pair.insert(pair.begin(), review({parent}).front());
  if (measures_ && pair.back().standing == Standing::Verified)
    tuner_.measure(runnable(pair), Timing::InTurns);
  return pair;
}

std::vector<difftest::Unit> Tuning::jobs_for(const std::vector<Candidate>& candidates) {
  return tuner_.prepare(runnable(candidates));
}

bool is_valid(const Candidate& candidate) {
  return candidate.standing == Standing::Verified || candidate.standing == Standing::Timed;
}

std::vector<Candidate> record_results(tune::Tree& tree,
                                      const std::vector<difftest::Measurement>& measurements) {
  for (const difftest::Measurement& measurement : measurements)
    record_measurement(tree, measurement);
  const std::string setting = tree.find(measurements[0].tag)->setting;
  std::vector<Candidate> candidates = tree.all();
  std::erase_if(candidates,
                [&](const Candidate& candidate) { return candidate.setting != setting; });
  return candidates;
}

}  // namespace croq::api
