#include "verifier/logic/term.h"

#include <algorithm>
#include <iterator>

namespace croq::verifier {
namespace {

size_t hash_of(const Node& node) {
  size_t hash = static_cast<size_t>(node.kind);
  const auto mix = [&](size_t value) { hash = (hash ^ value) * 0x9e3779b97f4a7c15 + (hash >> 29); };
  for (const Term operand : node.operands) mix(operand->id);
  for (const Wide coefficient : node.coefficients) mix(static_cast<size_t>(coefficient));
  mix(static_cast<size_t>(node.constant));
  mix(reinterpret_cast<size_t>(node.function));
  return hash;
}

bool same_structure(const Node& a, const Node& b) {
  return a.kind == b.kind && a.constant == b.constant && a.function == b.function &&
         a.operands == b.operands && a.coefficients == b.coefficients;
}

}  // namespace

Term Term::operator[](size_t operand) const { return node_->operands[operand]; }
Terms& Term::terms() const { return *node_->owner; }
bool Term::is(Kind kind) const { return node_->kind == kind; }
bool Term::is_formula() const { return node_->kind >= Kind::AtMostZero; }
bool Term::is_true() const { return is(Kind::And) && node_->operands.empty(); }
bool Term::is_false() const { return is(Kind::Not) && node_->operands[0].is_true(); }
bool Term::is_literal() const { return is(Kind::Linear) && node_->operands.empty(); }
bool Term::is_literal(Wide value) const { return is_literal() && node_->constant == value; }

bool Term::mentions(Term symbol) const {
  return std::find(node_->symbols.begin(), node_->symbols.end(), symbol) != node_->symbols.end();
}

bool Term::depends_only_on_shape() const {
  return !node_->has_calls && std::all_of(node_->symbols.begin(), node_->symbols.end(),
                                          [](Term symbol) { return symbol->sort == Sort::Shape; });
}

bool Older::operator()(Term a, Term b) const { return a->id < b->id; }

Node& Terms::add(Node node) {
  if (nodes_.size() >= kMaxTerms) throw TooComplex();
  node.id = nodes_.size();
  node.owner = this;
  return nodes_.emplace_back(std::move(node));
}

Term Terms::intern(Node node) {
  const size_t hash = hash_of(node);
  for (auto [it, end] = by_hash_.equal_range(hash); it != end; ++it) {
    if (same_structure(*it->second, node)) return Term(it->second);
  }
  node.has_calls = node.kind == Kind::Call;
  for (const Term operand : node.operands) {
    std::vector<Term> merged;
    std::set_union(node.symbols.begin(), node.symbols.end(), operand->symbols.begin(),
                   operand->symbols.end(), std::back_inserter(merged), Older());
    node.symbols = std::move(merged);
    node.has_calls |= operand->has_calls;
    node.depth = std::max(node.depth, operand->depth + 1);
  }
  if (node.depth > kMaxTermDepth) throw TooComplex();
  const Node& added = add(std::move(node));
  by_hash_.emplace(hash, &added);
  return Term(&added);
}

Term Terms::literal(Wide value) {
  if (magnitude(value) >= kUnbounded) throw TooComplex();
  return intern({.kind = Kind::Linear, .constant = value, .range = {value, value}});
}

Term Terms::truth(bool value) {
  if (true_.empty()) true_ = intern({.kind = Kind::And, .range = {0, 1}});
  if (!value && false_.empty()) false_ = !true_;
  return value ? true_ : false_;
}

Term Terms::symbol(std::string name, Sort sort, Range range, Term limit) {
  Node& node = add({.kind = Kind::Symbol,
                    .range = range,
                    .name = std::move(name),
                    .sort = sort,
                    .limit = limit});
  node.symbols = {Term(&node)};
  return Term(&node);
}

Term Terms::twin(Term original, int generation) {
  Term& known = twins_[{original->id, generation}];
  if (known.empty()) known = symbol(original->name, original->sort, original->range);
  return known;
}

Term Terms::parameter(size_t nth) {
  while (parameters_.size() <= nth) parameters_.push_back(symbol("x", Sort::Other, {}));
  return parameters_[nth];
}

Function& Terms::function(std::string name, Range range) {
  const std::string unique = std::move(name) + "!" + std::to_string(functions_.size());
  return functions_.emplace_back(Function{.name = unique, .range = range});
}

Term Terms::call(const Function& callee, std::vector<Term> arguments) {
  Range range = callee.range;
  if (!callee.summand.empty()) {
    const Range steps = arguments.back()->range;
    if (steps.high <= 0) return literal(0);
    range = Range{std::max<Wide>(steps.low, 0), steps.high} * callee.summand_range;
  }
  return intern(
      {.kind = Kind::Call, .operands = std::move(arguments), .function = &callee, .range = range});
}

const Function& Terms::prefix_sum(Term summand, size_t arity, Range summand_range) {
  std::vector<const Function*>& known = sums_[summand];
  for (const Function* sum : known) {
    if (sum->parameters.size() == arity && sum->summand_range == summand_range) return *sum;
  }
  Function& sum = function("sum", {0, kUnbounded});
  for (size_t nth = 0; nth < arity; ++nth) sum.parameters.push_back(parameter(nth));
  sum.summand = summand;
  sum.summand_range = summand_range;
  known.push_back(&sum);
  return sum;
}

}  // namespace croq::verifier
