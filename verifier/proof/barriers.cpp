// If every thread of a team executes a barrier statement in the same iterations, their n-th
// barriers are one and the same, so counting them orders accesses. The block's own barrier pairs by
// count whatever the statement. It needs only the threads of the role around it, but those must
// then have passed equally many.

#include <algorithm>

#include "ir/fragment_layout.h"
#include "verifier/proof/channel.h"

namespace croq::verifier {
namespace {

/// Meetings times strands. Beyond this the proof would take minutes.
constexpr size_t kMaxComparisons = 6000;

/// Whether two points of one statement are in different iterations of an unrolled loop.
bool are_apart(const Point& a, const Point& b) {
  return !std::ranges::equal(a.loops, b.loops, [](const Level& x, const Level& y) {
    return !x.trips.empty() || !y.trips.empty() || x.iteration == y.iteration;
  });
}

/// Which threads of a team a barrier can do without.
enum class Excused : uint8_t { Nobody, Leavers, LeaversAndOtherRoles };

class BarrierProof {
 public:
  BarrierProof(const Trace& trace, const LaunchTrace& launch, Ledger& ledger, Channels& channels)
      : trace_(trace), launch_(launch), ledger_(ledger), channels_(channels) {
    for (const auto& strand : launch.strands) {
      for (const Meeting& meeting : strand->meetings) {
        by_statement_[meeting.point->stmt].push_back(&meeting);
      }
    }
  }

  void run() {
    size_t meetings = 0;
    for (const auto& strand : launch_.strands) meetings += strand->meetings.size();
    if (meetings * launch_.strands.size() > kMaxComparisons) throw TooComplex();
    for (const auto& strand : launch_.strands) {
      for (const Meeting& meeting : strand->meetings) {
        Channel* channel = meeting.is_barrier ? enter(meeting) : nullptr;
        if (!ledger_.has_enough(Claim::Pairing)) check(meeting, channel);
      }
    }
    for (const Channel& channel : channels_.all) {
      if (channel.whole_block && !channel.attended_by_living) check_counts(channel);
    }
  }

 private:
  bool covers_block(const Team& team) const {
    const Wide threads = launch_.threads->range.high;
    if (team.scope > ir::Scope::Block) return false;
    if (team.scope < ir::Scope::Block && ir::unit_size(team.scope, 0) < threads) return false;
    if (team.mask.is_true()) return true;
    const Term member = trace_.member;
    return ledger_.oracle().refutes(member < launch_.threads && !team.mask, "team") &&
           is_fixed(team.mask);
  }

  /// Whether it is one set of threads for the whole life of a block.
  bool is_fixed(Term mask) const {
    return !mask->has_calls &&
           std::all_of(mask->symbols.begin(), mask->symbols.end(), [&](Term symbol) {
             return symbol == trace_.member ||
                    (symbol->sort <= Sort::Block && symbol != launch_.rank);
           });
  }

  Channel* enter(const Meeting& meeting) {
    const std::vector<const Meeting*>& all = by_statement_[meeting.point->stmt];
    const auto same_mask = [&](const Meeting* other) {
      return other->team.mask == meeting.team.mask;
    };
    if (!is_fixed(meeting.team.mask) || !std::all_of(all.begin(), all.end(), same_mask)) {
      channels_.unnumbered = meeting.point;
      return nullptr;
    }
    const bool whole_block = covers_block(meeting.team);
    const Team team =
        whole_block ? Team{ir::Scope::Block, meeting.team.mask.terms().truth(true)} : meeting.team;
    auto found = std::find_if(channels_.all.begin(), channels_.all.end(), [&](const Channel& one) {
      return one.team.scope == team.scope && one.team.mask == team.mask;
    });
    Channel& channel =
        found != channels_.all.end()
            ? *found
            : channels_.all.emplace_back(Channel::Kind::Barrier, launch_.strands.size());
    channel.team = team;
    channel.whole_block = whole_block;
    channel.spans_cluster = team.scope == ir::Scope::Cluster;
    Party& party = channel.parties[meeting.point->strand->index];
    party.releases.push_back({meeting.point, meeting.point->when});
    party.acquires.push_back(party.releases.back());
    return &channel;
  }

