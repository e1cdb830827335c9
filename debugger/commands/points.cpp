// The commands for breakpoints and watchpoints.
#include <fmt/core.h>

#include <algorithm>

#include "debugger/commands/commands.h"
#include "support/error.h"
#include "support/text.h"

namespace croq::debugger {
namespace {

struct Conditional {
  std::string target;
  std::string condition;
};

Conditional split_condition(std::string_view text) {
  const std::string padded = " " + std::string(text) + " ";
  const size_t at = std::min(padded.find(" if "), padded.find(" if("));
  if (at == std::string::npos) return {std::string(text)};
  Conditional parts{std::string(trim(padded.substr(0, at))),
                    std::string(trim(padded.substr(at + 3)))};
  if (parts.condition.empty()) throw UsageError("a condition is needed after `if`");
  return parts;
}

FileId file_named(const Sources& sources, std::string_view name) {
  for (size_t nth = 0; nth < sources.size(); ++nth) {
    const std::string& path = sources[FileId(nth)].path();
    if (path == name || path.ends_with("/" + std::string(name))) return FileId(nth);
  }
  throw UsageError(fmt::format("there is no file `{}` here", name));
}

/// The numbers given, or else all.
std::vector<int> chosen_points(Triggers& triggers, std::string_view numbers) {
  std::vector<int> chosen;
  for (const std::string_view word : split(numbers, ' ')) {
    if (!word.empty())
      chosen.push_back(
          triggers.find(static_cast<int>(number_argument(word, "a number", 1))).number);
  }
  if (!chosen.empty()) return chosen;
  for (const Point& point : triggers.points()) chosen.push_back(point.number);
  return chosen;
}

}  // namespace

const Point& Commands::add_breakpoint(std::string_view place, Lifetime lifetime) {
  const auto [where, condition] = split_condition(place);
  Location location = session_.execution().lines().location(session_.viewpoint().pc());
  const size_t colon = where.rfind(':');
  if (colon != std::string::npos)
    location.file = file_named(session_.debuggee().sources, where.substr(0, colon));
  if (where == session_.debuggee().kernel.name) {
    location = session_.debuggee().kernel.location;
  } else if (!where.empty()) {
    location.line =
        number_argument(colon != std::string::npos ? where.substr(colon + 1) : where, "a line", 1);
  }
  return session_.add_breakpoint(location.file, location.line, condition, lifetime);
}

Reply Commands::add_watchpoint(std::string_view what, Watch kind) {
  const auto [target, condition] = split_condition(what);
  return describe(session_.add_watchpoint(
      Watcher(session_.evaluate(target), session_.viewpoint(), kind), target, condition));
}

Reply Commands::describe(const Point& point) {
  return {printable(fmt::format("{} {} {} {}{}.\n", point.watcher ? "Watchpoint" : "Breakpoint",
                                point.number, point.watcher ? "on" : "at", point.target,
                                point.condition ? " if " + point.condition_text : ""))};
}

Reply Commands::catch_non_finite(std::string_view what) {
  if (what != "nan" && what != "inf" && what != "off") throw UsageError("expected `nan` or `off`");
  session_.triggers().catch_non_finite(session_.debuggee().kernel, what != "off");
  return {what != "off" ? "Will stop where a NaN or an infinity appears.\n" : ""};
}

Reply Commands::remove(std::string_view numbers) {
  std::vector<int> chosen = chosen_points(session_.triggers(), numbers);
  std::ranges::sort(chosen);
  chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
  for (const int number : chosen) session_.triggers().remove(number);
  return {};
}

Reply Commands::enable(std::string_view numbers) {
  for (const int number : chosen_points(session_.triggers(), numbers))
    session_.triggers().find(number).enabled = true;
  return {};
}

Reply Commands::disable(std::string_view numbers) {
  for (const int number : chosen_points(session_.triggers(), numbers))
    session_.triggers().find(number).enabled = false;
  return {};
}

}  // namespace croq::debugger
