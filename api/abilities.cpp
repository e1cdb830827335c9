#include "api/abilities.h"

#include <fmt/core.h>

#include <functional>

#include "difftest/runner/supervisor.h"
#include "host/compiler.h"
#include "support/error.h"
#include "support/text.h"

namespace croq::api {
namespace {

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

}  // namespace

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

}  // namespace croq::api
