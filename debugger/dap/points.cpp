#include "debugger/dap/points.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "support/error.h"

namespace croq::debugger::dap {
namespace {

/// One answer for each that is wanted; `add` makes its point, or throws `UsageError`.
template <typename Add>
Json add_all(const Json& wanted, std::vector<int>& numbers, Add add) {
  Json list = Json::array();
  for (const Json& one : wanted) {
    try {
      const Point& point = add(one, one.value("condition", ""));
      numbers.push_back(point.number);
      list.push_back({{"id", point.number}, {"verified", true}});
      if (!point.watcher) list.back()["line"] = point.location.line;
    } catch (const UsageError& error) {
      list.push_back({{"verified", false}, {"message", error.what()}});
    }
  }
  return {{"breakpoints", std::move(list)}};
}

}  // namespace

void Points::remove(std::vector<int>& numbers) {
  Triggers& triggers = session_.triggers();
  for (const int number : std::exchange(numbers, {})) {
    if (std::ranges::count(triggers.points(), number, &Point::number) > 0) triggers.remove(number);
  }
}

FileId Points::file_at(const std::string& path) const {
  const Sources& sources = session_.debuggee().sources;
  for (size_t nth = 0; nth < sources.size(); ++nth) {
    std::error_code ignored;
    if (std::filesystem::equivalent(path, sources[FileId(nth)].path(), ignored)) return FileId(nth);
  }
  throw UsageError("this file is not part of the kernel");
}

Json Points::set_breakpoints(const Json& arguments) {
  const auto path = arguments.at("source").at("path").get<std::string>();
  remove(by_path_[path]);
  return add_all(arguments.value("breakpoints", Json::array()), by_path_[path],
                 [&](const Json& one, const std::string& condition) -> const Point& {
                   return session_.add_breakpoint(file_at(path), one.at("line").get<uint32_t>(),
                                                  condition);
                 });
}

Json Points::data_breakpoint_info(const Json& arguments) {
  try {
    const StateView::Datum datum = view_.datum(arguments);
    const std::string id = fmt::format("{}:{}", data_.size() + 1, datum.expression);
    data_.try_emplace(id, datum.expression, Watcher(datum.value, datum.viewpoint, Watch::Writes));
    return {{"dataId", id},
            {"description", datum.expression},
            {"canPersist", false},
            {"accessTypes", std::holds_alternative<Slice>(datum.value)
                                ? Json::array({"write", "read", "readWrite"})
                                : Json::array({"write"})}};
  } catch (const UsageError& error) {
    return {{"dataId", nullptr}, {"description", error.what()}};
  }
}

Json Points::set_data_breakpoints(const Json& arguments) {
  remove(on_data_);
  return add_all(arguments.at("breakpoints"), on_data_,
                 [&](const Json& one, const std::string& condition) -> const Point& {
                   const auto known = data_.find(one.at("dataId").get<std::string>());
                   if (known == data_.end()) throw UsageError("this data id is not of this run");
                   const std::string access = one.value("accessType", "write");
                   Watcher watcher = known->second.second;
                   watcher.watch_for(access == "read"        ? Watch::Reads
                                     : access == "readWrite" ? Watch::Both
                                                             : Watch::Writes);
                   return session_.add_watchpoint(std::move(watcher), known->second.first,
                                                  condition);
                 });
}

Json Points::set_exception_breakpoints(const Json& arguments) {
  const auto filters = arguments.at("filters").get<std::vector<std::string>>();
  session_.triggers().catch_non_finite(session_.debuggee().kernel,
                                       std::ranges::count(filters, "nan") > 0);
  return Json::object();
}

}  // namespace croq::debugger::dap
