#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "debugger/core/display.h"
#include "debugger/core/session.h"
#include "support/render/render.h"

namespace croq::debugger {

struct Reply {
  /// Whole lines.
  std::string text;
  /// Set if the run moved; `text` describes it.
  std::optional<Stop> stop;
  bool quits = false;
};

/// The command language, which the terminal and an editor's debug console share.
class Commands {
 public:
  Commands(Session& session, TextStyle style) : session_(session), style_(style) {}

  /// Throws `UsageError` for a command that cannot be served.
  Reply execute(std::string_view line);
  /// Whether the line begins with a command's full name or short form.
  static bool is_command(std::string_view line);
  /// What an empty line after this one repeats; empty if nothing.
  static std::string repetition_of(std::string_view line);
  /// The words that could take the place of the one that the text ends in.
  std::vector<std::string> completions(std::string_view text) const;

  /// A stop with its findings, its place and the expressions on display.
  Reply report(Stop stop);

 private:
  /// What an empty line does after a command.
  enum class OnEmptyLine : uint8_t { Nothing, Repeat };

  struct Entry {
    std::string_view name;
    std::string_view short_form;
    std::string_view arguments;
    std::string_view help;
    Reply (Commands::*run)(std::string_view);
    OnEmptyLine on_empty_line = OnEmptyLine::Nothing;
  };

  static const std::vector<Entry>& table();
  static const Entry& find(std::string_view word);

  // commands.cpp
  Reply help(std::string_view topic);
  Reply quit(std::string_view rest);

  // motion.cpp
  Reply run(std::string_view rest);
  Reply start(std::string_view rest);
  template <Direction kDirection>
  Reply resume(std::string_view count) {
    return repeat(count, std::nullopt, kDirection);
  }
  template <Stride kStride, Direction kDirection>
  Reply step(std::string_view count) {
    return repeat(count, kStride, kDirection);
  }
  Reply repeat(std::string_view count, std::optional<Stride> stride, Direction direction);
  Reply advance(std::string_view place);
  Reply go_to(std::string_view time);
  Reply finding(std::string_view number);
  Reply other(std::string_view rest);
  Reply block(std::string_view index);
  template <int kThreads>
  Reply select(std::string_view number) {
    return select_unit(number, kThreads);
  }
  Reply select_unit(std::string_view number, int threads);
  Reply alone(std::string_view setting);
  Reply hold(std::string_view what);
  Reply complete(std::string_view number);

  // points.cpp
  const Point& add_breakpoint(std::string_view place, Lifetime lifetime);
  template <Lifetime kLifetime>
  Reply breakpoint(std::string_view place) {
    return describe(add_breakpoint(place, kLifetime));
  }
  template <Watch kKind>
  Reply watch(std::string_view what) {
    return add_watchpoint(what, kKind);
  }
  Reply add_watchpoint(std::string_view what, Watch kind);
  static Reply describe(const Point& point);
  Reply catch_non_finite(std::string_view what);
  Reply remove(std::string_view numbers);
  Reply enable(std::string_view numbers);
  Reply disable(std::string_view numbers);

  // views.cpp
  static std::vector<std::string> info_topics();
  Reply print(std::string_view expression);
  Reply display(std::string_view expression);
  Reply undisplay(std::string_view rest);
  Reply save(std::string_view what);
  Reply grid(std::string_view size);
  Reply list(std::string_view line);
  Reply backtrace(std::string_view rest);
  Reply info(std::string_view topic);
  Reply who(std::string_view what);
  Reply why(std::string_view rest);
  std::string displayed();

  Session& session_;
  TextStyle style_;
  GridSize grid_;
  std::vector<std::string> displays_;
  /// Where the next `list` goes on; 0 after a stop.
  uint32_t next_listed_ = 0;
};

/// The first word of a line, and the trimmed rest.
std::pair<std::string_view, std::string_view> first_word(std::string_view line);
/// These throw `UsageError`, naming `what` was expected.
int64_t number_argument(std::string_view text, std::string_view what, int64_t least,
                        int64_t most = INT32_MAX);
void no_argument(std::string_view text);

}  // namespace croq::debugger
