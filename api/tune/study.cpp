#include "api/tune/study.h"

#include <fmt/core.h>

#include <algorithm>

#include "difftest/compare.h"
#include "frontend/definitions.h"
#include "ir/print.h"
#include "support/error.h"
#include "support/text.h"
#include "tune/macros.h"

namespace croq::api {
namespace {

std::string hash_of(const std::vector<std::string>& parts) {
  return fmt::format("{:016x}", difftest::hash_bytes(joined(parts, std::string_view("\0", 1))));
}

std::vector<std::string> texts_of(const Sources& sources) {
  std::vector<std::string> texts;
  texts.reserve(sources.size());
  for (size_t file = 0; file < sources.size(); ++file)
    texts.push_back(sources[FileId(file)].text());
  return texts;
}

bool is_mentioned(const Sources& sources, const std::string& name) {
  for (size_t file = 0; file < sources.size(); ++file) {
    if (frontend::mentions(sources[FileId(file)], name)) return true;
  }
  return false;
}

std::string describe_setting(const LoadedFile& file, const Options& options) {
  const frontend::Options& language = options.frontend;
  std::vector<std::string> words = {file.report.kernels.at(0).name, "-t", options.backend, "--arch",
                                    std::string(language.target->name)};
  for (std::string& word : to_arguments(options.inputs.scenario)) words.push_back(std::move(word));
  for (const std::string& define : language.defines) words.push_back("-D" + define);
  for (const std::string& clause : language.requirements)
    words.push_back("--requires " + shell_word(clause));
  for (const std::string& clause : language.guarantees)
    words.push_back("--ensures " + shell_word(clause));
  const auto add = [&](bool given, const char* flag) {
    if (given) words.emplace_back(flag);
  };
  add(options.fast_math, "--fast-math");
  add(options.fast_numerics, "--numerics fast");
  add(options.strict, "--strict");
  add(options.require_proof, "--require-proof");
  add(language.for_choreo, "--compiler choreo");
  add(language.prepack, "--use-prepack");
  add(language.prepack_v2, "--use-prepack-v2");
  return joined(words, " ");
}

/// Without the options that give a shape, data or a seed, and those that only judge.
std::vector<std::string_view> code_options_of(std::string_view setting,
                                              ir::DimensionValues& shape) {
  std::vector<std::string_view> kept;
  const std::vector<std::string_view> words = split(setting, ' ');
  for (size_t nth = 0; nth < words.size(); ++nth) {
    const std::string_view word = words[nth];
    if (word == "--shape" || word == "--arg" || word == "--seed" || word == "--numerics") {
      for (const std::string_view pair :
           word == "--shape" ? split(words.at(nth + 1), ',') : decltype(kept)())
        shape[std::string(pair.substr(0, pair.find('=')))] =
            parse_integer(pair.substr(pair.find('=') + 1)).value_or(0);
      ++nth;
    } else if (word != "--strict" && word != "--require-proof") {
      kept.push_back(word);
    }
  }
  return kept;
}

std::string meaning_of(const LoadedFile& file) {
  const ir::Kernel* kernel = file.only_kernel();
  return kernel != nullptr ? ir::to_string(*kernel) : "";
}

}  // namespace

Study::Study(const LoadedFile& file, const Options& options, tune::Space space)
    : text_(file.report.sources[FileId(0)].text()),
      space_(std::move(space)),
      setting_(describe_setting(file, options)) {
  origin_ = hash_of(texts_of(file.report.sources));
  for (const tune::Axis& axis : space_.axes) {
    if (!is_mentioned(file.report.sources, axis.name)) {
      throw UsageError(
          fmt::format("--param {0}: '{1}' never mentions `{0}`", axis.name, file.report.path));
    }
    if (const auto value = tune::defined_value(text_, axis.name)) defaults_[axis.name] = *value;
  }
  // The text alone cannot tell which `#define` is in force.
  Options same = options;
  same.frontend.overrides = tune::to_overrides(defaults_);
  if (meaning_of(load_text(file.report.path, text_, same)) != meaning_of(file)) defaults_.clear();
}

tune::Parameters Study::changes(tune::Parameters parameters) const {
  std::erase_if(parameters, [&](const auto& parameter) {
    return defaults_.contains(parameter.first) && defaults_.at(parameter.first) == parameter.second;
  });
  return parameters;
}

Entrant Study::entrant(tune::Parameters parameters, int64_t parent) const {
  std::string key = hash_of({origin_, setting_, tune::describe(changes(parameters))});
  return {{.key = std::move(key),
           .parent = parent,
           .parameters = std::move(parameters),
           .setting = setting_,
           .origin = origin_},
          {text_}};
}

Entrant Study::start() const { return entrant(defaults_, 0); }

Entrant Study::at(const tune::Point& point, int64_t parent) const {
  return entrant(space_.at(point), parent);
}

Entrant Study::edit(const tune::Candidate& parent, const tune::Texts& parent_texts,
                    tune::Level level, std::string text) const {
  Entrant edited{{.parent = parent.id, .level = level, .setting = setting_}};
  tune::Candidate& candidate = edited.candidate;
  if (level == tune::Level::Native) {
    candidate.parameters = parent.parameters;
    candidate.origin = parent.origin;
    edited.texts = {parent_texts.co, std::move(text)};
  } else {
    candidate.origin = hash_of({text});
    edited.texts.co = std::move(text);
  }
  std::vector<std::string> parts = {candidate.origin, setting_,
                                    tune::describe(candidate.parameters)};
  if (level == tune::Level::Native) parts.push_back(edited.texts.native);
  candidate.key = hash_of(parts);
  return edited;
}

std::optional<tune::Point> Study::point_of(const tune::Candidate& candidate) const {
  if (candidate.origin != origin_ || candidate.setting != setting_ ||
      candidate.level != tune::Level::Co) {
    return std::nullopt;
  }
  tune::Parameters parameters = candidate.parameters;
  std::erase_if(parameters, [&](const auto& parameter) {
    return tune::defined_value(text_, parameter.first) == parameter.second &&
           !defaults_.contains(parameter.first) && !defaults_.empty();
  });
  parameters.insert(defaults_.begin(), defaults_.end());
  return space_.find(parameters);
}

std::vector<tune::Candidate> Study::members(const tune::Tree& tree) const {
  const std::string first = start().candidate.key;
  std::vector<tune::Candidate> members;
  for (tune::Candidate& candidate : tree.all()) {
    if (candidate.key == first) {
      members.insert(members.begin(), std::move(candidate));
    } else if (point_of(candidate)) {
      members.push_back(std::move(candidate));
    }
  }
  return members;
}

std::vector<Variant> best_variants(const tune::Tree& tree, const LoadedFile& file,
                                   const Options& options) {
  const std::string origin = hash_of(texts_of(file.report.sources));
  const std::string own = describe_setting(file, options);
  ir::DimensionValues unused;
  const std::vector<std::string_view> wanted = code_options_of(own, unused);
  std::map<ir::DimensionValues, tune::Candidate> best;
  for (const tune::Candidate& candidate : tree.all()) {
    ir::DimensionValues shape;
    if (!candidate.is_contender() || candidate.level != tune::Level::Co ||
        candidate.origin != origin || code_options_of(candidate.setting, shape) != wanted)
      continue;
    const auto [known, is_new] = best.try_emplace(shape, candidate);
    if (candidate.milliseconds < known->second.milliseconds) known->second = candidate;
  }
  std::vector<Variant> variants;
  variants.reserve(best.size());
  for (const auto& [shape, candidate] : best)
    variants.push_back({shape, tune::to_overrides(candidate.parameters)});
  return variants;
}

}  // namespace croq::api
