#include "verifier/value/proof.h"

#include <fmt/core.h>

#include <algorithm>

#include "verifier/value/comparison.h"
#include "verifier/value/evaluator.h"
#include "verifier/value/formulas.h"

namespace croq::verifier {
namespace {

constexpr size_t kMaxSuspects = 6;

/// What is promised for each value of some indices.
struct Promise {
  struct Index {
    Term symbol;
    const Datum* low = nullptr;
    const Datum* high = nullptr;
  };

  std::vector<Index> indices;
  /// May be null.
  const Datum* filter = nullptr;
  /// These two are equal. If there is no `expected`, `actual` is a condition.
  const Datum* actual = nullptr;
  const Datum* expected = nullptr;
  /// If `actual` is one element of an output: its place, as in `ir::TensorRef`, and its subscripts.
  std::optional<int> output;
  std::vector<const Datum*> subscripts;
  Location location;
  /// Completes "it could not be shown that".
  std::string what;
};

/// Without what follows from its linear part. One of several is then easy to show.
Term without_tile_order(Scope& scope, Term condition) {
  std::vector<Term> parts = conjuncts_of(condition);
  std::erase_if(parts, [](Term part) {
    return contains(part, [](Term inner) {
      return inner.is(Kind::Product) ||
             ((inner.is(Kind::Div) || inner.is(Kind::Mod)) && !inner[1].is_literal());
    });
  });
  const Term linear = all_of(scope.terms(), parts);
  if (linear == condition) return condition;
  const Scope::Assumption here(scope, linear);
  parts = conjuncts_of(scope.without_quotients(condition));
  std::erase_if(parts, [&](Term part) { return scope.rules_out(!part); });
  return linear && all_of(scope.terms(), parts);
}

class Prover {
 public:
  Prover(const Oracle& oracle, Data& data, std::vector<Sources*> sources)
      : oracle_(oracle),
        terms_(oracle.facts().terms()),
        data_(data),
        sources_(std::move(sources)),
        own_(*sources_[0]) {}

  void prove(const Promise& promise) {
    may_assume_fit_ = false;
    std::optional<std::string> why_not = why_not_kept(promise);
    // An integer that is right in the bits that its type has is right wherever it fits, and tests
    // ask no more.
    const ir::Type type = actual_type(promise);
    if (why_not && !ir::is_float(type) && type != ir::Type::Bool) {
      may_assume_fit_ = true;
      why_not = why_not_kept(promise);
      const std::string fits = fmt::format(
          "each value promised for `{}` fits `{}`",
          ir::to_string(own_.kernel(), ir::TensorRef{*promise.output}), ir::name_of(type));
      if (!why_not && std::ranges::count(result.assumptions, fits) == 0)
        result.assumptions.push_back(fits);
    }
    if (!why_not) {
      found_.clear();
      return;
    }
    if (!result.why_not) result.why_not = std::move(why_not);
    for (const Term suspect : std::exchange(own_.suspects, {})) add_suspect(suspect, nullptr);
    for (UnprovedObligation& suspect : std::exchange(found_, {})) {
      if (result.suspects.size() < kMaxSuspects) result.suspects.push_back(std::move(suspect));
    }
  }

  ValueProof result;

 private:
  /// One case of a promise, with symbols and atoms of its own.
  struct Case {
    Case(Prover& prover, const LaunchTrace* its_launch)
        : owner(prover),
          launch(its_launch),
          scope(prover.terms_, prover.oracle_),
          evaluator(scope, prover.data_, prover.sources_) {}

    /// Passes on its suspects if it has failed.
    bool concludes(bool holds) {
      for (const Term suspect : holds ? std::vector<Term>() : scope.suspects)
        owner.add_suspect(suspect, launch);
      return holds;
    }

    Prover& owner;
    const LaunchTrace* launch;
    Scope scope;
    Evaluator evaluator;
    /// Of the promise's indices.
    Substitution names;
  };

  /// That of the output, if the promise is of one element. Otherwise a float.
  ir::Type actual_type(const Promise& promise) const {
    const bool is_element = promise.output && own_.trace().exits.contains(*promise.output);
    return is_element ? own_.kernel()[exit_of(promise).buffer].type : ir::Type::F64;
  }

  std::optional<std::string> why_not_kept(const Promise& promise) {
    if (!is_only_stored(promise)) return attempt(promise, &Prover::as_read_by_caller);
    std::optional<std::string> why_not = attempt(promise, &Prover::write_by_write);
    const bool is_mended =
        why_not && may_overwrite(promise) && !attempt(promise, &Prover::as_read_by_caller);
    return is_mended ? std::nullopt : why_not;
  }

