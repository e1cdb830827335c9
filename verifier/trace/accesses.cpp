#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ir/dimensions.h"
#include "support/codes/fault.h"
#include "verifier/trace/tracer.h"

namespace croq::verifier {
namespace {

using Mode = Access::Mode;

Term all_below(Terms& terms, const std::vector<Term>& at, const std::vector<Term>& extents) {
  std::vector<Term> bounds;
  bounds.reserve(at.size());
  for (size_t nth = 0; nth < at.size(); ++nth) {
    bounds.push_back(at[nth] >= 0 && at[nth] < extents[nth]);
  }
  return all_of(terms, bounds);
}

Term element_below(Term extent) {
  const Range range{0, std::max<Wide>(extent->range.high - 1, 0)};
  return extent.terms().symbol("element", Sort::Other, range, extent);
}

const ir::Parameter* parameter_of(const ir::Kernel& kernel, ir::BufferId buffer) {
  for (const ir::Parameter& parameter : kernel.parameters) {
    if (parameter.kind == ir::ParameterKind::Tensor && parameter.buffer == buffer)
      return &parameter;
  }
  return nullptr;
}

/// A copy of an input holds its values, or the zeros that it was filled up with.
void bound_copy(Terms& terms, const ContractFacts::Input& input, Function& copy) {
  copy.range = hull(input.contents->range, {0, 0});
  const Term value = terms.call(copy, copy.parameters);
  copy.axiom = terms.truth(true);
  if (!input.least.empty()) copy.axiom = value >= input.least;
  if (!input.most.empty()) copy.axiom = copy.axiom && value <= input.most;
  copy.axiom = copy.axiom || equal(value, 0);
}

/// Where each element of a copy's source lands, as indices of the destination.
std::vector<Term> landing(const ir::Copy& op, const std::vector<Term>& source,
                          const std::vector<Term>& padding) {
  std::vector<Term> at;
  for (size_t axis = 0; axis < source.size(); ++axis) {
    at.push_back(source[op.permutation.empty() ? axis : op.permutation[axis]]);
    if (!padding.empty()) at.back() = at.back() + padding[axis];
  }
  return at;
}

}  // namespace

Value Tracer::load(ir::ExprId id) {
  const ir::Expr& expr = kernel_[id];
  const Tile tile = tile_of(expr.view);
  const Place place =
      touch_element(tile, indices(expr.operands), {.mode = Mode::Read, .load = id}, expr.location);
  const bool needed = !ir::is_float(expr.type) && flow_.of(tile.view->buffer) != Reach::Nothing;
  return exact(needed ? contents(id, tile, place) : Term());
}

Term Tracer::contents(ir::ExprId id, const Tile& tile, const Place& place) {
  const ir::BufferId buffer = tile.view->buffer;
  if (const Term stored = forward(buffer, place); !stored.empty()) return stored;
  const bool indexed = !flow_.is_written(buffer);
  const ir::BufferId input = indexed ? buffer : flow_.copied_input(buffer);
  const ir::Parameter* parameter = input ? parameter_of(kernel_, input) : nullptr;
  if (parameter == nullptr) return {};

  if (indexed) {
    return terms_.call(contents_of(*parameter), place.frame == ir::Frame::Direct
                                                    ? place.coordinates
                                                    : coordinates_of(place.flat, shape_of(buffer)));
  }
  std::vector<Term> arguments = context();
  const Function*& known = unknowns_[{stmt_.index(), id.index(), Unknown::CopiedInput}];
  if (known == nullptr || known->parameters.size() != arguments.size())
    known = &new_contents(*parameter, arguments.size(), /*indexed=*/false);
  const Term copy = terms_.call(*known, std::move(arguments));
  explain(copy, id);
  return copy;
}

const Function& Tracer::contents_of(const ir::Parameter& input) {
  const Function*& known = contents_[input.buffer];
  if (known == nullptr)
    known = &new_contents(input, kernel_[input.buffer].shape.size(), /*indexed=*/true);
  return *known;
}

Function& Tracer::new_contents(const ir::Parameter& input, size_t arity, bool indexed) {
  Function& made = terms_.function(input.name, verifier::range_of(kernel_[input.buffer].type));
  for (size_t nth = 0; nth < arity; ++nth) made.parameters.push_back(terms_.parameter(nth));
  if (const auto given = setting_.data_ranges.find(input.buffer);
      given != setting_.data_ranges.end()) {
    // A copy may have been filled up with zeros.
    const int least = indexed ? given->second.first : std::min(given->second.first, 0);
    const Term ceiling = max(given->second.second, indexed ? least + Wide{1} : 1);
    made.range = {least, std::min(made.range.high, ceiling->range.high - 1)};
    made.axiom = terms_.call(made, made.parameters) < ceiling;
    trace_.trusts_copies |= !indexed;
  } else if (const auto stated = setting_.contract.inputs.find(input.buffer);
             stated != setting_.contract.inputs.end()) {
    bound_copy(terms_, stated->second, made);
    trace_.trusts_copies = true;
  }
  trace_.inputs[&made] = {&input, indexed};
  return made;
}

Place Tracer::touch_element(const Tile& tile, const std::vector<Term>& at, Access access,
                            Location location) {
  const Place place = tile.place(at);
  if (at_.probing) return place;
  check_host_access();
  const ir::Buffer& buffer = kernel_[tile.view->buffer];
  require(Claim::Bounds, location, all_below(terms_, at, tile.shape()) && tile.inside(place),
          fmt::format("this access stays inside `{}`", buffer.name), &codes::kIndexOutOfBounds);
  check_in_buffer(tile, place, location);
  // A thread only ever reads its own part of a fragment, so it may as well hold all of it. But its
  // copy of a row's element is touched only from its own columns.
  const Term owned = at_.owned;
  if (buffer.storage == ir::Storage::Fragment)
    at_.owned = at.size() == 1 ? at_.owns_column : terms_.truth(true);
  access.point = &add_point(location.line != 0 ? location : here());
  at_.owned = owned;
  access.buffer = tile.view->buffer;
  access.place = place;
  access.guard = access.point->guard;
  access.used = terms_.truth(true);
  access.participants.mask = terms_.truth(true);
  at_.thread_class->add_access(std::move(access));
  return place;
}

Access& Tracer::touch_tile(const Point& point, const Tile& tile, ir::Edge edge, Access access) {
  const std::string& name = kernel_[tile.view->buffer].name;
  const std::vector<Term> shape = tile.shape();
  check_host_access();
  for (const Term extent : shape) {
    require(Claim::Bounds, here(), extent >= 0,
            fmt::format("this tile of `{}` has no negative extent", name));
    access.elements.push_back(element_below(extent));
  }
  access.point = &point;
  access.buffer = tile.view->buffer;
  access.place = tile.place(access.elements);
  access.used = terms_.truth(true);
  const Term in_tile = all_below(terms_, access.elements, shape);
  const Term inside = tile.inside(access.place);
  if (edge == ir::Edge::Fault) {
    under(in_tile, [&] {
      require(Claim::Bounds, here(), inside, fmt::format("this tile stays inside `{}`", name),
              &codes::kTileOutOfBounds);
    });
  }
  under(in_tile && inside, [&] { check_in_buffer(tile, access.place, here()); });
  access.guard = point.guard && in_tile && inside;
  return at_.thread_class->add_access(std::move(access));
}

/// The race proof would miss these where one thread, or the host, makes the whole copy.
void Tracer::check_overlap(const Access* read, const Access& write,
                           const std::vector<Term>& lands) {
  const bool reads_it = read != nullptr && read->buffer == write.buffer;
  if (!reads_it && write.place.frame != ir::Frame::Strided) return;
  Substitution other;
  for (const Term element : write.elements) other.bind(element, terms_.twin(element, 1));
  const auto forbid = [&](const Access& access, Term elsewhere, std::string_view what) {
    require(Claim::RaceFree, here(),
            !(access.guard && access.used && other(write.guard) && elsewhere &&
              equal(access.place.flat, other(write.place.flat))),
            fmt::format("this copy {} of `{}`", what, kernel_[write.buffer].name),
            &codes::kRaceCopy);
  };
  if (reads_it) {
    forbid(*read, !pairwise_equal(terms_, lands, other(write.elements)),
           "overwrites none of the elements that it reads");
  }
  if (write.place.frame == ir::Frame::Strided) {
    forbid(write, !pairwise_equal(terms_, write.elements, other(write.elements)),
           "has one source for each element");
  }
}

void Tracer::check_metadata(const ir::Mma& op) {
  if (op.metadata_layout == ir::MetadataLayout::PrepackedV2)
    add_gap(Property::Bounds, "metadata that is regrouped over its whole buffer");
  const ir::Parameter* input =
      parameter_of(kernel_, flow_.moved_input(kernel_[op.metadata].buffer));
  if (input == nullptr) return add_gap(Property::Bounds, "metadata that the kernel computes");
  trace_.metadata.insert(input);
}

void Tracer::meet(const Point& point, const Participants& participants,
                  const std::vector<const Tile*>& tiles) {
  if (participants.scope == ir::Scope::Thread || at_.thread_class->launch == nullptr) return;
  Meeting meeting{.point = &point, .participants = participants, .role = at_.role};
  for (const Tile* tile : tiles) {
    meeting.operands.push_back(tile->offset);
    for (const Tile::Axis& axis : tile->axes) {
      meeting.operands.insert(meeting.operands.end(),
                              {axis.origin, axis.extent, axis.low, axis.high, axis.stride});
    }
  }
  at_.thread_class->meetings.push_back(std::move(meeting));
}

std::optional<std::vector<Term>> Tracer::inputs_of(const ir::ValueInputs& inputs) {
  if (!inputs) return std::nullopt;
  std::vector<Term> values;
  for (const ir::VariableId variable : *inputs) {
    const Value& value = binding(variable).value;
    if (value.term.empty() || !value.overflowed.is_false()) return std::nullopt;
    values.push_back(value.term);
  }
  return values;
}

Term Tracer::store_value(ir::BufferId buffer, ir::ExprId value) {
  const bool is_flag = std::ranges::any_of(
      flag_uses_, [&](const auto& entry) { return entry.second.flags.contains(buffer); });
  const bool is_integer = value && !ir::is_float(kernel_[value].type);
  if (is_integer && flow_.of(buffer) == Reach::Index) return index(value);
  if (is_integer && (is_flag || is_mailbox(buffer))) {
    const Value known = evaluate(value);
    return known.overflowed.is_false() ? known.term : Term();
  }
  discard(value);
  return {};
}

void Tracer::trace(const ir::Store& op) {
  if (at_.probing) return;
  const Tile tile = tile_of(op.view);
  const std::vector<Term> at = indices(op.indices);
  const Term value = store_value(tile.view->buffer, op.value);
  touch_element(tile, at,
                {.mode = Mode::Write,
                 .inputs = inputs_of(op.inputs),
                 .value = value,
                 .datum = datum_of(op.value)},
                here());
}

void Tracer::trace(const ir::Fill& op) {
  if (at_.probing) return;
  const Tile tile = tile_of(op.destination);
  const Term value = store_value(tile.view->buffer, op.value);
  const Participants participants = participants_of(op.participants);
  const Point& point = add_point(here());
  meet(point, participants, {&tile});
  touch_tile(point, tile, ir::Edge::Fault,
             {.mode = Mode::Write,
              .participants = participants,
              .inputs = inputs_of(op.inputs),
              .value = value,
              .datum = datum_of(op.value)});
}

void Tracer::trace(const ir::Copy& op) {
  if (at_.probing) return;
  const Tile source = tile_of(op.source);
  const Tile destination = tile_of(op.destination);
  const std::vector<Term> padding = indices(op.padding);
  store_value(destination.view->buffer, op.fill);
  const Participants participants = participants_of(op.participants);
  const bool is_tma = op.engine == ir::Engine::Tma;
  const bool is_tma_store =
      is_tma && kernel_.buffer_of(op.destination).storage == ir::Storage::Global;
  std::optional<Sync> sync;
  if (op.future) sync = sync_on(is_tma ? Sync::Op::Load : Sync::Op::Dma, *op.future);
  if (op.event) sync = sync_on(Sync::Op::Load, *op.event);
  if (sync && (is_tma_store || (op.future && op.event) || (op.event && !is_tma))) {
    add_gap(Property::Barrier, "this kind of asynchronous copy");
  }
  if (op.multicast && is_clustered()) {
    const Term rank = at_.thread_class->launch->rank;
    const auto varies = [&](const Tile::Axis& axis) {
      return axis.origin.mentions(rank) || axis.extent.mentions(rank);
    };
    if (!op.event || flow_.is_written(source.view->buffer) || destination.offset.mentions(rank) ||
        std::ranges::any_of(destination.axes, varies)) {
      add_gap(Property::Barrier, "this form of multicast");
    } else {
      sync->cluster = true;
    }
  }
  if (sync && is_tma) {
    require(Claim::Progress, here(),
            equal(product(terms_, source.shape()), product(terms_, destination.shape())),
            "this load delivers as many bytes as it announces");
  }

  const Point& point = add_point(here());
  const Sync* issue = sync ? add_sync(*sync, &point) : nullptr;
  meet(point, participants, {&source, &destination});
  Access& read = touch_tile(point, source, op.source_edge,
                            {.mode = Mode::Read, .participants = participants, .issue = issue});
  const std::vector<Term> lands = landing(op, read.elements, padding);
  read.used =
      all_below(terms_, lands, destination.shape()) && destination.inside(destination.place(lands));
  Access& write = touch_tile(point, destination, op.destination_edge,
                             {.mode = Mode::Write,
                              .participants = participants,
                              .issue = issue,
                              .outlives_block = is_tma_store,
                              .inputs = inputs_of(op.inputs)});
  check_overlap(&read, write, lands);
  if (follows_values()) write.datum = copied(op, source, read, write, padding);
}

void Tracer::trace(const ir::MoveFragment& op) {
  if (at_.probing) return;
  const Tile source = tile_of(op.source);
  const Tile destination = tile_of(op.destination);
  const Participants participants = participants_of(op.participants);
  const Point& point = add_point(here());
  meet(point, participants, {&source, &destination});
  Access& read = touch_tile(point, source, ir::Edge::Fault,
                            {.mode = Mode::Read, .participants = participants});
  if (op.destination_edge != ir::Edge::Fault &&
      read.elements.size() == destination.shape().size()) {
    std::vector<Term> lands = read.elements;
    if (op.transposed) std::ranges::reverse(lands);
    read.used = destination.inside(destination.place(lands));
  }
  Access& write = touch_tile(
      point, destination, op.destination_edge,
      {.mode = Mode::Write, .participants = participants, .inputs = inputs_of(op.inputs)});
  check_overlap(nullptr, write, {});
  if (follows_values()) write.datum = moved(op, read, write);
}

void Tracer::trace(const ir::Mma& op) {
  if (at_.probing) return;
  const Tile accumulator = tile_of(op.accumulator);
  const Tile a = tile_of(op.a);
  const Tile b = tile_of(op.b);
  const Participants participants = participants_of(op.participants);
  const Point& point = add_point(here());
  meet(point, participants, {&accumulator, &a, &b});
  const bool async = op.completion == ir::MmaCompletion::AtWait;
  const Sync* issue = async ? add_sync({.op = Sync::Op::Mma}, &point) : nullptr;
  const Access read{.mode = Mode::Read, .participants = participants, .issue = issue};
  std::vector<const Access*> reads{&touch_tile(point, a, ir::Edge::Fault, read),
                                   &touch_tile(point, b, ir::Edge::Fault, read)};
  if (op.metadata) {
    reads.push_back(&touch_tile(point, tile_of(op.metadata), ir::Edge::Fault,
                                {.mode = Mode::Read, .participants = participants}));
    check_metadata(op);
  }
  Access& sum =
      touch_tile(point, accumulator, ir::Edge::Fault,
                 {.mode = Mode::Accumulate, .participants = participants, .issue = issue});
  if (follows_values()) sum.datum = multiplied(op, reads, sum);
}

void Tracer::trace(const ir::CombineRows& op) {
  if (at_.probing) return;
  const Tile tile = tile_of(op.fragment);
  const Participants participants = participants_of(op.participants);
  const Point& point = add_point(here());
  meet(point, participants, {&tile});
  const Access& read =
      touch_tile(point, tile, ir::Edge::Fault, {.mode = Mode::Read, .participants = participants});
  Access& write = touch_tile(add_point(here()), tile, ir::Edge::Fault,
                             {.mode = Mode::Write, .participants = participants});
  if (follows_values()) write.datum = combined(op, read, write);
}

void Tracer::trace(const ir::Allocate& op) {
  if (at_.probing || kernel_[op.buffer].storage == ir::Storage::Local) return;
  const std::vector<Term> shape = shape_of(op.buffer);
  for (const Term extent : shape) {
    require(Claim::Bounds, kernel_[op.buffer].location, extent >= 0,
            fmt::format("`{}` has no negative extent", kernel_[op.buffer].name));
  }
  if (!at_.loops.empty()) add_gap(Property::Uninit, "a tensor that is made in a loop");
  const Term size = product(terms_, shape);
  if (!guard().is_true() || !size.depends_only_on_shape()) return;
  const ir::Buffer& buffer = kernel_[op.buffer];
  trace_.tensor_sizes.push_back(size <= ir::most_elements(buffer));
  if (parameter_of(kernel_, op.buffer) == nullptr) return;
  // An empty argument must be small enough without its empty axes too.
  Term rest = terms_.literal(1);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (!ir::depends_on_emptiness(kernel_, buffer.shape[axis])) rest = rest * shape[axis];
  }
  if (rest != size) trace_.tensor_sizes.push_back(rest <= ir::most_elements(buffer));
}

