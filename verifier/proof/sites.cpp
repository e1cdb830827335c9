#include "verifier/proof/sites.h"

#include <algorithm>

#include "verifier/logic/quotients.h"

namespace croq::verifier {
namespace {

/// Keeps the unknowns apart from the generations that the proofs use.
constexpr int kUnknownGeneration = 3;

}  // namespace

size_t common_loops(const Point& a, const Point& b) {
  return std::ranges::mismatch(a.loops, b.loops, {}, &Level::stmt, &Level::stmt).in1 -
         a.loops.begin();
}

void add_new(std::vector<Instance>& instances, Instance instance) {
  const auto is_same = [&](const Instance& other) {
    return other.point == instance.point && other.names.values() == instance.names.values();
  };
  if (std::ranges::none_of(instances, is_same)) instances.push_back(std::move(instance));
}

std::vector<Instance> executions_near(const Point& site, const Instance& anchor, Side side,
                                      const std::vector<const Instance*>& threads) {
  Terms& terms = anchor.terms();
  const ThreadClass& thread_class = *site.thread_class;
  const std::vector<int> able = threads_at(site);
  std::vector<Term> runners;
  for (const Instance* other : threads) {
    if (able.size() < 2 || &other->thread_class() != &thread_class) continue;
    // It may be one thread of each warp.
    const int step = able[1] - able[0];
    runners.push_back(other->thread() / step * step + able[0] % step);
  }
  if (runners.empty() && !able.empty()) runners.push_back(terms.literal(able.front()));
  const size_t common = common_loops(site, *anchor.point);
  std::vector<Instance> found;
  // Loop `moved` is one iteration away, and those inside it are at their near ends.
  const auto add = [&](Term thread, size_t moved) {
    Instance at{&site, Substitution(thread_class.launch->blocks, anchor.blocks())};
    at.names.bind(thread_class.thread, thread);
    for (size_t nth = host_depth(site); nth < site.loops.size(); ++nth) {
      const Level& loop = site.loops[nth];
      if (loop.trips.empty()) continue;
      Term value = side == Side::After ? terms.literal(0) : at(loop.trips) - 1;
      if (nth < common && nth <= moved) value = anchor(anchor.point->loops[nth].iteration);
      if (nth == moved) value = value + (side == Side::After ? 1 : -1);
      at.names.bind(loop.iteration, value);
    }
    if (!at.happens().is_false()) add_new(found, std::move(at));
  };
  for (const Term thread : runners) {
    add(thread, site.loops.size());
    for (size_t moved = common; moved-- > host_depth(site);) {
      if (!site.loops[moved].trips.empty()) add(thread, moved);
    }
  }
  return found;
}

Instance solved_for(const Instance& guess, const std::vector<Term>& symbols,
                    std::vector<Equation> equations) {
  Terms& terms = guess.terms();
  Substitution names = guess.names;
  TermMap<Term> defaults;
  for (const Term symbol : symbols) {
    const Term unknown = terms.twin(symbol, kUnknownGeneration);
    defaults[unknown] = guess(symbol);
    names.bind(symbol, unknown);
  }
  for (const Term condition : conjuncts_of(guess.point->when)) {
    if (condition.is(Kind::IsZero) && !condition->has_calls)
      equations.push_back({condition[0], terms.literal(0)});
  }
  for (Equation& equation : equations) equation.pattern = names(equation.pattern);
  const Substitution solution = invert(std::move(equations), defaults, names(guess.point->when));
  Instance solved{guess.point};
  for (const auto& [symbol, value] : names.values()) solved.names.bind(symbol, solution(value));
  return solved;
}

std::vector<Term> iterations_from(const Point& site, size_t depth) {
  std::vector<Term> iterations;
  for (size_t nth = depth; nth < site.loops.size(); ++nth) {
    if (!site.loops[nth].trips.empty()) iterations.push_back(site.loops[nth].iteration);
  }
  return iterations;
}

std::vector<Equation> element_equations(const Access& site, const Access& other,
                                        const Instance& at) {
  if (site.place.frame != ir::Frame::Direct || other.place.frame != ir::Frame::Direct)
    return {{site.place.flat, at(other.place.flat)}};
  std::vector<Equation> equations;
  equations.reserve(site.place.coordinates.size());
  for (size_t axis = 0; axis < site.place.coordinates.size(); ++axis)
    equations.push_back({site.place.coordinates[axis], at(other.place.coordinates[axis])});
  return equations;
}

std::vector<Equation> equations_for(const Place& written, const Place& read) {
  std::vector<Term> targets = read.coordinates;
  const bool one_frame = written.frame == read.frame && written.frame != ir::Frame::Strided &&
                         written.sizes == read.sizes && written.offset == read.offset;
  if (!one_frame) {
    if (written.frame == ir::Frame::Strided || !written.offset.depends_only_on_shape()) {
      return {{written.flat, read.flat}};
    }
    targets = coordinates_of(read.flat - written.offset, written.sizes);
  }
  std::vector<Equation> equations;
  equations.reserve(targets.size());
  for (size_t axis = 0; axis < targets.size(); ++axis) {
    equations.push_back({written.coordinates[axis], targets[axis]});
  }
  return equations;
}

std::vector<Term> block_by_element(const Access& access) {
  const Place& place = access.place;
  const auto divides = [](Term part) {
    return (part.is(Kind::Div) || part.is(Kind::Mod)) && !part[1].is_literal();
  };
  if (place.frame != ir::Frame::Direct || place.flat->has_calls || !contains(place.flat, divides))
    return {};
  Terms& terms = place.flat.terms();
  TermMap<Term> defaults;
  for (const Term symbol : symbols_of(access)) defaults[symbol] = terms.literal(symbol->range.low);
  std::vector<Term> element;
  std::vector<Equation> equations;
  equations.reserve(place.coordinates.size());
  for (const Term coordinate : place.coordinates)
    equations.push_back({coordinate, element.emplace_back(terms.parameter(element.size()))});
  const std::vector<Term>& blocks = access.point->thread_class->launch->blocks;
  std::vector<Term> owner = invert(std::move(equations), defaults, terms.truth(true))(blocks);
  const Term returns =
      pairwise_equal(terms, Substitution(element, place.coordinates)(owner), blocks);
  return rejoined(returns).is_true() ? owner : std::vector<Term>();
}

Term same_execution(const Instance& a, const Instance& b) {
  if (a.point != b.point) return a.terms().truth(false);
  return same_thread(a, b) && same_iteration(a, b);
}

}  // namespace croq::verifier