  std::optional<std::string> attempt(const Promise& promise,
                                     bool (Prover::*method)(const Promise&)) {
    location_ = promise.location;
    what_ = promise.what;
    try {
      if ((this->*method)(promise)) return std::nullopt;
      return fmt::format("line {}: it could not be shown that {}", location_.line, what_);
    } catch (const NotFollowed& gap) {
      return fmt::format("line {}: proofs do not follow {}",
                         (gap.location.line != 0 ? gap.location : location_).line, gap.what());
    } catch (const OutOfTime&) {
      throw;
    } catch (const TooComplex&) {
      return fmt::format("line {}: proofs do not follow so long a computation", location_.line);
    }
  }

  void add_suspect(Term violation, const LaunchTrace* launch) {
    Obligation obligation{.claim = Claim::Value, .location = location_, .violation = violation};
    if (launch != nullptr) obligation.blocks = {launch->indices};
    found_.push_back({std::move(obligation), Answer::Possible});
  }

  const Access& exit_of(const Promise& promise) const {
    return *own_.trace().exits.at(*promise.output)[0];
  }

  bool is_only_stored(const Promise& promise) const {
    if (!promise.output || !own_.trace().exits.contains(*promise.output) ||
        own_.trace().exits.at(*promise.output).size() != 1 ||
        !exit_of(promise).point->guard.is_true())
      return false;
    return std::ranges::all_of(own_.writes_of(exit_of(promise).buffer), &Sources::Write::value);
  }

  /// Whether a write that breaks the promise may be mended by a later one.
  bool may_overwrite(const Promise& promise) const {
    const std::vector<Sources::Write>& writes = own_.writes_of(exit_of(promise).buffer);
    return std::ranges::any_of(writes, [&](const Sources::Write& write) {
      const Access& access = *write.access;
      const auto is_unseen = [&](const Level& level) {
        return level.trips.empty() ? writes.size() > 1
                                   : !access.place.flat.mentions(level.iteration);
      };
      return access.point->stmt != writes[0].access->point->stmt ||
             std::ranges::any_of(access.point->loops, is_unseen);
    });
  }

  /// Assumes that the indices are an instance. If `at` is given, it is the instance's element.
  void enter(Case& one, const Promise& promise, const std::vector<Term>& at) {
    for (const Promise::Index& index : promise.indices) {
      const Term low = one.evaluator.integer(index.low, one.names);
      const Term high = one.evaluator.integer(index.high, one.names);
      const auto subscript = std::ranges::find(promise.subscripts, index.symbol, &Datum::term);
      const Range range{low->range.low, high->range.high >= kUnbounded
                                            ? kUnbounded
                                            : std::max(high->range.high - 1, low->range.low)};
      const Term value = !at.empty() && subscript != promise.subscripts.end()
                             ? at[subscript - promise.subscripts.begin()]
                             : terms_.symbol(index.symbol->name, Sort::Other, range);
      one.names.bind(index.symbol, value);
      one.scope.assume(low <= value && value < high);
    }
    if (promise.filter != nullptr)
      one.scope.assume(one.evaluator.condition(promise.filter, one.names));
    for (size_t axis = 0; axis < at.size(); ++axis)
      one.scope.assume(equal(one.evaluator.integer(promise.subscripts[axis], one.names), at[axis]));
  }

  bool is_kept(Case& one, const Promise& promise, const Datum* actual, const Substitution& names) {
    try {
      return one.concludes(agrees(one, promise, actual, names));
    } catch (const NotFollowed&) {
      one.concludes(false);
      throw;
    }
  }

  bool agrees(Case& one, const Promise& promise, const Datum* actual, const Substitution& names) {
    if (promise.expected == nullptr)
      return one.scope.refutes(!one.evaluator.condition(actual, names));
    Reals& reals = one.evaluator.reals();
    Series own_doubts = std::exchange(reals.doubts, {});
    const Series expected = one.evaluator.value(promise.expected, one.names);
    const Series allowed = std::exchange(reals.doubts, std::move(own_doubts));
    one.scope.suspects.clear();
    const Series found =
        may_assume_fit_ ? one.evaluator.low_bits(actual, names, ir::bit_width(actual_type(promise)))
                        : one.evaluator.value(actual, names);
    if (!are_equal(one.scope, found, expected)) return false;
    if (includes(one.scope, allowed, reals.doubts)) return true;
    what_ = "no quotient, root or logarithm on the way to this value is undefined";
    return false;
  }

