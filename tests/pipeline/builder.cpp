#include "tests/pipeline/builder.h"

#include <fmt/core.h>

#include "support/text.h"

namespace croq::pipeline {
namespace {

constexpr int kOtherScenarios = 3;

/// Moves each `@KIND text` line up to the last `@@KIND` line, and joins the parameters.
std::string hoisted(const std::string& draft) {
  struct Anchor {
    size_t line = 0;
    std::string indent;
  };
  std::vector<std::string> lines;
  std::map<std::string, Anchor, std::less<>> anchors;
  std::vector<std::string> parameters;
  for (size_t at = 0; at < draft.size(); at = draft.find('\n', at) + 1) {
    const std::string line = draft.substr(at, draft.find('\n', at) - at);
    const std::string_view text = trim(line);
    const size_t gap = text.find(' ');
    if (text.starts_with("@@")) {
      anchors[std::string(text.substr(2))] = {lines.size(), line.substr(0, line.find('@'))};
      lines.emplace_back();
    } else if (text.starts_with("@parameter")) {
      parameters.emplace_back(text.substr(gap + 1));
    } else if (text.starts_with('@')) {
      const Anchor& anchor = anchors.at(std::string(text.substr(1, gap - 1)));
      if (gap != std::string_view::npos)
        lines[anchor.line] += fmt::format("{}{}\n", anchor.indent, text.substr(gap + 1));
    } else {
      lines.push_back(line + "\n");
    }
  }
  std::string& signature = lines[anchors.at("contract").line + 1];
  signature.insert(signature.find('(') + 1, joined(parameters));
  return joined(lines, "");
}

}  // namespace

Builder::Builder(uint64_t seed, std::optional<size_t> chosen_site)
    : Draft(seed, ir::default_target()), chosen_site_(chosen_site) {}

void Builder::write(std::string_view text) {
  for (const std::string_view part : split(text, '\n')) {
    if (!part.empty()) line(part);
    if (part.find(".async ") != part.npos && part.find("=>") != part.npos) last_copy_ = ids_;
    if (part.find("$COPY.async") != part.npos) last_copy_ = ids_;
  }
}

void Builder::input(const std::string& declaration) {
  write((one_in(3) ? "@parameter " : "@parameter global ") + declaration);
}

std::string Builder::own_dimension(int multiple, int most) {
  std::string name = named("L");
  set("L", name);
  write(fmt::format("@assert assert($L <= {}, \"too long\");", most));
  dimensions_[name] = {multiple, most};
  base.shape[name] = multiple * between(1, std::min(most, 80) / multiple);
  return name;
}

void Builder::mode() {
  modes_.push_back(named("mode"));
  set("MODE", modes_.back());
  write("@parameter int $MODE");
  base.scalars[modes_.back()] = "2";
}

bool Builder::plants(Fault fault) {
  sites_.push_back(std::move(fault));
  return chosen_site_ == sites_.size() - 1;
}

bool Builder::plants(Fault fault, const Scenario& when) {
  const bool chosen = plants(std::move(fault));
  if (chosen) own_trigger_ = when;
  return chosen;
}

bool Builder::leaves_in_flight(Fault fault) {
  // The next visit's wait would complete it.
  if (place.repeated) return false;
  left_in_flight_[sites_.size()] = ids_;
  return plants(std::move(fault));
}

bool Builder::is_withdrawn(size_t site) const {
  const auto found = left_in_flight_.find(site);
  return found != left_in_flight_.end() && found->second < last_copy_;
}

Scenario Builder::other_scenario(uint64_t seed) {
  Scenario scenario = always;
  scenario.seed = seed;
  if (layout.family == Family::Values) {
    for (const auto& [name, size] : base.shape) scenario.shape[name] = int64_t{8} * between(1, 20);
  }
  if (layout.free_rows) scenario.shape["N"] = between(1, 5) * (layout.even_rows ? 2 : 1);
  if (layout.free_steps) scenario.shape["K"] = between(1, 9);
  for (const auto& [name, size] : dimensions_)
    scenario.shape[name] = size.multiple * between(1, std::min(size.most, 150) / size.multiple);
  for (const std::string& name : modes_) scenario.scalars[name] = std::to_string(between(-1, 3));
  return scenario;
}

Sample Builder::finish_sample(uint64_t seed) {
  Sample sample{.seed = seed,
                .source = hoisted(finish()),
                .trigger = always + base + own_trigger_.value_or(rare.scenario),
                .parts = parts,
                .assumes_order = assumes_order};
  if (chosen_site_) sample.fault = sites_.at(*chosen_site_);
  sample.others.push_back(always + base);
  for (int nth = 1; nth < kOtherScenarios; ++nth) sample.others.push_back(other_scenario(nth));
  return sample;
}

Scenario with_dimension(const std::string& name, int64_t value) {
  return {.shape = {{name, value}}};
}

Scenario with_scalar(const std::string& name, const std::string& value) {
  return {.scalars = {{name, value}}};
}

Scenario with_all(const std::string& parameter, int64_t value) {
  return {.ranges = {{parameter, {value, value + 1}}}};
}

Scenario operator+(Scenario first, const Scenario& second) {
  for (const auto& [name, value] : second.shape) first.shape[name] = value;
  for (const auto& [name, value] : second.scalars) first.scalars[name] = value;
  for (const auto& [name, range] : second.ranges) first.ranges[name] = range;
  first.data.insert(first.data.end(), second.data.begin(), second.data.end());
  return first;
}

}  // namespace croq::pipeline
