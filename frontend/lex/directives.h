#pragma once

#include <set>
#include <span>
#include <vector>

#include "frontend/frontend.h"
#include "frontend/lex/macros.h"

namespace croq::frontend {

/// A directive's line, from the word after `#`.
using DirectiveLine = std::span<const Token>;

/// The macros and open conditionals of one compilation.
class Directives {
 public:
  Directives(const Options& options, TextPool& pool, Reporter& reporter);

  /// Handles a conditional, `#define`, `#undef` or `#error`, and ignores anything else. A header is
  /// C++ that another compiler will judge, so nothing is reported `in_header`.
  void handle(DirectiveLine line, bool in_header);

  bool active() const { return conditionals_.empty() || conditionals_.back().active; }
  size_t depth() const { return conditionals_.size(); }
  /// Closes the conditionals that a file left open, and returns where the innermost began.
  std::optional<Location> close_down_to(size_t depth);

  /// Names that are not macros here may now be macros to the C++ compiler.
  void note_unread_header() { has_unread_header_ = true; }
  /// The text that replaces the file's definitions of this macro, if any does.
  const std::string* override_of(std::string_view name) const;

  Tokens expand(std::span<const Token> tokens, Reporter& reporter);

  Macros macros;

 private:
  struct Conditional {
    Location location;
    bool active = false;
    bool finished = false;
    bool seen_else = false;
    /// It tested a name that the C++ compiler may know and we do not.
    bool doubtful = false;
  };

  std::string_view define_from_option(const std::string& option);
  void define(DirectiveLine line, Reporter& reporter);
  void branch(DirectiveLine line, Reporter& reporter);
  bool test(DirectiveLine line, Conditional& conditional, Reporter& reporter);
  bool is_defined(const Token& name, Conditional& conditional) const;
  void raise_error(DirectiveLine line, Reporter& reporter) const;

  TextPool& pool_;
  Reporter& reporter_;
  ExpansionBudget budget_;
  std::map<std::string_view, std::string> overrides_;
  std::vector<Conditional> conditionals_;
  bool has_unread_header_ = false;
};

}  // namespace croq::frontend