void Tracer::trace(const ir::Return& op) {
  discard(op.value);
  if (op.buffer && !at_.probing) {
    trace_.exits[ir::TensorRef::kResult].push_back(
        &at_.thread_class->add_access(read_by_caller(op.buffer, here())));
  }
  if (op.value && follows_values()) {
    const Datum*& result = trace_.scalar_result;
    const Datum* value = at_.loops.empty()
                             ? datum_of(op.value)
                             : unfollowed(kernel_[op.value].type, "a `return` in a loop");
    result = result == nullptr ? value : trace_.data.select(guard(), value, result);
  }
  state_.alive = terms_.truth(false);
}

Access Tracer::read_by_caller(ir::BufferId buffer, Location location) {
  const Term zero = terms_.literal(0);
  const Term always = terms_.truth(true);
  Access read{.point = &add_point(location),
              .buffer = buffer,
              .place = {.offset = zero, .sizes = shape_of(buffer), .flat = zero},
              .used = always,
              .participants = {.mask = always}};
  for (const Term extent : read.place.sizes) {
    read.elements.push_back(element_below(extent));
    read.place.flat = read.place.flat * extent + read.elements.back();
  }
  read.place.coordinates = read.elements;
  read.guard = read.point->guard && all_below(terms_, read.elements, read.place.sizes);
  return read;
}

void Tracer::list_outputs() {
  std::vector<bool> only_written(kernel_.buffers.size(), true);
  for (const ThreadClass* thread_class : trace_.thread_classes()) {
    for (const Access& access : thread_class->accesses) {
      if (access.mode != Mode::Write) only_written[access.buffer.index()] = false;
    }
  }
  state_.alive = terms_.truth(true);
  for (const ir::Parameter& parameter : kernel_.parameters) {
    if (parameter.kind == ir::ParameterKind::Tensor && parameter.passing != ir::Passing::Value &&
        flow_.is_written(parameter.buffer) && only_written[parameter.buffer.index()]) {
      trace_.outputs.push_back(read_by_caller(parameter.buffer, parameter.location));
    }
  }
}

}  // namespace croq::verifier
