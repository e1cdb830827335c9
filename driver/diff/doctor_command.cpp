#include <fmt/core.h>

#include <functional>
#include <nlohmann/json.hpp>

#include "codegen/codegen.h"
#include "difftest/runner/supervisor.h"
#include "driver/command.h"
#include "driver/output.h"
#include "host/compiler.h"
#include "support/error.h"
#include "support/text.h"

namespace croq::driver {
namespace {

constexpr int kJsonVersion = 1;

struct Ability {
  std::string name;
  std::string commands;
  bool works = true;
  /// What it works with, or what is missing.
  std::string detail;
};

/// `attempt` throws `UsageError` to say what is missing.
Ability try_out(std::string name, std::string commands,
                const std::function<std::string()>& attempt) {
  Ability ability{std::move(name), std::move(commands)};
  try {
    ability.detail = attempt();
  } catch (const UsageError& error) {
    ability.works = false;
    ability.detail = error.what();
  }
  return ability;
}

std::string unless_missing(const std::string& missing) {
  if (!missing.empty()) throw UsageError(missing);
  return "";
}

std::string_view arch_for(const codegen::Backend& backend) {
  for (const ir::Target& target : ir::all_targets()) {
    if (backend.supports(target)) return target.name;
  }
  return "";
}

std::vector<Ability> find_abilities(const Options& options) {
  std::vector<Ability> abilities = {{"verify", "check, verify, ir, debug, build --emit source",
                                     true, counted(options.jobs, "core")},
                                    try_out("c++", "run, and kernels that `call` C++", [] {
                                      host::load_jit();
                                      return host::find_clang();
                                    })};
  for (const codegen::Backend* backend : codegen::all_backends()) {
    const std::string name(backend->name());
    const std::string missing = backend->missing_tools(codegen::Artifact::Shared);
    abilities.push_back(try_out(name + "-compiler",
                                fmt::format("build and diff --pack, with -t {}", name),
                                [&] { return unless_missing(missing); }));
    abilities.push_back(try_out(name + "-device",
                                fmt::format("croq-gpu, diff and tune, with -t {}", name),
                                [&] { return difftest::probe_device(name, arch_for(*backend)); }));
  }
  return abilities;
}

std::string as_json(const std::vector<Ability>& abilities) {
  using Json = nlohmann::ordered_json;
  Json json = {{"version", kJsonVersion}, {"croq", CROQ_VERSION}};
  for (const Ability& ability : abilities) {
    json["abilities"][ability.name] = {{"works", ability.works}, {"detail", ability.detail}};
  }
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string as_text(const std::vector<Ability>& abilities) {
  std::string text = "croq " CROQ_VERSION "\n";
  for (const Ability& ability : abilities) {
    text += fmt::format("{:<4}{:<15}{}\n", ability.works ? "yes" : "no", ability.name,
                        ability.commands);
    if (!ability.detail.empty()) text += fmt::format("{:<19}{}\n", "", printable(ability.detail));
  }
  return text;
}

class DoctorCommand : public Command {
 public:
  Usage usage() override {
    return {.name = "doctor",
            .summary = "List what works on this machine, and what the rest lacks",
            .min_operands = 0,
            .max_operands = 0};
  }

  int run(const Options& options, Console& console) override {
    const bool json = wants_json(options, "doctor");
    const std::vector<Ability> abilities = find_abilities(options);
    print_result(json ? as_json(abilities) : as_text(abilities), options, console);
    return kSuccess;
  }
};

}  // namespace

std::unique_ptr<Command> make_doctor_command() { return std::make_unique<DoctorCommand>(); }

}  // namespace croq::driver