  /// That a thread of the team in `strand` misses this execution, and is not excused.
  Term absence(const Meeting& meeting, const Strand& strand, Excused excused) {
    Terms& terms = meeting.point->guard.terms();
    const Instance own{meeting.point};
    const Term twin = terms.twin(strand.thread, 1);
    const Term thread = strand.threads.size() == 1 ? terms.literal(strand.threads[0]) : twin;
    Term expected = Substitution(strand.thread, thread)(strand.domain) &&
                    in_team(trace_, meeting.team, own, thread);
    if (excused == Excused::LeaversAndOtherRoles)
      expected = expected && Substitution(trace_.member, thread)(meeting.role);
    if (expected.is_false()) return expected;

    Instance seen = own;
    if (meeting.team.scope > ir::Scope::Block) {
      for (const Term block : launch_.blocks) {
        if (meeting.team.scope == ir::Scope::Cluster && block != launch_.rank) continue;
        seen.names.bind(block, terms.twin(block, 1));
      }
      expected = expected && seen(launch_.domain);
    }
    std::vector<Term> conditions{meeting.point->guard, expected};
    for (const Meeting* other : by_statement_[meeting.point->stmt]) {
      if (other->point->strand != &strand || are_apart(*meeting.point, *other->point)) continue;
      Term aligned;
      const Instance match = counterpart(seen, *other->point, thread, aligned);
      if (aligned.is_false()) continue;
      const Term reached =
          excused != Excused::Nobody ? other->point->guard_if_alive : other->point->guard;
      conditions.push_back(
          !(aligned && match.names.in_range(terms) && match(reached) &&
            equal(match(other->team.mask), meeting.team.mask) &&
            pairwise_equal(terms, meeting.operands, match.names(other->operands))));
    }
    return all_of(terms, conditions);
  }

  void check(const Meeting& meeting, Channel* channel) {
    const Instance own{meeting.point};
    const std::string what = meeting.is_barrier ? "every thread of its team reaches this barrier"
                                                : "the whole team runs this operation together";
    const auto require = [&](Term violation) {
      return ledger_.discharge(about(Claim::Pairing, own, what, violation));
    };
    if (!require(own.happens() && !in_team(trace_, meeting.team, own, own.thread()))) return;
    const Excused excused =
        channel != nullptr ? who_is_excused(meeting, *channel) : Excused::Nobody;
    for (const auto& strand : launch_.strands) {
      const auto all_come = [&](Excused but_for) {
        return ledger_.oracle().refutes(absence(meeting, *strand, but_for),
                                        name_of(Claim::Pairing));
      };
      if (all_come(Excused::Nobody)) continue;
      if (channel != nullptr) channel->attended = false;
      if (excused != Excused::Nobody && all_come(Excused::Leavers)) continue;
      if (channel != nullptr) channel->attended_by_living = false;
      if (!require(absence(meeting, *strand, excused))) return;
    }
  }

  Excused who_is_excused(const Meeting& barrier, const Channel& channel) const {
    if (channel.whole_block && launch_.threads.is_literal()) return Excused::LeaversAndOtherRoles;
    const ir::Scope scope = barrier.team.scope;
    const bool is_hardware_unit =
        scope == ir::Scope::Warp || scope == ir::Scope::Block || scope == ir::Scope::Cluster;
    return is_hardware_unit && !barrier.is_masked ? Excused::Leavers : Excused::Nobody;
  }

  /// That a thread of the role in `strand` has passed more barriers than this one when it gets
  /// here, or would have but for `yield`. It would then have met this one at another statement.
  Term is_ahead(const Channel& channel, const Meeting& meeting, const Strand& strand) const {
    Terms& terms = meeting.point->guard.terms();
    const Instance own{meeting.point};
    const Term thread = strand.threads.size() == 1 ? terms.literal(strand.threads[0])
                                                   : terms.twin(strand.thread, 1);
    std::vector<Term> ways;
    for (const Meeting* other : by_statement_.at(meeting.point->stmt)) {
      if (other->point->strand != &strand || are_apart(*meeting.point, *other->point)) continue;
      Term aligned;
      const Instance match = counterpart(own, *other->point, thread, aligned);
      Point had_it_stayed = *other->point;
      had_it_stayed.when = had_it_stayed.guard_if_alive;
      const Term passed = count_before(channel.party(strand).releases, had_it_stayed);
      ways.push_back(aligned && match.names.in_range(terms) &&
                     match(had_it_stayed.guard_if_alive) && match(passed) > channel.released(own));
    }
    return own.happens() && any_of(terms, ways);
  }

  void check_counts(const Channel& channel) {
    for (const auto& strand : launch_.strands) {
      for (const Meeting& meeting : strand->meetings) {
        const std::vector<Tally>& own = channel.party(*strand).releases;
        if (!meeting.is_written || std::ranges::count(own, meeting.point, &Tally::point) == 0)
          continue;
        for (const auto& other : launch_.strands) {
          if (ledger_.has_enough(Claim::Pairing)) return;
          ledger_.discharge(about(Claim::Pairing, {meeting.point},
                                  "its threads have passed equally many barriers before this one",
                                  is_ahead(channel, meeting, *other)));
        }
      }
    }
  }

  const Trace& trace_;
  const LaunchTrace& launch_;
  Ledger& ledger_;
  Channels& channels_;
  std::map<ir::StmtId, std::vector<const Meeting*>> by_statement_;
};

}  // namespace

void add_barriers(const Trace& trace, const LaunchTrace& launch, Ledger& ledger,
                  Channels& channels) {
  BarrierProof(trace, launch, ledger, channels).run();
}

}  // namespace croq::verifier