  /// Each write stores what is promised of its element, and none is left out. That spares the
  /// values an inverse of the tile order.
  bool write_by_write(const Promise& promise) {
    const Access& exit = exit_of(promise);
    for (const Sources::Write& write : own_.writes_of(exit.buffer)) {
      const Access& access = *write.access;
      const ThreadClass& thread_class = *access.point->thread_class;
      Case one(*this, thread_class.launch);
      location_ = access.point->location;
      Substitution names;
      if (const std::vector<int> threads = threads_at(*access.point); threads.size() == 1)
        names.bind(thread_class.thread, terms_.literal(threads[0]));
      one.scope.assume(one.evaluator.lowered(access.guard, names));
      std::vector<Term> at = access.place.frame == ir::Frame::Direct
                                 ? access.place.coordinates
                                 : std::vector{access.place.flat};
      for (Term& coordinate : at) coordinate = one.evaluator.lowered(coordinate, names);
      if (access.place.frame != ir::Frame::Direct)
        at = one.evaluator.coordinates_in(at[0], exit.place.sizes);
      enter(one, promise, at);
      if (!one.scope.rules_out(terms_.truth(true)) && !is_kept(one, promise, write.value, names))
        return false;
    }
    location_ = promise.location;
    return keeps_the_rest(promise);
  }

  /// An element that nothing writes must be right as the caller passed it.
  bool keeps_the_rest(const Promise& promise) {
    Case one(*this, nullptr);
    enter(one, promise, {});
    Access read = exit_of(promise);
    Substitution at;
    Term is_inside = terms_.truth(true);
    for (size_t axis = 0; axis < read.elements.size(); ++axis) {
      const Term subscript = one.evaluator.integer(promise.subscripts[axis], one.names);
      at.bind(read.elements[axis], subscript);
      is_inside = is_inside && subscript >= 0 && subscript < read.place.sizes[axis];
    }
    if (!one.concludes(one.scope.refutes(!is_inside))) return false;
    read.place.coordinates = at(read.place.coordinates);
    read.place.flat = at(read.place.flat);
    // `uninit` has shown that a tensor of the kernel's own is written whole.
    const Datum* passed = at_entry(own_.kernel(), own_.trace(), data_, read);
    if (passed == nullptr) return true;
    std::vector<Term> hints;
    hints.reserve(promise.indices.size());
    for (const Promise::Index& index : promise.indices) hints.push_back(one.names(index.symbol));
    std::vector<Term> ways = own_.ways_to_write(read, hints);
    for (Term& way : ways) {
      way = without_tile_order(one.scope, way);
      if (ways.size() > 1 && one.scope.rules_out(!way)) return true;
    }
    const Term is_written = any_of(terms_, ways);
    if (one.scope.refutes(!is_written)) return true;
    what_ = fmt::format("each element of `{}` that is promised is written",
                        own_.kernel()[read.buffer].name);
    const std::vector<Term> suspects = one.scope.suspects;
    one.scope.assume(!is_written);
    if (agrees(one, promise, passed, {})) return true;
    one.scope.suspects = suspects;
    return one.concludes(false);
  }

  bool as_read_by_caller(const Promise& promise) {
    Case one(*this, nullptr);
    enter(one, promise, {});
    return is_kept(one, promise, promise.actual, one.names);
  }

