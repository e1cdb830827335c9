// Every spin loop ends.
//
// `deadlock.cpp` shows that a block finishes unless one of its threads spins for ever. So suppose
// some do, and take the one whose wait has the lowest *rank*. This shows that the writes which it
// needs exist, in blocks that have started, and that only waits of a lower rank can hold them up.
// So they happen. Their value ends the wait, and stays until it has.
//
// Any strict order will do as the rank, if it serves the whole launch. A few are tried.

#include <algorithm>

#include "ir/walk.h"
#include "verifier/logic/ladders.h"
#include "verifier/proof/handoffs.h"
#include "verifier/proof/proofs.h"
#include "verifier/proof/sites.h"

namespace croq::verifier {
namespace {

enum class Rank : uint8_t { TextThenBlock, BlockThenText, TextThenLastBlock, LastBlockThenText };

/// The generations of the waits that may hold up each guess.
constexpr int kFirstBlockerGeneration = 10'000;

struct Write {
  const FlagOperation* operation = nullptr;
  Instance at;
  /// That it is one that the wait needs.
  Term serves;
};

/// One way to end a wait: wherever `wanted` holds, one of the writes serves. `wanted` may range
/// over symbols of its own, for each value of which there is a different write.
struct Need {
  Term wanted;
  std::vector<Write> writes;
  /// If the write is in the last block to count: what is known once all have, and any one of them.
  Term known;
  std::optional<Candidate> rival;
};

class WaitProof {
 public:
  WaitProof(const ir::Kernel& kernel, const Order& order, const Channels& channels,
            const Oracle& oracle)
      : order_(order), oracle_(oracle), launch_(order.launch()), terms_(launch_.domain.terms()) {
    ir::walk(kernel, launch_.op->body,
             [&](ir::StmtId id, const ir::Stmt&) { places_.emplace(id, places_.size()); });
    for (const auto& thread_class : launch_.thread_classes) {
      for (const FlagOperation& operation : thread_class->flag_operations) {
        if (operation.is_wait()) waits_.push_back(&operation);
      }
    }
    meets_grid_ = channels.unnumbered != nullptr;
    for (const Channel& channel : channels.all) {
      in_step_ &= channel.kind == Channel::Kind::Barrier && channel.attended_by_living;
      meets_grid_ |= channel.participants.scope == ir::Scope::Grid;
    }
  }

  void run(Ledger& ledger) {
    if (waits_.empty()) return;
    std::vector<std::vector<Way>> ways;
    ways.reserve(waits_.size());
    for (const FlagOperation* wait : waits_) ways.push_back(ways_to_end(*wait));
    size_t furthest = 0;
    Term suspect = terms_.truth(true);
    for (const Rank rank : {Rank::TextThenBlock, Rank::BlockThenText, Rank::TextThenLastBlock,
                            Rank::LastBlockThenText}) {
      size_t nth = 0;
      Term open;
      while (nth < waits_.size() && (open = attempt(*waits_[nth], ways[nth], rank)).empty()) ++nth;
      if (nth == waits_.size()) {
        if (relies_on_start_order(ways, rank)) ledger.assume_start_order();
        return;
      }
      if (nth > furthest || suspect.is_true()) suspect = open;
      furthest = std::max(furthest, nth);
    }
    const FlagOperation& wait = *waits_[furthest];
    ledger.add_gap({Property::Deadlock, wait.loop,
                    std::ranges::any_of(ways[furthest], &Way::is_met)
                        ? "whether the blocks that this loop waits for can get that far"
                        : "whether this flag gets a value that ends the wait"});
    // A run of a case in which every way fails may show a hang.
    ledger.discharge(about(Claim::Wait, {wait.access->point}, "this wait ends", suspect));
  }

 private:
  /// A need, made and checked when it is first tried.
  struct Way {
    std::function<Need()> make;
    std::optional<Need> need;
    Term unmet;
    bool is_met = false;
  };

  bool holds(Term violation) const { return oracle_.refutes(violation, "wait"); }

  /// Where blocks share out the work by division, each wrong guess makes the query far harder.
  void keep_sufficient_write(Need& need) const {
    if (need.rival || !has_ladders(need.wanted)) return;
    const auto found = std::ranges::find_if(need.writes, [&](const Write& write) {
      return oracle_.solve(need.wanted && !write.serves, "wait", Effort::Refute).answer ==
             Answer::Impossible;
    });
    if (found != need.writes.end()) need.writes = {*found};
  }

