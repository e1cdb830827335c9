#include "debugger/core/execution.h"

#include <algorithm>

#include "interp/step.h"
#include "support/overloaded.h"

namespace croq::debugger {
namespace {

using interp::Strand;
using interp::ThreadSet;

constexpr std::chrono::milliseconds kCheckpointInterval(15);
/// Saving may take at most this share of the time.
constexpr int kWorkPerSave = 4;

bool can_run(const interp::Gang& gang) {
  return std::ranges::any_of(gang.blocks, [](const interp::Block& block) {
    return std::ranges::any_of(
        block.strands, [](const auto& strand) { return strand->state == Strand::State::Ready; });
  });
}

/// The team that executes the statement as one, if it is collective.
std::optional<ir::Team> team_of(const ir::Stmt& stmt) {
  return std::visit(
      []<typename Op>(const Op& op) -> std::optional<ir::Team> {
        if constexpr (std::is_same_v<Op, ir::InitEvent>) {
          return ir::Team{};
        } else if constexpr (std::is_same_v<Op, ir::Role> || std::is_same_v<Op, ir::Barrier>) {
          return std::nullopt;
        } else if constexpr (requires { op.team; }) {
          return op.team;
        } else {
          return std::nullopt;
        }
      },
      stmt.op);
}

}  // namespace

Execution::Execution(const Subject& subject)
    : subject_(subject), lines_(subject.kernel), options_(subject.options) {
  options_.observer = this;
  options_.print = [this](std::string_view text) { printed_ += text; };
  options_.progress = nullptr;
  // A finding that depends on the clock would not come again.
  options_.deadline.reset();
  build();
}

void Execution::build() {
  checkpoints_.clear();
  machine_.reset();
  machine_ =
      std::make_unique<interp::Machine>(subject_.kernel, subject_.make_arguments(), options_);
  state_ = {};
  unsaved_ = interval_ = kCheckpointInterval;
  settle();
  save_if_due();
}

void Execution::step(Probe* probe) {
  printed_.clear();
  if (state_.ended) return;
  const Clock::time_point start = Clock::now();
  probe_ = probe;
  const std::optional<uint32_t> pc =
      due_.strand != nullptr ? std::optional(due_.strand->pc) : std::nullopt;
  waited_ = pc && (lines_.executes<ir::WaitMma>(*pc) != nullptr ||
                   lines_.executes<ir::WaitFuture>(*pc) != nullptr);
  if (state_.gang.launch == 0) choose_blocks();
  state_.ended = !run_due();

  const GangId id{gang().launch, gang().blocks.front().number};
  if (id != state_.gang) {
    state_.gang = id;
    state_.gang_began = state_.now + 1;
    state_.lingering.assign(gang().blocks.size(), {});
    state_.flights.clear();
    state_.steering.alone.reset();
  } else if (pc) {
    note_lingering(*pc);
  }
  settle();
  probe_ = nullptr;
  ++state_.now;
  unsaved_ += Clock::now() - start;
  save_if_due();
  apply_recorded_choices();
}

bool Execution::run_due() {
  if (!state_.steering.alone || stalled_) return machine_->step();
  interp::Block& block = gang().blocks[due_.rank];
  interp::split_strand(block, *due_.strand, due_.threads, due_.strand->pc);
  return machine_->step(block, *due_.strand);
}

void Execution::choose_blocks() {
  options_.blocks = subject_.options.blocks;
  if (due_.strand != nullptr && lines_.executes<ir::Launch>(due_.strand->pc) != nullptr) {
    state_.launched_at = state_.now;
    if (!state_.only_block) return;
    options_.blocks = {std::exchange(state_.only_block, std::nullopt)->index};
    state_.skipped_blocks = true;
  } else if (state_.skipped_blocks) {
    // Any choice of blocks tells the machine not to expect whole outputs.
    options_.blocks.emplace_back();
  }
}

void Execution::note_lingering(uint32_t pc) {
  if (!lines_.is_stop_point(pc)) return;
  const bool call = lines_.executes<ir::Call>(pc) != nullptr;
  ThreadSet& lingering = state_.lingering[due_.rank];
  lingering = lingering - due_.threads;
  for (const auto& strand : gang().blocks[due_.rank].strands) {
    const bool tries_again =
        strand->state == Strand::State::Ready || strand->state == Strand::State::Gathering || call;
    if (strand->pc == pc && tries_again)
      lingering = lingering | (strand->crew.set() & due_.threads);
  }
}

void Execution::settle() {
  interp::Gang& running = gang();
  due_ = {{state_.gang}};
  stalled_ = false;
  if (state_.ended) return;
  while (!can_run(running) && state_.flights.complete_oldest(running)) {
  }
  if (std::exchange(waited_, false)) state_.flights.retire(running);
  if (state_.steering.alone) running.current = state_.steering.alone->rank;
  due_.strand = running.next_strand();
  due_.rank = static_cast<int>(running.current);
  if (due_.strand != nullptr) due_.threads = due_.strand->crew.set();
  if (state_.steering.alone) prefer(*state_.steering.alone);
  if (due_.strand != nullptr && lines_.is_stop_point(due_.strand->pc)) {
    due_.entering = due_.threads - state_.lingering[due_.rank];
  }
}

void Execution::prefer(const Party& party) {
  interp::Block& block = gang().blocks[party.rank];
  Strand* chosen = nullptr;
  for (const auto& strand : block.strands) {
    if (strand->state != Strand::State::Ready || !strand->crew.set().meets(party.threads)) continue;
    if (chosen == nullptr || strand->pc < chosen->pc) chosen = strand.get();
  }
  stalled_ = chosen == nullptr;
  if (stalled_) return;
  due_.strand = chosen;
  due_.rank = party.rank;
  due_.threads = chosen->crew.set() & party.threads;
  const interp::Instruction& instruction = lines_.program().code[chosen->pc];
  if (instruction.action != interp::Action::Execute) return;
  // Team-mates that stand ready go along, since a collective statement cannot be done in parts.
  if (const auto team = team_of(subject_.kernel[instruction.stmt])) {
    due_.threads =
        due_.threads | (chosen->crew.set() & gang().team_of(block, *team, due_.threads.first()));
  }
}

void Execution::save_if_due() {
  if (checkpoints_.has(state_.now)) unsaved_ = {};
  if (unsaved_ < interval_) return;
  const Clock::time_point start = Clock::now();
  const std::optional<int64_t> bytes = machine_->checkpoint_bytes();
  if (!bytes) {
    unsaved_ = interval_ * 9 / 10;
    return;
  }
  unsaved_ = {};
  if (*bytes > Checkpoints<Saved>::kMaxBytesEach) return;
  checkpoints_.add(state_.now, {state_, machine_->save()}, *bytes);
  interval_ = std::max<Clock::duration>(kCheckpointInterval, (Clock::now() - start) * kWorkPerSave);
}

void Execution::rewind(Tick tick) {
  if (const Saved* saved = checkpoints_.latest(tick).second) {
    machine_->restore(*saved->machine);
    state_ = saved->state;
    unsaved_ = {};
    settle();
  } else {
    build();
  }
  apply_recorded_choices();
}

void Execution::seek(Tick tick) {
  if (tick < state_.now || checkpoints_.latest(tick).first > state_.now) rewind(tick);
  while (state_.now < tick && !state_.ended) step();
}

std::optional<Tick> Execution::find_last(Probe& probe, Tick floor,
                                         const std::function<bool()>& go_on) {
  std::optional<Tick> found;
  for (Tick end = state_.now; end > floor && !found && go_on();) {
    const Tick begin = std::max(checkpoints_.latest(end - 1).first, floor);
    seek(begin);
    while (state_.now < end) {
      const Tick tick = state_.now;
      if (probe.before(*this)) found = tick;
      step(&probe);
      if (probe.after(*this)) found = tick;
    }
    end = begin;
  }
  return found;
}

void Execution::choose(const Choice& choice) {
  choices_.erase(choices_.upper_bound(state_.now), choices_.end());
  checkpoints_.drop_after(state_.now);
  std::erase_if(incidents_, [&](const Incident& incident) { return incident.tick >= state_.now; });
  choices_.emplace(state_.now, choice);
  apply(choice);
}

void Execution::restart() {
  if (!choices_.empty()) {
    choices_.clear();
    checkpoints_.drop_after(0);
    incidents_.clear();
  }
  rewind(0);
}

void Execution::apply(const Choice& choice) {
  std::visit(Overloaded{[&](const Steering& steering) { state_.steering = steering; },
                        [&](const CompleteFlight& flight) {
                          state_.flights.complete(gang(), flight.number);
                        },
                        [&](const OnlyBlock& block) { state_.only_block = block; }},
             choice);
  settle();
}

void Execution::apply_recorded_choices() {
  const auto [first, end] = choices_.equal_range(state_.now);
  for (auto at = first; at != end; ++at) apply(at->second);
}

void Execution::on_elements(const interp::Access& access, const interp::Allocation& allocation,
                            const interp::Crew& crew, const int64_t* elements) {
  if (probe_ != nullptr) probe_->on_elements(access, allocation, crew, elements);
}

void Execution::on_run(const interp::Access& access, const interp::Allocation& allocation,
                       int64_t first, int64_t count) {
  if (probe_ != nullptr) probe_->on_run(access, allocation, first, count);
}

bool Execution::holds(const interp::Access& write, const interp::Completion& complete) {
  if (probe_ != nullptr) probe_->on_issue(write);
  const Steering& steering = state_.steering;
  const bool held = write.launch != 0 &&
                    (write.agent == interp::Agent::Mma ? steering.hold_mmas : steering.hold_copies);
  state_.flights.issue(gang(), write, held ? &complete : nullptr);
  return held;
}

void Execution::on_arrival(const interp::Moment& arrival, int rank, int signal) {
  if (probe_ != nullptr) probe_->on_arrival(arrival, rank, signal);
}

void Execution::on_phase_finished(int rank, int signal) {
  if (probe_ != nullptr) probe_->on_phase_finished(rank, signal);
}

void Execution::on_wait_passed(const interp::Moment& waiter, int signal) {
  waited_ = true;
  if (probe_ != nullptr) probe_->on_wait_passed(waiter, signal);
}

void Execution::on_barrier_opened(int rank, const ThreadSet& team) {
  if (probe_ != nullptr) probe_->on_barrier_opened(rank, team);
}

void Execution::on_race(const interp::Race& race) { race_ = race; }

void Execution::on_finding(const Finding& finding) {
  Incident incident{state_.now, finding, std::exchange(race_, std::nullopt)};
  if (finding.code->finding_class != FindingClass::Race) incident.race.reset();
  if (incident.race) incident.buffer = std::exchange(incident.race->allocation, nullptr)->buffer;
  const bool known = std::ranges::any_of(incidents_, [&](const Incident& other) {
    return other.finding.code == finding.code && other.finding.location == finding.location;
  });
  if (!known) incidents_.push_back(std::move(incident));
}

}  // namespace croq::debugger
