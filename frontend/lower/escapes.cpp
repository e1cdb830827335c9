#include <fmt/core.h>

#include <algorithm>

#include "frontend/lower/scalar/expressions.h"
#include "frontend/lower/statements.h"
#include "frontend/syntax/cursor.h"

/// Explicit synchronisation, and the ways in which a kernel reaches past the language.
namespace croq::frontend {
namespace {

using ast::Level;
using ir::Scope;

ir::Participants barrier_participants(Context& cx, Level level) {
  const bool cooperative = cx.launch->launch.cooperative;
  switch (level) {
    case Level::Thread:
    case Level::Warp: return cx.participants(Scope::Warp);
    case Level::Warpgroup: return cx.participants(Scope::Warpgroup);
    case Level::Block:
      return {cooperative && cx.place.level == Level::Block ? Scope::Grid : Scope::Block};
    case Level::Cluster:
      return {cx.launch->launch.cluster_size > 1 ? Scope::Cluster : Scope::Block};
    case Level::Ranks:
      cx.fail(codes::kMisplacedStatement, cx.place.location, "ranks cannot wait for one another",
              "end the `mpi` level, and start a second one");
    case Level::Device:
    case Level::Host: break;
  }
  if (cooperative) return {Scope::Grid};
  cx.fail(codes::kMisplacedStatement, cx.place.location,
          "blocks can wait for one another only in a cooperative launch",
          "write `: block<cooperative>`");
}

/// `asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");`
bool lower_register_request(Context& cx, const Tokens& tokens) {
  const size_t open =
      tokens.size() > 1 && (tokens[1].is("volatile") || tokens[1].is("__volatile__")) ? 2 : 1;
  if (tokens.size() < open + 4 || (!tokens[0].is("asm") && !tokens[0].is("__asm__")) ||
      !tokens[open].is("(") || tokens[open + 1].kind != TokenKind::String) {
    return false;
  }
  const std::string instruction = string_value(tokens[open + 1].text);
  std::string compact;
  for (const Token& token : lex(instruction, {})) compact += token.text;
  for (const Token& token : std::span(tokens).subspan(open + 2)) compact += token.text;
  for (const bool increase : {false, true}) {
    const std::string prefix =
        fmt::format("setmaxnreg.{}.sync.aligned.u32", increase ? "inc" : "dec");
    if (!compact.starts_with(prefix)) continue;
    std::string_view rest = std::string_view(compact).substr(prefix.size());
    // The count is written in the instruction, or given as its one operand.
    std::string_view ending = ";);";
    if (constexpr std::string_view kOperand = "%0;::\"n\"("; rest.starts_with(kOperand)) {
      rest.remove_prefix(kOperand.size());
      ending = "));";
    } else if (rest.ends_with(";:::\"memory\");")) {
      ending = ";:::\"memory\");";
    }
    const auto count = rest.ends_with(ending)
                           ? number_value(rest.substr(0, rest.size() - ending.size()))
                           : std::nullopt;
    if (count) set_registers(cx, count->integer, increase);
    return count.has_value();
  }
  return false;
}

/// `return;`, perhaps under an `if` whose condition means the same in C++ and in a kernel.
bool lower_early_return(Context& cx, Tokens tokens) {
  const auto is_plain = [&](const Token& token) {
    if (token.kind != TokenKind::Word) {
      return token.kind == TokenKind::Number ||
             token.text.find_first_of("&|^#.[=") == std::string_view::npos || token.is("&&") ||
             token.is("||") || (token.text.size() == 2 && token.text[1] == '=');
    }
    const Symbol* symbol = cx.find(token.text);
    return token.is("if") || token.is("return") ||
           (symbol != nullptr && std::holds_alternative<Scalar>(symbol->value));
  };
  if (!std::ranges::all_of(tokens, is_plain)) return false;
  for (Token& token : tokens) token.location = cx.place.location;
  tokens.push_back({.location = cx.place.location});
  Reporter unheard;
  Cursor cursor(tokens, unheard);
  std::optional<ast::Expr> condition;
  try {
    if (cursor.accept("if")) condition = parse_enclosed(cursor, "(", ")");
  } catch (const Abandoned&) {
    return false;
  }
  const bool braced = cursor.accept("{");
  if (!cursor.accept("return") || !cursor.accept(";") || (braced && !cursor.accept("}")) ||
      !cursor.at_end()) {
    return false;
  }
  if (condition) {
    cx.emit(ir::If{condition_of(cx, *condition), cx.region([&] { cx.emit(ir::Exit{}); })});
  } else {
    cx.emit(ir::Exit{});
  }
  return true;
}

}  // namespace

void lower(Context& cx, const ast::Sync& sync) {
  switch (sync.kind) {
    case ast::SyncKind::Global:
      if (cx.launch && cx.place.level == Level::Warpgroup) {
        // The language moves it to the host, which waits for a plain launch anyway.
        cx.launch->launch.async = false;
      } else if (cx.launch) {
        cx.fail(codes::kMisplacedStatement, cx.place.location,
                "`sync.global` makes the host wait, so it cannot stand inside a `parallel`",
                "end the launch here, or use `sync.barrier : block`");
      } else {
        cx.emit(ir::DeviceSync{});
      }
      return;
    case ast::SyncKind::Shared:
      cx.need_launch("`sync.shared`");
      cx.emit(ir::Barrier{{Scope::Block}});
      return;
    case ast::SyncKind::Barrier:
      cx.need_launch("a barrier");
      cx.hazard(Hazard::BarrierLevel, sync.level < Level::Block || sync.level == Level::Warpgroup);
      cx.emit(ir::Barrier{barrier_participants(cx, sync.level)});
      return;
    case ast::SyncKind::Local:
    case ast::SyncKind::Fence:
      cx.need_launch("a fence");
      cx.emit(ir::Fence{sync.kind == ast::SyncKind::Local || sync.level > Level::Block
                            ? Scope::Block
                            : Scope::Grid});
      return;
  }
}

void lower(Context& cx, const ast::Assembly& assembly) {
  for (const ast::Expr& operand : assembly.operands) evaluate(cx, operand);
  cx.unsupported("inline assembly");
}

void lower_pasted_text(Context& cx, const std::string& text) {
  const Tokens tokens = lex(text, {});
  if (tokens.empty()) return;
  const bool on_gpu = cx.launch && cx.place.apply == nullptr;
  if (on_gpu && (lower_register_request(cx, tokens) || lower_early_return(cx, tokens))) return;
  cx.unsupported("C++ text pasted with `__cpp__`");
}

void set_registers(Context& cx, int64_t count, bool increase) {
  OpenLaunch& open = cx.need_launch("a request for registers");
  if (!cx.target().has_wgmma && cx.target().vendor == ir::Vendor::Nvidia) {
    cx.fail(codes::kArchitecture, cx.place.location,
            fmt::format("{} cannot move registers between warpgroups", cx.target().name),
            "use `--arch sm_90a`");
  }
  if (count < ir::kMinRequestedRegisters || count > ir::kMaxRequestedRegisters ||
      count % ir::kRegisterGranule != 0) {
    cx.fail(codes::kRegisterBudget, cx.place.location,
            fmt::format("a thread cannot have {} registers", count),
            "the count is a multiple of 8 from 24 to 256");
  }
  if (cx.participants(Scope::Warpgroup).mask) {
    cx.report(codes::kPartialUnit, cx.place.location,
              fmt::format("only {} threads make this request for registers, not whole warpgroups",
                          cx.place.threads.count()),
              "move it to a role that holds all 128 threads")
        .severity = Severity::Warning;
    return;
  }
  open.register_requests.push_back({cx.place.threads, static_cast<int>(count), cx.place.location});
  cx.emit(ir::SetRegisters{static_cast<int>(count), increase});
}

}  // namespace croq::frontend
