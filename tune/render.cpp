#include "tune/render.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "support/text.h"

namespace croq::tune {
namespace {

constexpr int kJsonVersion = 1;
constexpr size_t kRankedRows = 10;
constexpr size_t kMaxReasonBytes = 400;
constexpr size_t kMaxIndentLevels = 30;
constexpr size_t kPlotColumns = 60;
constexpr int kPlotRows = 8;

std::string label_of(const Candidate& candidate) {
  std::vector<std::string> parts = to_overrides(candidate.parameters);
  if (candidate.level == Level::Native) parts.insert(parts.begin(), "native");
  if (!candidate.note.empty()) parts.push_back("\"" + candidate.note + "\"");
  return parts.empty() ? "as written" : printable(joined(parts, " "));
}

std::string reason_of(const Candidate& candidate) {
  std::string reason = candidate.reason;
  std::replace(reason.begin(), reason.end(), '\n', ' ');
  if (reason.size() > kMaxReasonBytes) reason = reason.substr(0, kMaxReasonBytes) + "...";
  if (candidate.standing == Standing::Dropped && candidate.milliseconds > 0)
    reason += fmt::format(" (it had run in {:.5g} ms)", candidate.milliseconds);
  return printable(reason);
}

int64_t count_of(std::span<const Candidate> candidates, Standing standing) {
  return std::count_if(candidates.begin(), candidates.end(),
                       [&](const Candidate& candidate) { return candidate.standing == standing; });
}

bool is_unchecked(const Candidate& candidate) {
  return candidate.values.empty() &&
         (candidate.standing == Standing::Timed || candidate.standing == Standing::Verified);
}

std::string render_unchecked(std::span<const Candidate> candidates) {
  const int64_t count = std::ranges::count_if(candidates, is_unchecked);
  if (count == 0) return "";
  return fmt::format(
      "The values of {} were never checked, so none of them can be best. Repeat the `croq tune` "
      "command that made them.\n",
      counted(count, "candidate"));
}

std::string render_tally(std::span<const Candidate> candidates) {
  std::vector<std::string> parts;
  for (const Standing standing :
       {Standing::Timed, Standing::Verified, Standing::Dropped, Standing::Failed}) {
    const int64_t count = count_of(candidates, standing);
    if (count > 0) parts.push_back(fmt::format("{} {}", count, name_of(standing)));
  }
  return fmt::format("{}: {}\n", counted(std::ssize(candidates), "candidate"), joined(parts)) +
         render_unchecked(candidates);
}

/// One example for each cause.
std::string render_losses(std::span<const Candidate> candidates) {
  std::map<std::pair<Standing, std::string>, std::vector<const Candidate*>> groups;
  for (const Candidate& candidate : candidates) {
    if (!candidate.code.empty()) groups[{candidate.standing, candidate.code}].push_back(&candidate);
  }
  std::string text;
  for (const auto& [cause, members] : groups) {
    const Candidate& example = *members.front();
    text += fmt::format("{:>5} {} [{}], such as #{} ({}):\n        {}\n", members.size(),
                        name_of(cause.first), cause.second, example.id, label_of(example),
                        reason_of(example));
  }
  return text;
}

std::string render_ranking(std::span<const Candidate> candidates) {
  std::vector<const Candidate*> timed;
  std::set<std::string> devices;
  for (const Candidate& candidate : candidates) {
    if (candidate.standing != Standing::Timed) continue;
    timed.push_back(&candidate);
    devices.insert(printable(candidate.device));
  }
  std::stable_sort(timed.begin(), timed.end(), [](const Candidate* left, const Candidate* right) {
    return left->milliseconds < right->milliseconds;
  });
  const Candidate& start = candidates.front();
  std::string text = fmt::format("\nOn {}:\n rank      id          ms  speed-up  parameters\n",
                                 joined(std::vector(devices.begin(), devices.end()), " and "));
  size_t contenders = 0;
  for (size_t rank = 0; rank < timed.size(); ++rank) {
    const Candidate& row = *timed[rank];
    const std::string place = row.is_contender() ? std::to_string(++contenders) : "-";
    if ((row.is_contender() ? contenders - 1 : rank) >= kRankedRows && &row != &start) continue;
    const std::string gain =
        start.milliseconds > 0 ? fmt::format("{:.2f}", start.milliseconds / row.milliseconds) : "-";
    text += fmt::format("{:>5} {:>7} {:>11.5g} {:>9}  {}{}{}\n", place, fmt::format("#{}", row.id),
                        row.milliseconds, gain, label_of(row), &row == &start ? " (start)" : "",
                        devices.size() > 1 ? " on " + printable(row.device) : "");
  }
  return text;
}

std::string render_plot(std::span<const Candidate> candidates) {
  const size_t columns = std::min(kPlotColumns, candidates.size());
  std::vector<double> best;
  double high = 0;
  for (size_t column = 1; column <= columns; ++column) {
    const Candidate* leader = fastest(candidates.first(column * candidates.size() / columns));
    best.push_back(leader != nullptr ? leader->milliseconds : 0);
    high = std::max(high, best.back());
  }
  high = std::max(high, candidates.front().milliseconds);
  const double low = best.back();
  const int rows = high > low ? kPlotRows : 1;
  const double step = rows > 1 ? (high - low) / (rows - 1) : 1;
  std::string text = "\nBest so far, in ms:\n";
  for (int row = rows - 1; row >= 0; --row) {
    std::string line;
    for (const double value : best) {
      line += value > 0 && std::lround((value - low) / step) == row ? '*' : ' ';
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text += fmt::format("{:>10.4g} |{}\n", low + row * step, line);
  }
  return text + fmt::format("{:>10} +{} {}\n", "", std::string(columns, '-'),
                            counted(std::ssize(candidates), "candidate"));
}

nlohmann::ordered_json to_json(const Candidate& candidate) {
  nlohmann::ordered_json json = {{"id", candidate.id},
                                 {"parent", nullptr},
                                 {"level", name_of(candidate.level)},
                                 {"parameters", candidate.parameters},
                                 {"setting", candidate.setting},
                                 {"verdict", name_of(candidate.standing)}};
  if (candidate.parent != 0) json["parent"] = candidate.parent;
  if (!candidate.note.empty()) json["note"] = candidate.note;
  if (!candidate.code.empty()) json["code"] = candidate.code;
  if (!candidate.reason.empty()) json["reason"] = candidate.reason;
  if (candidate.milliseconds > 0) json["milliseconds"] = candidate.milliseconds;
  json["values_checked"] = !candidate.values.empty();
  if (!candidate.values.empty()) json["values"] = candidate.values;
  if (is_unchecked(candidate)) json["reason"] = "its values were never checked";
  if (!candidate.device.empty()) json["device"] = candidate.device;
  return json;
}

}  // namespace

const Candidate* fastest(std::span<const Candidate> candidates) {
  const Candidate* best = nullptr;
  for (const Candidate& candidate : candidates) {
    if (!candidate.is_contender()) continue;
    if (best == nullptr || candidate.milliseconds < best->milliseconds) best = &candidate;
  }
  return best;
}

std::string render_line(const Candidate& candidate) {
  const std::string head = fmt::format("#{} {}: ", candidate.id, label_of(candidate));
  if (candidate.standing == Standing::Timed) {
    return head + fmt::format("{:.5g} ms{}\n", candidate.milliseconds,
                              is_unchecked(candidate) ? ", values not checked" : "");
  }
  if (candidate.standing == Standing::Verified) return head + "verified, not yet run\n";
  return head + fmt::format("{}: {} [{}]\n", name_of(candidate.standing), reason_of(candidate),
                            candidate.code);
}

std::string render_search(std::span<const Candidate> candidates, bool brief) {
  if (candidates.empty()) return "no candidates\n";
  const Candidate* best = fastest(candidates);
  std::string text = render_tally(candidates);
  if (brief) {
    return text + "start " + render_line(candidates.front()) +
           (best != nullptr ? "best " + render_line(*best) : "");
  }
  text = printable(candidates.front().setting) + "\n" + text + render_losses(candidates);
  if (count_of(candidates, Standing::Timed) > 0) text += render_ranking(candidates);
  return best != nullptr ? text + render_plot(candidates) : text;
}

std::string render_tree(std::span<const Candidate> candidates, bool brief) {
  std::map<int64_t, std::vector<const Candidate*>> children;
  for (const Candidate& candidate : candidates) children[candidate.parent].push_back(&candidate);
  std::vector<std::pair<const Candidate*, size_t>> stack;
  const auto push_children = [&](int64_t id, size_t depth) {
    for (auto child = children[id].rbegin(); child != children[id].rend(); ++child) {
      stack.emplace_back(*child, depth);
    }
  };
  std::string text;
  std::string setting;
  for (push_children(0, 0); !stack.empty();) {
    const auto [candidate, depth] = stack.back();
    stack.pop_back();
    push_children(candidate->id, depth + 1);
    if (brief && candidate->standing == Standing::Dropped) continue;
    if (candidate->setting != setting) text += "== " + printable(candidate->setting) + "\n";
    setting = candidate->setting;
    text += std::string(2 * std::min(depth, kMaxIndentLevels), ' ') + render_line(*candidate);
  }
  return text + render_tally(candidates);
}

std::string render_pair(const Candidate& first, const Candidate& second, const std::string& patch) {
  std::string text = render_line(first) + render_line(second);
  if (first.setting != second.setting || first.device != second.device) {
    text += printable(fmt::format("They were not measured alike:\n  {} {}\n  {} {}\n",
                                  first.setting, first.device, second.setting, second.device));
  } else if (first.milliseconds > 0 && second.milliseconds > 0) {
    text += fmt::format("#{} has {:.3f} times the speed of #{}\n", second.id,
                        first.milliseconds / second.milliseconds, first.id);
  }
  return text + printable(patch);
}

std::string render_json(std::span<const Candidate> candidates, const std::string& patch) {
  using Json = nlohmann::ordered_json;
  Json json = {{"version", kJsonVersion}, {"best", nullptr}, {"candidates", Json::array()}};
  if (const Candidate* best = fastest(candidates)) json["best"] = best->id;
  for (const Candidate& candidate : candidates) json["candidates"].push_back(to_json(candidate));
  if (!patch.empty()) json["patch"] = patch;
  return json.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

}  // namespace croq::tune