  /// Empty on success, and otherwise where it fails.
  Term attempt(const FlagOperation& wait, std::vector<Way>& ways, Rank rank) const {
    Term open = wait.access->guard;
    for (Way& way : ways) {
      if (!way.need) {
        way.need = way.make();
        keep_sufficient_write(*way.need);
        way.unmet = way.need->wanted;
        if (way.need->rival) way.unmet = way.unmet && way.need->known;
        for (const Write& write : way.need->writes) way.unmet = way.unmet && !write.serves;
        way.is_met = holds(way.unmet);
      }
      const Term failure = way.is_met ? unserved(wait, *way.need, rank) : way.unmet;
      if (way.is_met && holds(failure)) return {};
      open = open && failure;
    }
    return open;
  }

  bool relies_on_start_order(std::vector<std::vector<Way>>& ways, Rank rank) {
    if (launch_.op->cooperative || launch_.ticket) return false;
    lower_blocks_start_ = false;
    for (size_t nth = 0; nth < waits_.size(); ++nth) {
      const auto serves = [&](const Way& way) {
        return way.is_met && holds(unserved(*waits_[nth], *way.need, rank));
      };
      if (std::ranges::none_of(ways[nth], serves)) return true;
    }
    return false;
  }

  std::vector<Way> ways_to_end(const FlagOperation& wait) const {
    std::vector<Way> ways;
    Flag* flag = order_.handoffs->flag_of(wait.access->buffer);
    if (flag == nullptr) return ways;
    if (flag->is_once()) {
      ways.push_back({[this, flag, &wait] { return need_of_one(*flag, wait); }});
      add_last_blocks(*flag, wait, ways);
    }
    if (flag->least(wait).empty()) return ways;
    if (flag->is_sequence() && stays(*flag, wait))
      ways.push_back({[this, flag, &wait] { return need_in_sequence(*flag, wait); }});
    if (!flag->writes().empty() && flag->is_count() && stays(*flag, wait) &&
        flag->never_wraps(wait))
      add_groups(*flag, wait, ways);
    return ways;
  }

  /// That the value at which the flag may come to rest ends the wait: either any from `least` on
  /// does, or none can follow `least` until the wait is over.
  bool stays(Flag& flag, const FlagOperation& wait) const {
    const Instance w{wait.access->point};
    const Term least = flag.least(wait);
    const Term goes_on = w.happens() && !wait.ends;
    if (holds(goes_on && flag.result(wait) >= max(least, flag.first_value(wait)))) return true;
    if (!holds((goes_on && equal(flag.result(wait), least)) ||
               (w.happens() && least < flag.first_value(wait))))
      return false;
    const bool counts = !flag.is_sequence();
    if (counts && !flag.is_bounded(wait, least)) return false;
    return std::ranges::all_of(flag.writes(), [&](const FlagOperation* write) {
      const Instance x = another(*write->access->point, ir::Scope::Grid);
      const Term is_next = equal(x(counts ? flag.gate(*write) : write->operand - 1), least);
      return holds(w.happens() && x.happens() && same_flag(*write, x, wait, w) && is_next &&
                   !order_.directly(w, x));
    });
  }

  /// Guesses at a write to the wait's element, with some axes and perhaps its thread given.
  std::vector<Instance> guesses(const FlagOperation& write, const FlagOperation& wait,
                                const Substitution& given,
                                const std::vector<Equation>& more) const {
    const Point& site = *write.access->point;
    const Instance w{wait.access->point};
    std::vector<Equation> equations = element_equations(*write.access, *wait.access, w);
    equations.insert(equations.end(), more.begin(), more.end());
    std::vector<Term> open = launch_.blocks;
    if (threads_at(site).size() > 1) open.push_back(site.thread_class->thread);
    std::erase_if(open, [&](Term symbol) { return given.binds(symbol); });
    std::vector<Instance> found;
    for (const size_t depth : {common_loops(site, *w.point), host_depth(site)}) {
      std::vector<Term> symbols = iterations_from(site, depth);
      symbols.insert(symbols.end(), open.begin(), open.end());
      Instance base{&site, given};
      if (!given.binds(site.thread_class->thread)) {
        const std::vector<int> threads = threads_at(site);
        if (threads.empty()) return {};
        base.names.bind(site.thread_class->thread, terms_.literal(threads.front()));
      }
      for (size_t nth = host_depth(site); nth < site.loops.size(); ++nth) {
        if (site.loops[nth].trips.empty()) continue;
        base.names.bind(site.loops[nth].iteration,
                        nth < depth ? w.point->loops[nth].iteration : terms_.literal(0));
      }
      Instance solved = solved_for(base, symbols, equations);
      add_new(found, solved);
      const std::vector<Term> own = iterations_from(site, depth);
      if (own.empty()) continue;
      const auto level = std::ranges::find(site.loops, own.front(), &Level::iteration);
      solved.names.bind(own.front(), solved(level->trips) - 1);
      add_new(found, std::move(solved));
    }
    return found;
  }

