#pragma once

#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "frontend/lex/token.h"
#include "frontend/reporter.h"

namespace croq::frontend {

struct Macro {
  bool takes_arguments = false;
  /// The last is `__VA_ARGS__` if the macro is variadic.
  std::vector<std::string_view> parameters;
  Tokens body;
  /// Of its name in the `#define`.
  Location location;
  bool from_command_line = false;
};

using Macros = std::map<std::string_view, Macro>;

/// Reads what follows the name in a `#define`. Absent if the parameter list is malformed.
std::optional<Macro> parse_macro(std::span<const Token> rest);

/// What the macros of one compilation may still produce, so that none can take endless time.
struct ExpansionBudget {
  static constexpr int64_t kTokens = 2'000'000;
  int64_t tokens = kTokens;
  Cancellation cancellation;
};

/// Expands as C does, but for two things: `#` is an operator, never a request to quote, and a macro
/// with an empty body stands for 1. Each token made is placed at the macro's use. Throws
/// `Abandoned`.
Tokens expand_macros(std::span<const Token> input, const Macros& macros, TextPool& pool,
                     ExpansionBudget& budget, Reporter& reporter);

}  // namespace croq::frontend
