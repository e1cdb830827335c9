#include <fmt/core.h>

#include "frontend/syntax/cursor.h"

namespace croq::frontend {
namespace {

constexpr int64_t kMaxDeclaredRank = 32;

enum class Arrays : uint8_t { Forbidden, Allowed };

std::optional<ir::Storage> accept_storage(Cursor& cursor) {
  const auto storage = storage_named(cursor.peek().text);
  if (storage) cursor.take();
  return storage;
}

ir::Type expect_type(Cursor& cursor) {
  const auto type = ir::type_named(cursor.peek().text);
  if (!type) cursor.fail("a type");
  cursor.take();
  return *type;
}

int64_t parse_rank(Cursor& cursor) {
  const ast::Expr rank = parse_angled(cursor);
  if (rank.kind != ast::ExprKind::Literal || rank.integer < 1 || rank.integer > kMaxDeclaredRank) {
    cursor.reporter.fail(codes::kSyntax, rank.location,
                         fmt::format("a rank is a number from 1 to {}", kMaxDeclaredRank));
  }
  return rank.integer;
}

std::vector<ast::Declarator> parse_declarators(Cursor& cursor, Arrays arrays) {
  std::vector<ast::Declarator> declarators;
  do {
    ast::Declarator& declarator = declarators.emplace_back();
    declarator.name = cursor.expect_name();
    while (arrays == Arrays::Allowed && cursor.at("[")) {
      declarator.array_extents.push_back(parse_enclosed(cursor, "[", "]"));
    }
    if (cursor.at("{")) {
      declarator.initial = parse_enclosed(cursor, "{", "}");
    } else if (cursor.accept("=")) {
      declarator.initial = parse_expression(cursor);
    }
  } while (cursor.accept(","));
  return declarators;
}

ast::ListDeclaration parse_list(Cursor& cursor) {
  ast::ListDeclaration list{.is_shape = !cursor.at("ituple")};
  if ((cursor.accept("ituple") || cursor.accept("mdspan")) && cursor.at("<")) {
    list.rank = parse_rank(cursor);
  }
  list.name = cursor.expect_name();
  if (!cursor.accept(list.is_shape ? ":" : "=")) {
    cursor.fail(list.is_shape ? "`:`" : "`=`", list.is_shape
                                                   ? "a shape is declared as `mdspan s : [2, 3];`"
                                                   : "a tuple is declared as `ituple t = {2, 3};`");
  }
  list.value = parse_right_side(cursor);
  return list;
}

ast::EventDeclaration parse_events(Cursor& cursor, std::optional<ir::Storage> storage) {
  ast::EventDeclaration events{.storage = storage};
  if (cursor.at("<")) events.count = parse_angled(cursor);
  events.declarators = parse_declarators(cursor, Arrays::Allowed);
  for (const ast::Declarator& declarator : events.declarators) {
    if (!declarator.initial) continue;
    if (declarator.initial->kind != ast::ExprKind::Name || declarator.initial->text != "ready") {
      cursor.reporter.fail(codes::kSyntax, declarator.initial->location,
                           "the only initial value of an event is `ready`");
    }
    cursor.mark_current("`= ready`", declarator.initial->location);
  }
  return events;
}

ast::Expr parse_shape(Cursor& cursor) {
  const size_t start = cursor.position();
  ast::Expr shape{.kind = ast::ExprKind::Shape, .location = cursor.peek().location};
  cursor.expect("[");
  shape.operands = parse_expressions(cursor);
  cursor.expect("]");
  shape.location.range = cursor.range_from(start);
  return shape;
}

ast::BufferDeclaration parse_fragments(Cursor& cursor) {
  ast::BufferDeclaration fragments{.storage = ir::Storage::Fragment};
  if (cursor.accept(".")) {
    fragments.type = expect_type(cursor);
  } else if (!cursor.at_name()) {
    fragments.type = expect_type(cursor);
    fragments.shape = parse_shape(cursor);
  }
  fragments.declarators = parse_declarators(cursor, Arrays::Allowed);
  return fragments;
}

ast::Expr parse_extent(Cursor& cursor) {
  if (!cursor.at("?")) return parse_sum(cursor);
  ast::Expr unknown{.kind = ast::ExprKind::Name, .location = cursor.take().location, .text = "?"};
  if (cursor.accept("?")) unknown.text = "??";
  return unknown;
}

ast::Signature parse_signature(Cursor& cursor) {
  if (cursor.accept("stream")) return {.is_stream = true};
  ast::Signature signature{.type = expect_type(cursor)};
  const Location location = cursor.peek().location;
  if (cursor.accept("mdspan") && !cursor.at("[")) {
    signature.extents.assign(parse_rank(cursor),
                             {.kind = ast::ExprKind::Name, .location = location, .text = "?"});
  } else if (cursor.accept("[")) {
    const bool doubled = cursor.accept("[");
    do {
      signature.extents.push_back(parse_extent(cursor));
    } while (cursor.accept(","));
    if (doubled) cursor.expect("]");
    cursor.expect("]");
  }
  return signature;
}

ast::Parameter parse_parameter(Cursor& cursor) {
  ast::Parameter parameter{.name = {.location = cursor.peek().location}};
  parameter.storage = accept_storage(cursor);
  parameter.signature = parse_signature(cursor);
  parameter.by_reference = cursor.accept("&");
  if (!cursor.at(",") && !cursor.at(")")) parameter.name = cursor.expect_name();
  return parameter;
}

}  // namespace

bool at_declaration(const Cursor& cursor) {
  const std::string_view word = cursor.peek().text;
  return storage_named(word) || ir::type_named(word) || word == "mutable" || word == "frag" ||
         word == "event" || word == "mdspan" || word == "ituple" ||
         (cursor.at_name() && cursor.at(":", 1));
}

ast::Stmt parse_declaration(Cursor& cursor) {
  const Location location = cursor.peek().location;
  if (cursor.at("mdspan") || cursor.at("ituple") || cursor.at_name()) {
    return {parse_list(cursor), location};
  }
  if (cursor.accept("frag")) return {parse_fragments(cursor), location};
  const auto storage = accept_storage(cursor);
  if (cursor.accept("event")) return {parse_events(cursor, storage), location};
  ast::ScalarDeclaration scalars{.storage = storage, .is_mutable = cursor.accept("mutable")};
  if (!scalars.is_mutable || !cursor.at_name()) {
    const bool constant_by_default = cursor.at("int") || cursor.at("bool");
    scalars.type = expect_type(cursor);
    if (!scalars.is_mutable && cursor.at("[")) {
      ast::BufferDeclaration buffers{storage, scalars.type, parse_shape(cursor)};
      buffers.declarators = parse_declarators(cursor, Arrays::Allowed);
      return {std::move(buffers), location};
    }
    scalars.is_mutable = scalars.is_mutable || !constant_by_default;
  }
  scalars.declarators = parse_declarators(cursor, Arrays::Forbidden);
  return {std::move(scalars), location};
}

void parse_header(Cursor& cursor, ast::Kernel& kernel) {
  kernel.name.location = cursor.peek().location;
  cursor.expect("__co__");
  kernel.infers_result = cursor.accept("auto");
  if (!kernel.infers_result && !cursor.accept("void")) kernel.result = parse_signature(cursor);
  kernel.name = cursor.expect_name();
  cursor.expect("(");
  while (!cursor.accept(")")) {
    if (!kernel.parameters.empty() && !cursor.accept(",")) {
      // It may have been cut short.
      kernel.parameters.pop_back();
      cursor.fail("`,` or `)`");
    }
    kernel.parameters.push_back(parse_parameter(cursor));
  }
}

}  // namespace croq::frontend
