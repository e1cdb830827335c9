#include "verifier/value/sources.h"

#include <algorithm>

#include "verifier/logic/quotients.h"
#include "verifier/proof/handoffs.h"
#include "verifier/proof/proofs.h"
#include "verifier/value/resolution.h"

namespace croq::verifier {

Sources::Sources(const ir::Kernel& kernel, const Trace& trace, const std::vector<Order*>& orders,
                 const Oracle& oracle, Data& data)
    : kernel_(kernel),
      trace_(trace),
      oracle_(oracle),
      data_(data),
      steps_(trace.member.terms(), data),
      schedule_(kernel, trace, orders) {
  for (Order* order : orders)
    equal_stores_[order] = std::make_unique<EqualStores>(kernel, trace, *order, oracle);
  for (const ThreadClass* thread_class : trace.thread_classes())
    meanings_.insert(thread_class->meanings.begin(), thread_class->meanings.end());
}

bool Sources::has(const Access& access) const {
  return std::ranges::count(trace_.thread_classes(), access.point->thread_class) > 0;
}

const Datum* Sources::value_of(const Access& read) {
  const Datum*& value = values_[&read];
  if (value == nullptr) value = Resolution(*this, read).run();
  return value;
}

const Datum* Sources::meaning_of(Term call) const {
  const auto found = meanings_.find(call);
  return found == meanings_.end() ? nullptr : found->second;
}

Sources::Write Sources::describe(const Access& access) {
  const ir::Buffer& buffer = kernel_[access.buffer];
  const ir::Stmt& stmt = kernel_[access.point->stmt];
  if (access.mode == Access::Mode::Accumulate)
    return {&access, nullptr, Step{.change = access.datum}};
  if (const auto* atomic = std::get_if<ir::Atomic>(&stmt.op)) {
    switch (atomic->op) {
      case ir::AtomicOp::Add: return {&access, nullptr, Step{ir::Op::Add, access.datum}};
      case ir::AtomicOp::Max: return {&access, nullptr, Step{ir::Op::Max, access.datum}};
      case ir::AtomicOp::Min: return {&access, nullptr, Step{ir::Op::Min, access.datum}};
      case ir::AtomicOp::Sub: {
        const Datum* zero = data_.zero(access.guard.terms(), buffer.type);
        return {&access, nullptr,
                Step{.change = data_.operation(ir::Op::Sub, *zero, {zero, access.datum})}};
      }
      case ir::AtomicOp::Store:
      case ir::AtomicOp::Exchange: return {&access, access.datum};
      default: return {&access, data_.unknown(buffer.type, stmt.location, "this atomic")};
    }
  }
  if (buffer.storage == ir::Storage::Local && access.participants.scope != ir::Scope::Thread &&
      !(std::holds_alternative<ir::Fill>(stmt.op)))
    return {&access, data_.unknown(buffer.type, stmt.location,
                                   "a tile that threads put in their local memory together")};
  const auto repeats = [](const Level& level) { return !level.trips.empty(); };
  if (std::ranges::none_of(access.point->loops, repeats)) return {&access, access.datum};
  const auto is_old = [&](const Datum& part) {
    return part.kind == Datum::Kind::Read && part.access->load &&
           part.access->buffer == access.buffer && part.access->point->stmt == access.point->stmt &&
           shared_depth(*part.access->point, *access.point) == access.point->loops.size() &&
           part.access->place.flat == access.place.flat;
  };
  return {&access, access.datum, steps_.of(access.datum, buffer.type, is_old)};
}

const std::vector<Sources::Write>& Sources::writes_of(ir::BufferId buffer) {
  const auto [entry, is_new] = writes_.try_emplace(buffer);
  for (const ThreadClass* thread_class :
       is_new ? trace_.thread_classes() : std::vector<const ThreadClass*>()) {
    for (const Access& access : thread_class->accesses) {
      // An atomic load has no operand.
      if (access.buffer == buffer && access.mode != Access::Mode::Read &&
          (access.mode != Access::Mode::Atomic || access.datum != nullptr))
        entry->second.push_back(describe(access));
    }
  }
  return entry->second;
}

void Sources::explain(const Execution& execution) {
  const Access& access = *execution.access;
  for (const Term whole : {access.guard, access.place.flat}) {
    if (!whole->has_calls) continue;
    visit(whole, [&](Term part) {
      const Datum* meaning = part.is(Kind::Call) ? meaning_of(part) : nullptr;
      if (meaning != nullptr && !meanings_.contains(execution.at(part)))
        meanings_[execution.at(part)] = data_.at(meaning, execution.at.names);
    });
  }
}

Term Sources::are_one_write(const Execution& a, const Execution& b) {
  Terms& terms = a.at.terms();
  Term same = terms.truth(a.access == b.access);
  for (const Term symbol : same.is_true() ? symbols_of(*a.access) : std::vector<Term>())
    same = same && equal(a.at(symbol), b.at(symbol));
  const Order* order = schedule_.order_of(*a.access);
  if (order == nullptr || is_private(kernel_[a.access->buffer]) ||
      order != schedule_.order_of(*b.access))
    return same;
  return same || (schedule_.in_one_launch(a, b) &&
                  equal_stores_.at(order)->are_one_write(*a.access, a.at, *b.access, b.at));
}

bool Sources::grant_wants() {
  bool is_better = false;
  for (const auto& [order, stores] : equal_stores_) is_better |= stores->grant_wants();
  return is_better;
}

std::vector<Term> Sources::ways_to_write(const Access& read, const std::vector<Term>& hints) {
  const Writers writers(kernel_, schedule_, read);
  std::vector<Term> ways;
  for (const Write& write : writes_of(read.buffer)) {
    const Access& access = *write.access;
    std::vector<Substitution> options(1);
    for (const Term symbol : symbols_of(access)) {
      bool is_in_call = false;
      visit(access.place.flat,
            [&](Term part) { is_in_call |= part.is(Kind::Call) && part.mentions(symbol); });
      for (const Term hint : is_in_call ? hints : std::vector<Term>())
        options.emplace_back(symbol, hint);
    }
    std::vector<Execution> guesses = writers.by_shares(access);
    if (!guesses.empty()) options.clear();
    for (const Substitution& fixed : options) guesses.push_back(writers.solved(access, fixed));
    for (const Execution& guess : guesses) {
      const auto stores = [&](const Instance& at) {
        return rejoined(Execution{&access, at}.happens() &&
                        same_element(access, at, read, {read.point}));
      };
      ways.push_back(stores(guess.at));
      const Order* order = schedule_.order_of(access);
      if (order == nullptr || !access.guard->has_calls) continue;
      for (const Handoffs::InLastBlock& last : order->handoffs->in_last_block(guess.at))
        ways.push_back(!last.known || stores(last.instance));
    }
  }
  return ways;
}

}  // namespace croq::verifier
