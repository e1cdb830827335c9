#include "support/scenario.h"

#include <fmt/core.h>

#include "support/text.h"

namespace croq {
namespace {

std::vector<std::string> dimension_settings(const Scenario& scenario) {
  std::vector<std::string> settings;
  settings.reserve(scenario.shape.size());
  for (const auto& [name, value] : scenario.shape) {
    settings.push_back(fmt::format("{}={}", name, value));
  }
  return settings;
}

}  // namespace

std::string describe_shape(const Scenario& scenario) {
  std::vector<std::string> settings = dimension_settings(scenario);
  for (const auto& [name, value] : scenario.scalars) settings.push_back(name + "=" + value);
  return joined(settings, " ");
}

std::string describe(const DataPoint& point) {
  return fmt::format("{}[{}]={}", point.parameter, joined(point.index, ","), point.value);
}

std::vector<std::string> to_arguments(const Scenario& scenario) {
  std::vector<std::string> words;
  const auto add = [&](const char* option, const std::string& value) {
    words.insert(words.end(), {option, value});
  };
  if (!scenario.shape.empty()) add("--shape", joined(dimension_settings(scenario), ","));
  for (const auto& [name, value] : scenario.scalars) add("--arg", name + "=" + value);
  for (const auto& [name, range] : scenario.ranges) {
    add("--arg", fmt::format("{}={}..{}", name, range.low, range.high));
  }
  for (const DataPoint& point : scenario.data) add("--arg", describe(point));
  for (const auto& block : scenario.blocks) add("--block", joined(block, ","));
  add("--seed", std::to_string(scenario.seed));
  return words;
}

}  // namespace croq
