// Records what each statement computes, for the proof of `value`. No other proof sees it.

#include <algorithm>
#include <array>

#include "ir/arithmetic.h"
#include "ir/fragment_layout.h"
#include "ir/query.h"
#include "verifier/trace/tracer.h"

namespace croq::verifier {
namespace {

using ir::Op;

/// As contracts call them. Empty if they have none.
constexpr std::array<std::string_view, ir::kMathFunctionCount> kFunctionNames = {
    "abs",     "acos",  "asin", "atan", "atan2",    "ceil",  "cos", "cosh", "exp",   "exp2",
    "expm1",   "floor", "gelu", "",     "log",      "log1p", "pow", "",     "round", "rsqrt",
    "sigmoid", "sign",  "sin",  "sinh", "softplus", "sqrt",  "tan", "tanh", "erf",   "log2"};

bool is_plain(const Value& value) {
  return !value.term.empty() && value.overflowed.is_false() && !value.term->has_calls;
}

bool same_iterations(const std::vector<Level>& a, const std::vector<Level>& b) {
  return std::ranges::equal(a, b, {}, &Level::iteration, &Level::iteration);
}

bool is_row_vector(const ir::Buffer& buffer) {
  return buffer.storage == ir::Storage::Fragment && buffer.shape.size() - buffer.array_rank == 1;
}

}  // namespace

const Datum* Tracer::unfollowed(ir::Type type, std::string what) const {
  return trace_.data.unknown(type, stmt_ ? here() : kernel_.location, std::move(what));
}

const Datum* Tracer::datum_of(ir::VariableId variable, const Binding& bound) const {
  const ir::Type type = kernel_[variable].type;
  const bool has_term = !ir::is_float(type) && !bound.value.term.empty();
  if (bound.datum != nullptr && !(has_term && is_plain(bound.value))) return bound.datum;
  const Datum* anything = unfollowed(type, "the value of `" + kernel_[variable].name + "`");
  return has_term ? trace_.data.select(bound.value.overflowed, anything,
                                       trace_.data.integer(bound.value.term, type))
                  : anything;
}

const Datum* Tracer::datum_of(ir::ExprId id) {
  if (!follows_values()) return nullptr;
  std::map<ir::ExprId, const Datum*> done;
  const auto make = [&](const auto& self, ir::ExprId part) -> const Datum* {
    if (const auto known = done.find(part); known != done.end()) return known->second;
    const ir::Expr& expr = kernel_[part];
    const auto value = values_.find({part.index(), at_.path->id});
    if (!ir::is_float(expr.type) && value != values_.end() && is_plain(value->second))
      return trace_.data.integer(value->second.term, expr.type);
    if (expr.op == Op::Load) return done[part] = loaded_by(part);
    std::vector<const Datum*> operands;
    operands.reserve(expr.operands.size());
    for (const ir::ExprId operand : expr.operands) operands.push_back(self(self, operand));
    return done[part] = computed_by(expr, std::move(operands));
  };
  return make(make, id);
}

const Datum* Tracer::computed_by(const ir::Expr& expr, std::vector<const Datum*> operands) {
  Data& data = trace_.data;
  const Datum like{.type = expr.type, .location = expr.location.line != 0 ? expr.location : here()};
  switch (expr.op) {
    case Op::Literal:
      if (ir::is_float(expr.type)) return data.real(expr.real);
      return data.integer(
          terms_.literal(expr.type == ir::Type::U64 ? Wide{static_cast<uint64_t>(expr.integer)}
                                                    : expr.integer),
          expr.type);
    case Op::Variable: return datum_of(expr.variable, binding(expr.variable));
    case Op::ThreadId: return data.integer(at_.thread, expr.type);
    case Op::Cast: return data.cast(operands[0], expr.type, like.location);
    case Op::Select: return data.select(operands[0], operands[1], operands[2]);
    case Op::BitCast:
      if (ir::is_float(expr.type) || operands[0]->is_real())
        return unfollowed(expr.type, "the bits of a float");
      return data.cast(operands[0], expr.type);
    case Op::PopCount: return unfollowed(expr.type, "a count of bits");
    case Op::Fma:
      return data.operation(
          Op::Add, like, {data.operation(Op::Mul, like, {operands[0], operands[1]}), operands[2]});
    case Op::Math: break;
    default: return data.operation(expr.op, like, std::move(operands));
  }
  if (expr.function == ir::MathFunction::Reciprocal)
    return data.operation(Op::Div, like, {data.real(1), operands[0]});
  const std::string_view name = kFunctionNames[static_cast<size_t>(expr.function)];
  if (name.empty()) return unfollowed(expr.type, "a test for infinity");
  return data.add({.kind = Datum::Kind::Function,
                   .operands = std::move(operands),
                   .text = std::string(name),
                   .location = like.location});
}

/// A load in an arm of a choice has an access for each way to reach it.
const Datum* Tracer::loaded_by(ir::ExprId load) {
  const Datum* found = nullptr;
  const std::deque<Access>& accesses = at_.thread_class->accesses;
  for (size_t nth = accesses.size(); nth-- > 0;) {
    const Access& access = accesses[nth];
    if (access.point->stmt != stmt_ || !same_iterations(access.point->loops, at_.loops)) break;
    if (access.load != load) continue;
    if (access.point->when == when()) return found_by(access);
    found = found == nullptr ? found_by(access)
                             : trace_.data.select(access.point->when, found_by(access), found);
  }
  return found != nullptr ? found : unfollowed(kernel_[load].type, "this load");
}

const Datum* Tracer::found_by(const Access& read) {
  if (!flow_.is_written(read.buffer)) {
    if (const Datum* input = at_entry(kernel_, trace_, trace_.data, read)) return input;
  }
  return trace_.data.add({.kind = Datum::Kind::Read,
                          .type = kernel_[read.buffer].type,
                          .access = &read,
                          .location = read.point->location});
}

/// What a collective statement reads at this index of its tile.
const Datum* Tracer::found_by(const Access& read, const std::vector<Term>& at) {
  const ir::Buffer& buffer = kernel_[read.buffer];
  if (buffer.storage == ir::Storage::Local && read.participants.scope != ir::Scope::Thread)
    return unfollowed(buffer.type, "a tile that threads take from their local memory together");
  if (at.size() != read.elements.size()) return unfollowed(buffer.type, "this tile");
  Substitution names(read.elements, at);
  if (is_row_vector(buffer)) {
    if (!has_whole_warps(*at_.thread_class)) return unfollowed(buffer.type, "this fragment");
    // Any of the four copies may be the one that is read.
    const Term lane = terms_.call(terms_.function("lane", {0, ir::kLanesPerRow - 1}), at);
    names.bind(at_.thread_class->thread, at_.thread / ir::kLanesPerRow * ir::kLanesPerRow + lane);
  }
  Term is_in_tile = terms_.truth(true);
  for (size_t axis = 0; axis < at.size(); ++axis)
    is_in_tile = is_in_tile && at[axis] >= 0 && at[axis] < read.elements[axis]->limit;
  return trace_.data.select(is_in_tile, trace_.data.at(found_by(read), names),
                            unfollowed(buffer.type, "tiles of different shapes"));
}

void Tracer::explain(Term call, ir::ExprId id) {
  if (follows_values() && call.is(Kind::Call))
    at_.thread_class->meanings.try_emplace(call, datum_of(id));
}

const Datum* Tracer::either(ir::VariableId variable, Term condition, const Binding& if_true,
                            const Binding& if_false) const {
  if (!follows_values() || (if_true.datum == nullptr && if_false.datum == nullptr)) return nullptr;
  if (if_true.datum == if_false.datum || if_false.unset.is_true()) return if_true.datum;
  if (if_true.unset.is_true()) return if_false.datum;
  const Datum* first = datum_of(variable, if_true);
  const Datum* second = datum_of(variable, if_false);
  const TermMap<const Datum*>& meanings = at_.thread_class->meanings;
  const Term test = condition.is(Kind::Not) ? condition[0] : condition;
  const auto meaning = test.is(Kind::IsZero) ? meanings.find(test[0]) : meanings.end();
  if (meaning == meanings.end() || !ir::is_comparison(meaning->second->op))
    return trace_.data.select(condition, first, second);
  return test == condition ? trace_.data.select(meaning->second, second, first)
                           : trace_.data.select(meaning->second, first, second);
}

const Datum* Tracer::shuffled(const ir::Shuffle& op, Term source) {
  if (!follows_values()) return nullptr;
  const Datum* own = datum_of(op.value);
  if (!has_whole_warps(*at_.thread_class) || at_.thread != at_.thread_class->thread)
    return unfollowed(own->type, "a shuffle between lanes that have different roles");
  return trace_.data.add({.kind = Datum::Kind::At,
                          .type = own->type,
                          .operands = {own, trace_.data.integer(source)},
                          .bound = {at_.thread},
                          .is_shuffle = true});
}

const Datum* Tracer::copied(const ir::Copy& op, const Tile& source, const Access& read,
                            const Access& write, const std::vector<Term>& padding) {
  Data& data = trace_.data;
  const ir::Type type = kernel_[write.buffer].type;
  std::vector<Term> from(write.elements.size());
  Term is_in_source = terms_.truth(true);
  for (size_t axis = 0; axis < from.size(); ++axis) {
    const size_t its = op.permutation.empty() ? axis : op.permutation[axis];
    from[its] = padding.empty() ? write.elements[axis] : write.elements[axis] - padding[axis];
    is_in_source = is_in_source && from[its] >= 0 && from[its] < source.shape()[its];
  }
  const Datum* value = found_by(read, from);
  if (op.source_edge == ir::Edge::Clip)
    value = data.select(source.inside(source.place(from)), value, data.zero(terms_, type));
  value = data.select(assuming(write.guard, is_in_source), value,
                      op.fill ? datum_of(op.fill) : data.zero(terms_, type));
  if (!op.multicast || !is_clustered()) return value;
  return data.at(value, Substitution(at_.thread_class->launch->rank, terms_.literal(0)));
}

const Datum* Tracer::moved(const ir::MoveFragment& op, const Access& read, const Access& write) {
  std::vector<Term> from = write.elements;
  if (op.transposed) std::ranges::reverse(from);
  return trace_.data.cast(found_by(read, from), kernel_[write.buffer].type);
}

const Datum* Tracer::multiplied(const ir::Mma& op, const std::vector<const Access*>& reads,
                                const Access& sum) {
  Data& data = trace_.data;
  const Datum like{.type = kernel_[sum.buffer].type, .location = here()};
  const auto is_matrix = [](const Access* one) { return one->elements.size() == 2; };
  if (!is_matrix(&sum) || !std::ranges::all_of(reads, is_matrix) ||
      (op.metadata && op.metadata_layout != ir::MetadataLayout::Rows))
    return unfollowed(like.type, "this form of MMA");
  const auto element = [&](const Access& of, bool is_transposed, Term outer, Term inner) {
    return data.cast(
        found_by(of, is_transposed ? std::vector{inner, outer} : std::vector{outer, inner}),
        like.type);
  };
  const Term along = reads[0]->elements[op.a_transposed ? 0 : 1];
  const Term k = terms_.twin(along, 1);
  const Datum* right = element(*reads[1], op.b_transposed, sum.elements[1], k);
  if (op.metadata) {
    const ir::Type word = kernel_[reads[2]->buffer].type;
    const int per_word = ir::bit_width(word) / 2;
    if (ir::is_float(word) || ir::byte_size(kernel_[reads[0]->buffer].type) > 2)
      return unfollowed(like.type, "this form of MMA");
    const Datum number{.type = ir::Type::S64};
    const Datum* bits = data.operation(
        Op::ShiftRight, number,
        {found_by(*reads[2], {sum.elements[0], k / per_word}), data.integer(k % per_word * 2)});
    const Datum* position =
        data.operation(Op::BitAnd, number, {bits, data.integer(terms_.literal(3))});
    const Term column = terms_.twin(reads[1]->elements[op.b_transposed ? 0 : 1], 1);
    right = data.at(element(*reads[1], op.b_transposed, sum.elements[1], column), {column},
                    {data.operation(Op::Add, number, {data.integer(k / 2 * 4), position})});
  }
  const Datum* left = element(*reads[0], op.a_transposed, sum.elements[0], k);
  return data.fold(Op::Add, like, k, data.integer(along->limit),
                   data.operation(Op::Mul, like, {left, right}));
}

const Datum* Tracer::combined(const ir::CombineRows& op, const Access& read, const Access& write) {
  const Datum like{.type = kernel_[write.buffer].type, .location = here()};
  if (!has_whole_warps(*at_.thread_class)) return unfollowed(like.type, "this fragment");
  const Term lane = terms_.symbol("lane", Sort::Other, {0, ir::kLanesPerRow - 1});
  Substitution names(read.elements, write.elements);
  names.bind(at_.thread_class->thread, at_.thread / ir::kLanesPerRow * ir::kLanesPerRow + lane);
  return trace_.data.fold(op.op, like, lane, trace_.data.integer(terms_.literal(ir::kLanesPerRow)),
                          trace_.data.at(found_by(read), names));
}

void Tracer::describe_parameters() {
  for (size_t place = 0; place < kernel_.parameters.size(); ++place) {
    const ir::Parameter& parameter = kernel_.parameters[place];
    if (parameter.buffer) {
      trace_.shapes[parameter.buffer] = shape_of(parameter.buffer);
    } else if (parameter.variable && ir::is_float(kernel_[parameter.variable].type)) {
      binding(parameter.variable).datum =
          trace_.data.add({.kind = Datum::Kind::Parameter, .place = static_cast<int>(place)});
    }
  }
}

void Tracer::list_exits() {
  for (size_t place = 0; place < kernel_.parameters.size(); ++place) {
    const ir::Parameter& parameter = kernel_.parameters[place];
    if (!parameter.buffer) continue;
    if (!ir::is_float(kernel_[parameter.buffer].type))
      trace_.contents[place] = &contents_of(parameter);
    trace_.exits[place].push_back(
        &trace_.last_reads.emplace_back(read_by_caller(parameter.buffer, parameter.location)));
  }
}

const Datum* at_entry(const ir::Kernel& kernel, const Trace& trace, Data& data,
                      const Access& read) {
  const auto parameter = std::ranges::find(kernel.parameters, read.buffer, &ir::Parameter::buffer);
  if (parameter == kernel.parameters.end()) return nullptr;
  Datum element{.kind = Datum::Kind::Element,
                .type = kernel[read.buffer].type,
                .place = static_cast<int>(parameter - kernel.parameters.begin())};
  if (read.place.frame == ir::Frame::Direct) {
    for (const Term coordinate : read.place.coordinates)
      element.operands.push_back(data.integer(coordinate));
  } else {
    element.operands = {data.integer(read.place.flat)};
    element.sizes = trace.shapes.at(read.buffer);
  }
  return data.add(std::move(element));
}

}  // namespace croq::verifier