  void add(Need& need, const FlagOperation& write, const FlagOperation& wait, Instance x,
           Term serves) const {
    serves = x.happens() && same_flag(write, x, wait, {wait.access->point}) && serves;
    if (!serves.is_false()) need.writes.push_back({&write, std::move(x), serves});
  }

  void add_only_write(Need& need, const Flag& flag, const FlagOperation& write,
                      const FlagOperation& wait, const Instance& x) const {
    const Term value = flag.value_after(write);
    if (value.empty()) return;
    const Term stored = x(value);
    add(need, write, wait, x,
        rewrite(wait.ends, [&](Term part) { return part == wait.result ? stored : Term(); }));
  }

  Need need_of_one(const Flag& flag, const FlagOperation& wait) const {
    Need need{wait.access->guard};
    for (const FlagOperation* write : flag.writes()) {
      for (const Instance& x : guesses(*write, wait, {}, {}))
        add_only_write(need, flag, *write, wait, x);
    }
    return need;
  }

  void add_last_blocks(const Flag& flag, const FlagOperation& wait, std::vector<Way>& ways) const {
    for (const FlagOperation* write : flag.writes()) {
      if (!write->access->guard->has_calls) continue;
      for (const Instance& x : guesses(*write, wait, {}, {})) {
        for (const Handoffs::InLastBlock& last : order_.handoffs->in_last_block(x)) {
          Need need{.wanted = wait.access->guard, .known = last.known, .rival = last.rival};
          add_only_write(need, flag, *write, wait, last.instance);
          ways.push_back({[need] { return need; }});
        }
      }
    }
  }

  Need need_in_sequence(Flag& flag, const FlagOperation& wait) const {
    const Term least = flag.least(wait);
    Need need{wait.access->guard && least > flag.first_value(wait)};
    for (const FlagOperation* write : flag.writes()) {
      for (const Instance& x : guesses(*write, wait, {}, {{write->operand, least}}))
        add(need, *write, wait, x, x(write->operand) >= least);
    }
    return need;
  }

  /// `count` distinct writes, one for each value of the symbols in `given`, whose gates and amounts
  /// together make up what the wait needs.
  Need need_of_group(Flag& flag, const FlagOperation& wait, const Substitution& given, Term exists,
                     Term count, const FlagOperation* only) const {
    const Term least = flag.least(wait);
    const Term first = flag.first_value(wait);
    Need need{wait.access->guard && least > first && (exists || count <= 0)};
    const Term amount = flag.amount(only != nullptr ? *only : *flag.writes().front());
    for (const FlagOperation* write : flag.writes()) {
      if (only != nullptr && write != only) continue;
      std::vector<Instance> found = guesses(*write, wait, given, {});
      for (Instance& x :
           guesses(*write, wait, given, {{flag.earlier_writes(*write), least - first - 1}}))
        add_new(found, std::move(x));
      for (const Instance& x : found) {
        const Term each = amount.is_literal() ? amount : terms_.literal(1);
        const Term sum = count.is_literal(1) ? x(flag.amount(*write)) : count * each;
        add(need, *write, wait, x,
            count > 0 && x(flag.amount(*write)) >= each && x(flag.gate(*write)) + sum >= least);
      }
    }
    return need;
  }

  void add_groups(Flag& flag, const FlagOperation& wait, std::vector<Way>& ways) const {
    const auto any = [&](Range range) { return terms_.symbol("peer", Sort::Other, range); };
    const auto add_group = [&](const Substitution& given, Term exists, Term count,
                               const FlagOperation* only) {
      ways.push_back({[=, this, &flag, &wait] {
        return need_of_group(flag, wait, given, exists, count, only);
      }});
    };
    // Each block counts once, or once for each thread that runs one of the writes.
    struct PerBlock {
      const FlagOperation* only = nullptr;
      Substitution thread;
      Wide writes = 1;
    };
    std::vector<PerBlock> forms(1);
    for (const FlagOperation* write : flag.writes()) {
      const Point& site = *write->access->point;
      const std::vector<int> threads = threads_at(site);
      if (threads.size() < 2) continue;
      const Term thread =
          any({0, std::ssize(threads) - 1}) * (threads[1] - threads[0]) + threads[0];
      forms.push_back({write, {site.thread_class->thread, thread}, std::ssize(threads)});
    }
    for (const PerBlock& form : forms) {
      for (const Axes& axes : flag.axis_choices()) {
        Substitution all = form.thread;
        Term exists = terms_.truth(true);
        Term count = terms_.literal(form.writes);
        for (const Term axis : axes) {
          all.bind(axis, any(axis->range));
          exists = exists && all(axis) < axis->limit;
          count = count * axis->limit;
        }
        add_group(all, exists, count, form.only);
      }
    }
    // Some neighbours along one axis, or just the one before or after.
    for (const PerBlock& form : forms) {
      const Term amount = flag.amount(form.only != nullptr ? *form.only : *flag.writes().front());
      const Term many = (flag.least(wait) - flag.first_value(wait)) /
                        ((amount.is_literal() ? amount : terms_.literal(1)) * form.writes);
      for (const Term axis : launch_.blocks) {
        for (const Term count : {many, terms_.literal(1)}) {
          for (const Term base : {axis - count, axis + 1, axis - count + 1, axis, terms_.literal(0),
                                  terms_.literal(1)}) {
            const Term nth = count.is_literal(1) ? terms_.literal(0) : any({0, kUnbounded});
            Substitution some = form.thread;
            some.bind(axis, base + nth);
            add_group(some, nth < count, count * form.writes, form.only);
          }
        }
      }
    }
  }

