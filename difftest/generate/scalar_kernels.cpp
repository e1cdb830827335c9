// Kernels of element accesses: random expressions and control flow, and reductions.

#include <fmt/core.h>

#include "difftest/generate/draft.h"

namespace croq::difftest {
namespace {

using enum ir::Type;

constexpr int kExpressionDepth = 3;

/// Writes statements over mutable scalars. No index or divisor depends on them, so they may
/// overflow.
class ScalarWriter {
 public:
  explicit ScalarWriter(Draft& draft) : draft_(draft) {}

  void declare(ir::Type type, const std::string& value) {
    const std::string name = fmt::format("v{}", variables_.size());
    draft_.line(fmt::format("mutable {} {} = {};", ir::name_of(type), name, value));
    variables_.push_back({name, type});
  }

  ir::Type arithmetic_type() {
    return draft_.pick({F32, F32, F32, S32, S32, U32, S64, U64, F16, BF16, F64});
  }

  static std::string cast(ir::Type from, ir::Type to, const std::string& value) {
    return from == to ? value : fmt::format("__to<{}>({})", ir::name_of(to), value);
  }

  std::string expression(ir::Type type, int depth = kExpressionDepth) {
    if (depth == 0 || draft_.one_in(6)) return variable(type);
    const std::string left = expression(type, depth - 1);
    const int kind = draft_.between(0, 9);
    if (kind <= 2) return ir::is_float(type) ? math(type, left, depth) : bits(type, left, depth);
    const std::string right = draft_.one_in(4) ? literal(type) : expression(type, depth - 1);
    if (kind == 3) return fmt::format("({} ? {} : {})", condition(depth - 1), left, right);
    if (kind == 4) return fmt::format("{}({}, {})", draft_.pick({"__min", "__max"}), left, right);
    if (kind == 5 && ir::is_float(type)) return fmt::format("({} / {})", left, right);
    return fmt::format("({} {} {})", left, draft_.pick({"+", "-", "*"}), right);
  }

  void statement(int depth) {
    const int kind = depth == 0 ? 0 : draft_.between(0, 5);
    if (kind <= 2) {
      const Variable target = draft_.pick(variables_);
      const std::string value = expression(target.type);
      draft_.line(fmt::format("{} {} {};", target.name, draft_.pick({"=", "+=", "-="}), value));
      return;
    }
    if (kind == 3) {
      draft_.line(fmt::format("foreach n{} in [{}] {{", depth, draft_.between(1, 5)));
      if (draft_.one_in(2)) {
        const std::string leaves = condition(1);
        draft_.line(fmt::format("if ({}) {{ {}; }}", leaves, draft_.pick({"break", "continue"})));
      }
    } else {
      draft_.line(fmt::format("if ({}) {{", condition(1)));
    }
    statement(depth - 1);
    if (kind == 5) {
      draft_.line("} else {");
      statement(depth - 1);
    }
    draft_.close();
  }

 private:
  struct Variable {
    std::string name;
    ir::Type type;
  };

  std::string variable(ir::Type type) {
    const Variable chosen = draft_.pick(variables_);
    return cast(chosen.type, type, chosen.name);
  }

  std::string literal(ir::Type type) {
    if (!ir::is_float(type)) return cast(S32, type, std::to_string(draft_.between(1, 1000)));
    const double value = draft_.between(1, 40000) / 10000.0;
    return type == F64 ? fmt::format("{:.4f}", value)
                       : cast(F32, type, fmt::format("{:.4f}f", value));
  }

  std::string condition(int depth) {
    const ir::Type type = arithmetic_type();
    const std::string left = expression(type, depth);
    const std::string right = draft_.one_in(2) ? literal(type) : variable(type);
    std::string test =
        fmt::format("{} {} {}", left, draft_.pick({"<", "<=", ">", ">=", "!="}), right);
    if (depth == 0 || !draft_.one_in(3)) return test;
    const std::string other = condition(depth - 1);
    return fmt::format("({}) {} ({})", test, draft_.pick({"&&", "||"}), other);
  }

  /// The other `F64` builtins are each platform's own.
  std::string math(ir::Type type, const std::string& operand, int depth) {
    if (type == F64 || draft_.one_in(4)) {
      return fmt::format("{}(__fabs({}))", draft_.pick({"__sqrt", "__floor", "__ceil"}), operand);
    }
    if (type == F32 && draft_.one_in(4)) {
      const std::string second = expression(type, depth - 1);
      const std::string third = variable(type);
      if (draft_.one_in(2)) return fmt::format("__fmaf({}, {}, {})", operand, second, third);
      return fmt::format("{}(__fabs({}), {})", draft_.pick({"__pow", "__atan2"}), operand, second);
    }
    if (draft_.one_in(4)) {
      return fmt::format("{}(__fabs({}))", draft_.pick({"__log", "__log1p", "__rsqrt"}), operand);
    }
    return fmt::format(
        "{}({})",
        draft_.pick({"__exp", "__expm1", "__sin", "__cos", "__tan", "__tanh", "__atan", "__sinh",
                     "__cosh", "__sigmoid", "__gelu", "__softplus", "__round", "__sign"}),
        operand);
  }

