#include "verifier/value/writers.h"

#include <algorithm>

#include "ir/fragment_layout.h"
#include "verifier/logic/ladders.h"
#include "verifier/proof/proofs.h"
#include "verifier/proof/sites.h"
#include "verifier/value/series.h"
#include "verifier/value/unify.h"

namespace croq::verifier {
namespace {

/// Apart from the generations of the other proofs.
constexpr int kAnyGeneration = 6;
constexpr int kUnknownGeneration = 7;
constexpr int kLastGeneration = 8;
constexpr Wide kMaxSlots = 16;
/// How far a role may be ahead of another that has a loop to match.
constexpr int kMaxLead = 2;

/// The number of slots in which the iteration takes turns, or 1.
Wide slots_of(const Access& write, Term iteration) {
  Wide slots = 1;
  visit(write.place.flat, [&](Term part) {
    if (part.is(Kind::Mod) && part[1].is_literal() && part.mentions(iteration) &&
        part[1]->constant <= kMaxSlots)
      slots = std::max(slots, part[1]->constant);
  });
  return slots;
}

/// How many loops, from the outermost, may be in the same iteration in both.
size_t matching_loops(const Point& a, const Point& b) {
  for (size_t nth = 0; nth < common_loops(a, b); ++nth) {
    if (equal(a.loops[nth].iteration, b.loops[nth].iteration).is_false()) return nth;
  }
  return common_loops(a, b);
}

/// Its loops from this depth in which its thread class meets other threads.
std::vector<const Level*> synchronised_loops(const Point& point, size_t depth) {
  std::vector<const Level*> loops;
  const ThreadClass& own = *point.thread_class;
  for (size_t nth = depth; nth < point.loops.size(); ++nth) {
    const auto is_inside = [&](const Point* other) { return shared_depth(*other, point) > nth; };
    const auto signals = [&](const Sync& sync) {
      return sync.op != Sync::Op::Mma && sync.op != Sync::Op::WaitMma && is_inside(sync.point);
    };
    const auto meets = [&](const Meeting& one) {
      return one.is_barrier && one.participants.scope >= ir::Scope::Block && is_inside(one.point);
    };
    if (std::ranges::any_of(own.syncs, signals) || std::ranges::any_of(own.meetings, meets))
      loops.push_back(&point.loops[nth]);
  }
  return loops;
}

/// Each block takes `size` steps in a row, of which `steps` make a tile.
struct Share {
  Term block;
  Term size;
  Term steps;
  Term tile;
};

/// If the write's tile counts on from `(block * size + ...) / steps`.
std::optional<Share> share_of(const Access& write) {
  const LaunchTrace* launch = write.point->thread_class->launch;
  if (launch == nullptr || !has_ladders(write.place.flat)) return std::nullopt;
  std::optional<Share> found;
  const std::vector<Term> iterations = iterations_from(*write.point, 0);
  visit(write.place.flat, [&](Term sum) {
    if (found || !sum.is(Kind::Linear)) return;
    const auto end = std::ranges::find_if(sum->operands, is_hard_quotient);
    const auto turn = std::ranges::find_first_of(sum->operands, iterations);
    if (end == sum->operands.end() || turn == sum->operands.end()) return;
    const Polynomial parts(sum);
    const bool goes_up = (parts.monomials.at(*end) > 0) == (parts.monomials.at(*turn) > 0);
    visit((*end)[0], [&](Term product) {
      if (!product.is(Kind::Product)) return;
      const auto block = std::ranges::find_first_of(product->operands, launch->blocks);
      if (block == product->operands.end()) return;
      const Term size = Substitution(*block, sum.terms().literal(1))(product);
      if (size->range.low > 0)
        found = {*block, size, (*end)[1], goes_up ? *end + *turn : *end - *turn};
    });
  });
  return found;
}

}  // namespace

bool uses_ring(const Access& write) {
  return std::ranges::any_of(iterations_from(*write.point, 0),
                             [&](Term iteration) { return slots_of(write, iteration) > 1; });
}

bool Writers::is_near(const Access& write) const {
  return write.point->thread_class->launch == read_.point->thread_class->launch;
}

/// Each thread is traced as if it held a whole fragment. That will do for what all its holders
/// compute alike, but any other element is what its true holder made it.
bool Writers::is_by_owner(const Access& write) const {
  const ir::Buffer& buffer = kernel_[write.buffer];
  if (buffer.storage != ir::Storage::Fragment || buffer.owner == ir::Scope::Thread) return false;
  const ir::Stmt& stmt = kernel_[write.point->stmt];
  const auto* fill = std::get_if<ir::Fill>(&stmt.op);
  return fill != nullptr ? kernel_[fill->value].op != ir::Op::Literal
                         : write.participants.scope == ir::Scope::Thread;
}

bool Writers::can_supply(const Access& write) const {
  const ir::Buffer& buffer = kernel_[write.buffer];
  if (is_private(buffer) && !is_by_owner(write))
    return write.point->thread_class == read_.point->thread_class;
  return buffer.storage == ir::Storage::Global || is_near(write);
}

Substitution Writers::fixed_for(const Access& write) const {
  Substitution fixed;
  const ir::Buffer& buffer = kernel_[write.buffer];
  const ThreadClass& own = *write.point->thread_class;
  if (buffer.storage == ir::Storage::Global || own.launch == nullptr) return fixed;
  for (const Term block : own.launch->blocks) fixed.bind(block, block);
  for (size_t nth = 0; nth < host_depth(*write.point); ++nth) {
    const Level& level = write.point->loops[nth];
    if (!level.trips.empty()) fixed.bind(level.iteration, level.iteration);
  }
  if (is_private(buffer)) fixed.bind(own.thread, Instance{read_.point}.thread());
  return fixed;
}

void Writers::bind_owner(Execution& execution) const {
  const Access& write = *execution.access;
  if (!is_by_owner(write)) return;
  const ir::Buffer& buffer = kernel_[write.buffer];
  const bool is_matrix = buffer.shape.size() - buffer.array_rank == 2;
  const std::vector<Term>& at = read_.place.coordinates;
  const Term row = at[at.size() - (is_matrix ? 2 : 1)];
  const Term reader = Instance{read_.point}.thread();
  const int size = ir::unit_size(buffer.owner, ir::kWarpSize);
  const Term owner =
      reader / size * size + row / ir::kSlabRows % (size / ir::kWarpSize) * ir::kWarpSize +
      row % 8 * ir::kLanesPerRow + (is_matrix ? at.back() / 2 : reader) % ir::kLanesPerRow;
  execution.at.names.bind(write.point->thread_class->thread, owner);
}

/// The thread that holds an element follows from it, and says nothing of the other symbols.
Term Writers::conditions_of(const Access& write) const {
  std::vector<Term> conditions = conjuncts_of(write.point->when);
  std::erase_if(conditions, [&](Term one) {
    return is_by_owner(write) && one.mentions(write.point->thread_class->thread);
  });
  return all_of(terms_, conditions);
}

Execution Writers::any_execution(const Access& write) const {
  Execution any{&write, {write.point, fixed_for(write)}};
  for (const Term symbol : symbols_of(write)) {
    if (!any.at.names.binds(symbol)) any.at.names.bind(symbol, terms_.twin(symbol, kAnyGeneration));
  }
  bind_owner(any);
  return any;
}

Writers::Pairs Writers::pairs_of(const Access& write) const {
  Pairs pairs;
  const Point& own = *write.point;
  const Point& reader = *read_.point;
  const auto pair = [&](const Level& level, const Level& other) {
    if (!level.trips.empty()) pairs.emplace_back(level.iteration, other.iteration);
  };
  const size_t common = matching_loops(own, reader);
  for (size_t nth = 0; nth < common; ++nth) pair(own.loops[nth], reader.loops[nth]);
  if (!is_near(write) || own.thread_class == reader.thread_class ||
      is_private(kernel_[write.buffer]))
    return pairs;
  const std::vector<const Level*> mine = synchronised_loops(own, common);
  const std::vector<const Level*> theirs = synchronised_loops(reader, common);
  for (size_t nth = 0; nth < std::min(mine.size(), theirs.size()); ++nth)
    pair(*mine[nth], *theirs[nth]);
  return pairs;
}

Execution Writers::guess(const Access& write, const Substitution& fixed,
                         const Pairs& defaults) const {
  const ThreadClass& own = *write.point->thread_class;
  Substitution names = fixed_for(write);
  for (const auto& [symbol, value] : fixed.values()) {
    if (!names.binds(symbol)) names.bind(symbol, value);
  }
  TermMap<Term> unknowns;
  const auto leave_open = [&](Term symbol, Term value) {
    if (names.binds(symbol)) return;
    names.bind(symbol, terms_.twin(symbol, kUnknownGeneration));
    unknowns[names(symbol)] = value;
  };
  for (const auto& [iteration, value] : defaults) leave_open(iteration, value);
  for (const Level& level : write.point->loops) {
    if (!level.trips.empty())
      leave_open(level.iteration, terms_.twin(level.iteration, kLastGeneration));
  }
  if (own.launch != nullptr) {
    const std::vector<int> able = threads_at(*write.point);
    const bool is_own = &own == read_.point->thread_class && able.size() == own.threads.size();
    leave_open(own.thread, is_own ? Instance{read_.point}.thread()
                                  : terms_.literal(able.empty() ? own.threads[0] : able[0]));
    for (const Term block : own.launch->blocks)
      leave_open(block, is_near(write) ? block : terms_.literal(0));
  }
  for (const Term element : write.elements) leave_open(element, terms_.literal(0));

  std::vector<Equation> equations = equations_for(write.place, read_.place);
  for (Equation& equation : equations) equation.pattern = names(equation.pattern);
  const Substitution solution = unify(equations, unknowns, names(conditions_of(write)));
  Execution found{&write, {write.point}};
  for (const auto& [symbol, value] : names.values()) found.at.names.bind(symbol, solution(value));
  bind_owner(found);
  // A loop of which nothing is known is at its end.
  for (const Level& level : write.point->loops) {
    if (level.trips.empty()) continue;
    const Term last = terms_.twin(level.iteration, kLastGeneration);
    const Term count = Substitution(last, terms_.literal(0))(found.at(level.trips));
    const Substitution at_end(last, max(count - 1, 0));
    const TermMap<Term> values = found.at.names.values();
    for (const auto& [symbol, value] : values) found.at.names.bind(symbol, at_end(value));
  }
  return found;
}

Execution Writers::in_step(const Access& write) const {
  Substitution fixed;
  for (const auto& [iteration, value] : pairs_of(write)) fixed.bind(iteration, value);
  if (is_near(write) && write.point->thread_class->launch != nullptr) {
    for (const Term block : write.point->thread_class->launch->blocks) fixed.bind(block, block);
  }
  return guess(write, fixed, {});
}

Execution Writers::solved(const Access& write, const Substitution& fixed) const {
  return guess(write, fixed, pairs_of(write));
}

Execution Writers::at_start(const Access& write) const {
  Substitution fixed;
  for (const Term iteration : iterations_from(*write.point, host_depth(*write.point)))
    fixed.bind(iteration, terms_.literal(0));
  return guess(write, fixed, {});
}

std::vector<Execution> Writers::by_shares(const Access& write) const {
  const std::optional<Share> share = share_of(write);
  if (!share) return {};
  const Term tile = solved(write, {share->block, terms_.literal(0)}).at(share->tile);
  const Term first = tile * share->steps;
  return {solved(write, {share->block, (first + share->steps - 1) / share->size}),
          solved(write, {share->block, first / share->size})};
}

std::vector<Execution> Writers::further(const Access& write) const {
  std::vector<Execution> found;
  const Pairs pairs = pairs_of(write);
  const size_t common = matching_loops(*write.point, *read_.point);
  Substitution outer;
  size_t paired = 0;
  for (size_t nth = 0; nth < write.point->loops.size(); ++nth) {
    const Level& level = write.point->loops[nth];
    if (level.trips.empty()) continue;
    const bool is_paired = paired < pairs.size() && pairs[paired].first == level.iteration;
    const Wide slots = slots_of(write, level.iteration);
    if (!is_paired && slots == 1) continue;
    const Term near = is_paired ? pairs[paired++].second : outer(level.trips) - 1;
    const bool may_lead = !is_paired || nth >= common;
    for (Wide step = may_lead ? (is_paired ? kMaxLead : 0) : -1; step >= -slots; --step) {
      Substitution fixed = outer;
      fixed.bind(level.iteration, near + step);
      const auto is_own = [&](const auto& entry) {
        return std::ranges::any_of(entry.second->symbols, [&](Term one) {
          return one->sort != Sort::Shape && std::ranges::count(symbols_of(read_), one) == 0;
        });
      };
      if (std::ranges::none_of(fixed.values(), is_own)) found.push_back(guess(write, fixed, {}));
    }
    outer.bind(level.iteration, near);
  }
  add_by_counts(write, found);
  return found;
}

/// The write is mostly the one whose release the read has last acquired, or the one before.
void Writers::add_by_counts(const Access& write, std::vector<Execution>& found) const {
  const Order* order = schedule_.order_of(write);
  if (schedule_.follows_text(write, read_) ||
      write.point->thread_class == read_.point->thread_class)
    return;
  for (const Channel& channel : order->channels()) {
    if (!channel.slot.empty() || channel.counts_of(*write.point->thread_class).releases.empty() ||
        channel.counts_of(*read_.point->thread_class).acquires.empty())
      continue;
    for (const int age : {1, 2}) {
      const Equation counts{channel.released({write.point}), channel.acquired({read_.point}) - age};
      Substitution fixed;
      TermMap<Term> unknowns;
      Substitution apart;
      for (const Term iteration : iterations_from(*write.point, host_depth(*write.point))) {
        if (!counts.pattern.mentions(iteration)) continue;
        apart.bind(iteration, terms_.twin(iteration, kUnknownGeneration));
        unknowns[apart(iteration)] = terms_.literal(0);
      }
      const Substitution solution =
          unify({{apart(counts.pattern), counts.value}}, unknowns, apart(write.point->when));
      for (const auto& [iteration, unknown] : apart.values())
        fixed.bind(iteration, solution(unknown));
      if (!unknowns.empty() && !counts.pattern.mentions(write.point->thread_class->thread))
        found.push_back(guess(write, fixed, {}));
    }
  }
}

Execution Writers::every_execution(const Access& write, size_t loops, bool solves,
                                   std::vector<std::pair<Term, Term>>& free) const {
  Substitution fixed = fixed_for(write);
  for (size_t nth = 0; nth < std::min(loops, matching_loops(*write.point, *read_.point)); ++nth) {
    const Level& level = write.point->loops[nth];
    if (!level.trips.empty()) fixed.bind(level.iteration, read_.point->loops[nth].iteration);
  }
  // Each of the others counts from 0 in a new symbol, until an equation gives it a value.
  TermMap<Term> counters;
  Substitution names = fixed;
  TermMap<Term> unknowns;
  for (const Term symbol : symbols_of(write)) {
    if (fixed.binds(symbol)) continue;
    const Range range = symbol->range;
    counters[symbol] = terms_.symbol(symbol->name, Sort::Other, {0, range.high - range.low});
    names.bind(symbol, terms_.twin(symbol, kUnknownGeneration));
    unknowns[names(symbol)] = counters[symbol] + range.low;
  }
  std::vector<Equation> equations;
  if (solves) equations = equations_for(write.place, read_.place);
  for (Equation& equation : equations) equation.pattern = names(equation.pattern);
  const Substitution solution =
      unify(equations, unknowns, solves ? names(conditions_of(write)) : terms_.truth(true));
  Execution every{&write, {write.point, fixed}};
  std::vector<Term> solved;
  for (const auto& [symbol, counter] : counters) {
    if (solution(names(symbol)) != unknowns.at(names(symbol))) solved.push_back(counter);
  }
  for (const auto& [symbol, counter] : counters) {
    const Term value = solution(names(symbol));
    const bool is_free = std::ranges::count(solved, counter) == 0 || mentions_any(value, solved);
    every.at.names.bind(symbol, is_free ? unknowns.at(names(symbol)) : value);
    if (is_free) free.emplace_back(symbol, counter);
  }
  bind_owner(every);
  return every;
}

}  // namespace croq::verifier