  /// Compares two executions as if one thread ran both.
  Term is_earlier_in_text(const Instance& a, const Instance& b) const {
    Term earlier = terms_.truth(places_.at(a.point->stmt) < places_.at(b.point->stmt));
    for (size_t nth = common_loops(*a.point, *b.point); nth-- > host_depth(*a.point);) {
      const Term first = a(a.point->loops[nth].iteration);
      const Term second = b(b.point->loops[nth].iteration);
      earlier = first < second || (equal(first, second) && earlier);
    }
    return earlier;
  }

  Term has_lower_block(const Instance& a, const Instance& b) const {
    const std::vector<Term> first = a.blocks();
    const std::vector<Term> second = b.blocks();
    Term lower = terms_.truth(false);
    for (size_t nth = 0; nth < first.size(); ++nth)
      lower = first[nth] < second[nth] || (equal(first[nth], second[nth]) && lower);
    return lower;
  }

  Term ranks_lower(const Instance& a, const Instance& b, Rank rank) const {
    const bool ascends = rank == Rank::TextThenBlock || rank == Rank::BlockThenText;
    const Term by_block = ascends ? has_lower_block(a, b) : has_lower_block(b, a);
    const Term by_text = is_earlier_in_text(a, b);
    if (rank == Rank::BlockThenText || rank == Rank::LastBlockThenText)
      return by_block || (same_block(a, b) && by_text);
    return by_text || (!is_earlier_in_text(b, a) && by_block);
  }

  /// That `x` may not get to run while `w` has the lowest rank of the waits that never end.
  Term is_held_up(const Instance& x, const Instance& w, Rank rank, int& generation) const {
    Term held = terms_.truth(false);
    if (!launch_.op->cooperative) {
      const Term has_started = lower_blocks_start_ ? has_lower_block(x, w) : terms_.truth(false);
      held = !(has_started || same_cluster(w, x));
    }
    for (const FlagOperation* other : waits_) {
      Instance blocker = another(*other->access->point, ir::Scope::Grid, generation++);
      for (size_t nth = 0; nth < launch_.blocks.size() && !meets_grid_; ++nth) {
        if (launch_.blocks[nth] != launch_.rank)
          blocker.names.bind(launch_.blocks[nth], x.blocks()[nth]);
      }
      Term holds_up = blocker.happens() && !order_.directly(x, blocker);
      // Barriers that all attend open in the order of the text.
      if (in_step_) holds_up = holds_up && is_earlier_in_text(blocker, x);
      held = held || (holds_up && !ranks_lower(blocker, w, rank));
    }
    return held;
  }

  Term unserved(const FlagOperation& wait, const Need& need, Rank rank) const {
    const Instance w{wait.access->point};
    int generation = kFirstBlockerGeneration;
    Term fails = need.rival ? need.known : terms_.truth(true);
    for (const Write& write : need.writes)
      fails = fails && (!write.serves || is_held_up(write.at, w, rank, generation));
    if (need.rival) {
      fails =
          fails || (need.rival->condition && is_held_up(need.rival->instance, w, rank, generation));
    }
    return need.wanted && fails;
  }

  const Order& order_;
  const Oracle& oracle_;
  const LaunchTrace& launch_;
  Terms& terms_;
  std::vector<const FlagOperation*> waits_;
  /// Of each statement in the text.
  std::map<ir::StmtId, size_t> places_;
  bool lower_blocks_start_ = true;
  bool in_step_ = true;
  bool meets_grid_ = false;
};

}  // namespace

void prove_waits_end(const ir::Kernel& kernel, const Order& order, const Channels& channels,
                     Ledger& ledger) {
  WaitProof(kernel, order, channels, ledger.oracle()).run(ledger);
}

}  // namespace croq::verifier