  std::string bits(ir::Type type, const std::string& left, int depth) {
    const std::string right = expression(type, depth - 1);
    switch (draft_.between(0, 3)) {
      case 0:
        return fmt::format("({} {} {})", left, draft_.pick({"/", "%"}),
                           cast(S32, type, "((i + j) % 13 + 1)"));
      case 1: return fmt::format("({} {} ({} & 15))", left, draft_.pick({"<<", ">>"}), right);
      case 2: return fmt::format("(~{})", left);
      default: return fmt::format("({} {} {})", left, draft_.pick({"&", "|", "^"}), right);
    }
  }

  Draft& draft_;
  std::vector<Variable> variables_;
};

ir::Type storage_type(Draft& draft) {
  return draft.pick(
      {F32, F32, F32, F16, BF16, F64, F8E4M3, F8E5M2, S8, U8, S16, U16, S32, S32, U32, S64, U64});
}

}  // namespace

void write_scalar_kernel(Draft& draft) {
  const ir::Type x = draft.set("X", storage_type(draft));
  const ir::Type w = draft.set("W", storage_type(draft));
  const ir::Type y = draft.set("Y", storage_type(draft));
  draft.set("TY", draft.pick({1, 1, 2, 4}));
  draft.set("TX", draft.pick({7, 32, 48, 64}));
  const bool returns = draft.one_in(2);
  draft.line(returns ? "__co__ auto $NAME($X [M, N] x, $W [N] w, f32 gain) {"
                     : "__co__ void $NAME(global $X [M, N] x, global $W [N] w, f32 gain, "
                       "global $Y [M, N] y) {");
  draft.line("assert(M <= 4096 && N <= 4096, \"indices must fit 32 bits\");");
  if (returns) draft.line("$Y [M, N] y;");
  draft.line("parallel {bn, bm} by [cdiv(N, $TX), cdiv(M, $TY)] : block {");
  draft.line("parallel {ty, tx} by [$TY, $TX] : thread {");
  draft.line(draft.pick({"i = bm * $TY + ty;", "i = bm # ty;"}));
  draft.line("j = bn * $TX + tx;");
  draft.line("if (i < M && j < N) {");
  ScalarWriter writer(draft);
  const auto load = [&](ir::Type stored, const std::string& element) {
    const ir::Type type = writer.arithmetic_type();
    writer.declare(type, ScalarWriter::cast(stored, type, element));
  };
  load(x, draft.pick({"x.at(i, j)", "x.at(M - 1 - i, j)", "x.at(i, (j + 3) % N)"}));
  load(w, draft.pick({"w.at(j)", "w.at(N - 1 - j)", "w.at(j / 2)"}));
  writer.declare(F32, "gain * __to<f32>(x.at(i, j))");
  writer.declare(S32, "i - j");
  for (int count = draft.between(1, 4); count > 0; --count) writer.statement(2);
  const ir::Type type = writer.arithmetic_type();
  draft.line(fmt::format("y.at(i, j) = {};", ScalarWriter::cast(type, y, writer.expression(type))));
  draft.close_launch();
  if (returns) draft.line("return y;");
}

void write_reduction_kernel(Draft& draft) {
  const ir::Type type = draft.set("T", draft.pick({F32, F32, S32, U32}));
  const int levels = draft.set("LEVELS", draft.between(4, 8));
  draft.set("THREADS", 1 << levels);
  const auto combine = draft.pick({"({} + {})", "__max({}, {})", "__min({}, {})"});
  const auto combined = [&](const char* left, const char* right) {
    return fmt::format(fmt::runtime(combine), left, right);
  };
  draft.line("__co__ void $NAME(global $T [M, N] x, global $T [M] y, global s32 [8] tally) {");
  draft.line("assert(M <= 4096 && N <= 4096, \"indices must fit 32 bits\");");
  draft.line("parallel row by M : block {");
  draft.line("shared $T [$THREADS] part;");
  draft.line("parallel t by $THREADS : thread {");
  draft.line("mutable $T mine = x.at(row, 0);");
  draft.line("foreach c in [cdiv(N, $THREADS)] {");
  draft.line("if (c * $THREADS + t < N) {");
  draft.line(fmt::format("mine = {};", combined("mine", "x.at(row, c * $THREADS + t)")));
  draft.close(2);
  draft.line("part.at(t) = mine;");
  draft.line("foreach level in [$LEVELS] {");
  draft.line("sync.barrier : block;");
  const bool halves = draft.one_in(2);
  draft.line(halves ? "gap = $THREADS >> (level + 1);" : "gap = 1 << level;");
  draft.line(halves ? "if (t < gap) {" : "if (t % (2 * gap) == 0) {");
  draft.line(fmt::format("part.at(t) = {};", combined("part.at(t)", "part.at(t + gap)")));
  draft.close(2);
  draft.line("if (t == 0) { y.at(row) = part.at(0); }");
  draft.set("ATOMIC", draft.pick({"add", "sub", "min", "max", "and", "or", "xor"}));
  draft.line(type == F32 ? "mutable s32 key = __to<s32>(mine * 100.0f);"
                         : "mutable s32 key = __to<s32>(mine);");
  // A signed sum may wrap, and must then reach no index.
  const bool wraps = type == S32 && std::string_view(combine).find('+') != std::string_view::npos;
  draft.set("BIN", wraps ? "t % 8" : "key & 7");
  draft.line("__atomic_$ATOMIC(tally.at($BIN), key);");
}

}  // namespace croq::difftest
