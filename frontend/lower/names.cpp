#include "frontend/lower/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "frontend/lower/memory/tiles.h"
#include "ir/print.h"
#include "support/invariant.h"
#include "support/overloaded.h"

namespace croq::frontend {
namespace {

std::string shape_text(Context& cx, ExprIds shape) {
  for (ExprId& extent : shape) {
    const ExprId expanded = cx.know.expand(extent);
    if (cx.know.is_small(expanded)) extent = expanded;
  }
  return cx.text(shape);
}

/// As it follows a declared name: `[2][4]`.
std::string array_text(Context& cx, const ExprIds& extents) {
  std::string text;
  for (const ExprId extent : extents) text += shape_text(cx, {extent});
  return text.empty() ? text : " " + text;
}

std::string tile_text(Context& cx, const Tile& tile) {
  const ir::Buffer& buffer = buffer_of(cx, tile);
  const auto array = buffer.shape.begin() + buffer.array_rank;
  const bool on_host =
      std::ranges::any_of(cx.kernel.parameters, [&](const ir::Parameter& parameter) {
        return parameter.buffer == tile.view().buffer && parameter.passing != ir::Passing::Device;
      });
  return fmt::format("{}{} {}{}", on_host ? "" : fmt::format("{} ", name_of(buffer.storage)),
                     name_of(buffer.type), shape_text(cx, shape_of(tile)),
                     array_text(cx, ExprIds(array - tile.open_axes, array)));
}

std::string list_text(Context& cx, const List& list) {
  ExprIds values;
  ExprIds bounds;
  for (const Scalar& item : list.items) {
    values.push_back(item.value);
    if (item.bound) bounds.push_back(item.bound);
  }
  if (bounds.size() == values.size()) return "ituple in " + shape_text(cx, bounds);
  const std::string items = shape_text(cx, values);
  return list.is_shape ? "mdspan " + items : "ituple {" + items.substr(1, items.size() - 2) + "}";
}

std::string scalar_text(Context& cx, const Scalar& scalar) {
  const ir::Type type = cx.type_of(scalar.value);
  if (scalar.bound) return fmt::format("{} in {}", name_of(type), shape_text(cx, {scalar.bound}));
  return fmt::format("{}{}", scalar.is_mutable ? "mutable " : "", name_of(type));
}

std::string iterators_text(Context& cx, const Iterators& iterators) {
  ExprIds bounds;
  for (const auto id : iterators.items) bounds.push_back(cx.iterators[id].current.bound);
  return fmt::format("{} in {}", bounds.size() > 1 ? "ituple" : "s32", shape_text(cx, bounds));
}

std::string future_text(Context& cx, const Handle& handle) {
  std::optional<Tile> data = handle.data ? handle.data : cx.groups[handle.group].buffer;
  if (!data) return "future";
  const ir::Buffer& buffer = buffer_of(cx, *data);
  return fmt::format("future of {} {} {}", name_of(buffer.storage), name_of(buffer.type),
                     shape_text(cx, shape_of(*data)));
}

std::string fragment_text(Context& cx, const Fragment& fragment) {
  if (!fragment.buffer) return fragment.source ? tile_text(cx, *fragment.source) : "frag";
  const ir::Buffer& buffer = cx.kernel[fragment.buffer];
  const ExprIds shape(buffer.shape.begin() + buffer.array_rank, buffer.shape.end());
  return fmt::format("frag {} {}{}", name_of(buffer.type), shape_text(cx, shape),
                     array_text(cx, fragment.array_extents));
}

std::string type_text(Context& cx, const Value& value) {
  return std::visit(
      Overloaded{
          [&](const Scalar& scalar) { return scalar_text(cx, scalar); },
          [&](const List& list) { return list_text(cx, list); },
          [&](const Tile& tile) { return tile_text(cx, tile); },
          [&](const SharedScalar& shared) {
            return fmt::format("shared {}", name_of(cx.kernel.buffer_of(shared.view).type));
          },
          [&](const Iterators& iterators) { return iterators_text(cx, iterators); },
          [&](HandleId id) { return future_text(cx, cx.handles[id]); },
          [&](const EventRef& ref) {
            return "event" + array_text(cx, cx.events[ref.array].extents);
          },
          [&](const FragmentRef& ref) { return fragment_text(cx, cx.fragments[ref.fragment]); },
          [](const Stream&) { return std::string("stream"); },
          [](const Text&) { return std::string(); },
          [](const Wildcard&) { return std::string(); },
          [](const Poison&) { return std::string(); },
      },
      value);
}

SymbolKind kind_of(const Mention& mention, const Value& value) {
  if (mention.kind != SymbolKind::Variable) return mention.kind;
  if (std::holds_alternative<Tile>(value)) return SymbolKind::View;
  return std::holds_alternative<HandleId>(value) ? SymbolKind::Future : SymbolKind::Variable;
}

}  // namespace

void NameRecorder::begin(Context& cx, std::vector<Mention> mentions) {
  pending_ = {std::move(mentions)};
  for (const Mention& mention : pending_.mentions) {
    const Symbol* symbol = cx.find(mention.name.text);
    pending_.before.push_back(symbol != nullptr ? std::optional(symbol->location) : std::nullopt);
  }
}

void NameRecorder::end(Context& cx) { resolve(cx); }

void NameRecorder::enter_block(Context& cx, const ast::Block& block) {
  block_ends_.push_back(block.range.end);
  resolve(cx);
}

void NameRecorder::define(Context& cx, const Mention& mention, const Symbol& symbol) {
  CROQ_INVARIANT(!block_ends_.empty(), "a name is declared in some block");
  const Location location = mention.name.location;
  if (!numbers_.try_emplace({location.range.begin, mention.name.text}, symbols.size()).second)
    return;
  const SymbolKind kind = kind_of(mention, symbol.value);
  // Arithmetic on an index keeps its bound for `#`, though the value may then be beyond it.
  const auto* derived = kind == SymbolKind::Variable ? std::get_if<Scalar>(&symbol.value) : nullptr;
  symbols.push_back({.kind = kind,
                     .name = mention.name.text,
                     .definition = {location.file, location.range},
                     .scope_file = location.file,
                     .scope = {location.range.begin, block_ends_.back()},
                     .type = derived != nullptr && derived->bound
                                 ? std::string(name_of(cx.type_of(derived->value)))
                                 : type_text(cx, symbol.value)});
}

void NameRecorder::resolve(Context& cx) {
  const Pending pending = std::exchange(pending_, {});
  for (const Mention& mention : pending.mentions) {
    const Symbol* symbol = mention.role == Role::Uses ? nullptr : cx.find(mention.name.text);
    if (symbol != nullptr && symbol->location.range == mention.name.location.range)
      define(cx, mention, *symbol);
  }
  for (size_t nth = 0; nth < pending.mentions.size(); ++nth) {
    const auto& [name, role, kind, horizon] = pending.mentions[nth];
    if (numbers_.contains({name.location.range.begin, name.text})) continue;
    const Symbol* now = cx.find(name.text);
    const std::optional<Location> meant =
        now != nullptr && now->location.range.begin < horizon ? now->location : pending.before[nth];
    const auto number = meant ? numbers_.find({meant->range.begin, name.text}) : numbers_.end();
    if (number != numbers_.end())
      symbols[number->second].references.push_back({name.location.file, name.location.range});
  }
}

}  // namespace croq::frontend
