#include "frontend/syntax/cursor.h"

namespace croq::frontend {
namespace {

std::vector<ast::Name> parse_braced_names(Cursor& cursor) {
  std::vector<ast::Name> names;
  cursor.expect("{");
  do {
    names.push_back(cursor.expect_name());
  } while (cursor.accept(","));
  cursor.expect("}");
  return names;
}

ast::Binding parse_binding(Cursor& cursor, std::string_view keyword) {
  ast::Binding binding;
  if (cursor.at("{")) {
    binding.parts = parse_braced_names(cursor);
  } else if (keyword == "in" || !cursor.at("by")) {
    binding.name = cursor.expect_name();
    if (cursor.accept("=")) binding.parts = parse_braced_names(cursor);
  }
  cursor.expect(keyword);
  binding.bounds = parse_expression(cursor);
  return binding;
}

std::vector<ast::Binding> parse_bindings(Cursor& cursor) {
  std::vector<ast::Binding> bindings;
  do {
    bindings.push_back(parse_binding(cursor, "in"));
  } while (cursor.accept(","));
  return bindings;
}

void parse_attributes(Cursor& cursor, ast::Parallel& parallel) {
  while (cursor.accept("[")) {
    cursor.expect("[");
    if (cursor.accept("maxnreg")) {
      parallel.max_registers = parse_enclosed(cursor, "(", ")");
    } else if (cursor.accept("launch_bounds")) {
      cursor.expect("(");
      parallel.launch_bounds = parse_expressions(cursor);
      cursor.expect(")");
    } else {
      cursor.fail("`launch_bounds`, `maxnreg` or `schedule`");
    }
    cursor.expect("]");
    cursor.expect("]");
  }
}

void parse_annotation(Cursor& cursor, ast::Parallel& parallel) {
  parallel.level = parse_level(cursor);
  if (cursor.accept("(")) {
    parallel.on_cpu = cursor.accept("cpu");
    if (!parallel.on_cpu && !cursor.accept("gpu")) cursor.fail("`cpu` or `gpu`");
    cursor.expect(")");
  }
  if (cursor.accept("<")) {
    cursor.expect("cooperative");
    cursor.expect(">");
    parallel.cooperative = true;
  }
}

/// One level of a comma list, with the next as its body.
void parse_levels(Cursor& cursor, ast::Parallel& parallel) {
  const Cursor::Nesting nesting(cursor);
  parallel.binding = parse_binding(cursor, "by");
  if (cursor.accept(":")) parse_annotation(cursor, parallel);
  if (!cursor.accept(",")) return;
  const size_t start = cursor.position();
  ast::Stmt& inner = parallel.body.emplace_back(ast::Stmt{ast::Parallel{}, cursor.peek().location});
  parse_levels(cursor, std::get<ast::Parallel>(inner.node));
  inner.location.range = cursor.range_from(start);
}

ast::Range parse_range(Cursor& cursor) {
  ast::Range range{.name = cursor.expect_name()};
  if (cursor.accept("=")) {
    range.alias = std::move(range.name);
    range.name = cursor.expect_name();
  }
  if (!cursor.accept("(")) return range;
  const auto part = [&]() -> std::optional<ast::Expr> {
    if (cursor.at(":") || cursor.at("::") || cursor.at(")")) return std::nullopt;
    return parse_expression(cursor);
  };
  range.begin = part();
  bool has_step = cursor.accept("::");
  if (!has_step) {
    cursor.expect(":");
    range.end = part();
    has_step = cursor.accept(":");
  }
  if (has_step) range.step = part();
  cursor.expect(")");
  return range;
}

void parse_loop_options(Cursor& cursor, ast::Foreach& loop) {
  do {
    if (cursor.accept("vectorize")) {
      cursor.expect("(");
      loop.vectorize = parse_expressions(cursor);
      cursor.expect(")");
    } else if (cursor.accept("unroll")) {
      loop.unroll = true;
      if (cursor.at("(")) loop.unroll_factor = parse_enclosed(cursor, "(", ")");
    } else {
      cursor.fail("`unroll` or `vectorize`");
    }
  } while (cursor.accept(","));
}

}  // namespace

ast::Level parse_level(Cursor& cursor) {
  if (cursor.at("group") && cursor.at("-", 1) && cursor.at("4", 2)) {
    cursor.rewind(cursor.position() + 3);
    return ast::Level::Warpgroup;
  }
  using enum ast::Level;
  for (const ast::Level level : {Ranks, Device, Cluster, Block, Warp, Thread}) {
    if (cursor.accept(name_of(level))) return level;
  }
  cursor.fail("`mpi`, `device`, `cluster`, `block`, `group-4`, `group` or `thread`");
}

ast::Parallel parse_parallel(Cursor& cursor) {
  ast::Parallel parallel;
  parse_attributes(cursor, parallel);
  cursor.expect("parallel");
  parallel.async = cursor.accept_suffix("async");
  if (cursor.accept("<")) {
    parallel.stream = cursor.expect_name();
    cursor.expect(">");
  }
  parse_levels(cursor, parallel);
  return parallel;
}

ast::With parse_with(Cursor& cursor) {
  ast::With with{.bindings = parse_bindings(cursor)};
  if (cursor.accept("where")) {
    do {
      with.tied.push_back(cursor.expect_name());
      for (const std::string_view part : {"<", "-", ">"}) cursor.expect(part);
      with.tied.push_back(cursor.expect_name());
    } while (cursor.accept(","));
  }
  return with;
}

ast::Foreach parse_foreach(Cursor& cursor) {
  ast::Foreach loop;
  if (cursor.at("{") || cursor.at("in", 1) || (cursor.at("=", 1) && cursor.at("{", 2))) {
    loop.bindings = parse_bindings(cursor);
  } else {
    do {
      loop.ranges.push_back(parse_range(cursor));
    } while (cursor.accept(","));
  }
  if (cursor.accept(":")) parse_loop_options(cursor, loop);
  return loop;
}

ast::Apply parse_apply(Cursor& cursor) {
  ast::Apply apply{.indices = parse_braced_names(cursor)};
  cursor.expect("in");
  ast::Expr span = parse_expression(cursor);
  if (span.kind != ast::ExprKind::Member || span.text != "span") {
    cursor.reporter.fail(codes::kSyntax, span.location, "expected the `.span` of a fragment",
                         "write `apply {i, j} in tile.span`");
  }
  apply.fragment = std::move(span.operands.front());
  return apply;
}

}  // namespace croq::frontend