  const Oracle& oracle_;
  Terms& terms_;
  Data& data_;
  std::vector<Sources*> sources_;
  Sources& own_;
  /// Of the attempt under way.
  bool may_assume_fit_ = false;
  Location location_;
  std::string what_;
  std::vector<UnprovedObligation> found_;
};

Promise promise_of(const ir::Contract& contract, const ir::Clause& clause, Formulas& formulas) {
  Promise promise{.location = clause.location, .what = "the value is what the contract says"};
  for (const ir::IndexRange& range : clause.ranges)
    promise.indices.push_back(
        {formulas.symbol_of(range.index), formulas.of(range.low), formulas.of(range.high)});
  if (clause.filter) promise.filter = formulas.of(clause.filter);
  const ir::Formula& subject = contract[clause.subject];
  promise.actual = formulas.of(clause.subject);
  if (subject.form != ir::Form::Operation || subject.op != ir::Op::Equal) return promise;
  const auto output_in = [&](ir::FormulaId id) {
    const ir::Formula* side = &contract[id];
    if (side->form == ir::Form::Convert && side->sort == ir::Sort::Real)
      side = &contract[side->operands[0]];
    return side->form == ir::Form::Element && side->tensor.at_exit ? side : nullptr;
  };
  const size_t side =
      output_in(subject.operands[0]) == nullptr && output_in(subject.operands[1]) != nullptr ? 1
                                                                                             : 0;
  promise.actual = formulas.of(subject.operands[side]);
  promise.expected = formulas.of(subject.operands[1 - side]);
  if (const ir::Formula* element = output_in(subject.operands[side])) {
    promise.output = element->tensor.parameter;
    for (const ir::FormulaId subscript : element->operands)
      promise.subscripts.push_back(formulas.of(subscript));
  }
  return promise;
}

/// That one output has the reference's shape, and its elements.
std::vector<Promise> promises_of(const Sources& own, const Sources& reference, int output,
                                 Data& data) {
  Promise same{
      .output = output, .location = own.kernel().location, .what = "the value is the reference's"};
  std::vector<Promise> promises;
  if (const auto exits = reference.trace().exits.find(output);
      exits != reference.trace().exits.end()) {
    const std::vector<const Access*>& mine = own.trace().exits.at(output);
    const std::vector<Term>& sizes = exits->second[0]->place.sizes;
    Terms& terms = own.trace().member.terms();
    Term is_alike = terms.truth(true);
    for (const std::vector<const Access*>& reads : {mine, exits->second}) {
      for (const Access* read : reads)
        is_alike = is_alike && pairwise_equal(terms, read->place.sizes, sizes);
    }
    promises.push_back({.actual = data.integer(indicator(is_alike)),
                        .location = same.location,
                        .what = "the results have one shape"});
    for (const Term size : sizes) {
      const Term index = terms.symbol("element", Sort::Other, {});
      same.indices.push_back({index, data.integer(terms.literal(0)), data.integer(size)});
      same.subscripts.push_back(data.integer(index));
    }
  }
  same.actual = at_exit(own.kernel(), own.trace(), data, output, same.subscripts);
  same.expected = at_exit(reference.kernel(), reference.trace(), data, output, same.subscripts);
  promises.push_back(std::move(same));
  return promises;
}

template <typename Action>
ValueProof within_time(const Action& action) {
  try {
    return action();
  } catch (const TooComplex& error) {
    return {fmt::format("proofs do not cover {}", error.what())};
  }
}

}  // namespace

ValueProof prove_contract(const Analysis& analysis) {
  return within_time([&] {
    const ir::Kernel& kernel = analysis.symbolic().kernel;
    const ir::Contract& contract = ir::contract_of(kernel);
    Data data;
    Sources sources(kernel, analysis.trace(), analysis.orders(), analysis.oracle(), data);
    Formulas formulas(kernel, analysis.trace(), analysis.setting().values, data);
    Prover prover(analysis.oracle(), data, {&sources});
    for (const ir::Clause& clause : contract.guarantees) {
      analysis.symbolic().solver.begin_task();
      prover.prove(promise_of(contract, clause, formulas));
    }
    return std::move(prover.result);
  });
}

ValueProof prove_agreement(const Analysis& analysis, const ir::Kernel& reference) {
  return within_time([&]() -> ValueProof {
    const ir::Kernel& kernel = analysis.symbolic().kernel;
    const Flow flow(reference);
    Analysis other(analysis, reference, flow);
    other.prove_concurrency();
    for (const Property property : kSafetyProperties) {
      if (const std::optional<std::string> reason = other.why_not_proved(property))
        return {fmt::format("the reference is not proved: its {}", *reason)};
    }
    Data data;
    Sources own(kernel, analysis.trace(), analysis.orders(), other.oracle(), data);
    Sources its(reference, other.trace(), other.orders(), other.oracle(), data);
    Prover prover(other.oracle(), data, {&own, &its});
    std::vector<int> outputs = ir::output_parameters(reference);
    if (reference.result) outputs.push_back(ir::TensorRef::kResult);
    for (const int output : outputs) {
      analysis.symbolic().solver.begin_task();
      for (const Promise& promise : promises_of(own, its, output, data)) prover.prove(promise);
    }
    if (!analysis.oracle().refutes(!other.oracle().facts(), name_of(Claim::Value)))
      prover.result.assumptions.push_back(
          fmt::format("the reference `{}` allows the shape", reference.name));
    for (UnprovedObligation& suspect : prover.result.suspects)
      suspect.obligation.violation = suspect.obligation.violation && other.oracle().facts();
    return std::move(prover.result);
  });
}

}  // namespace croq::verifier
