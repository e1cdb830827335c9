#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "api/abilities.h"
#include "driver/command.h"
#include "driver/output.h"
#include "support/text.h"

namespace croq::driver {
namespace {

using api::Ability;

constexpr int kJsonVersion = 1;

std::string as_json(const std::vector<Ability>& abilities) {
  using Json = nlohmann::ordered_json;
  Json json = {{"version", kJsonVersion}, {"croq", CROQ_VERSION}};
  for (const Ability& ability : abilities) {
    json["abilities"][ability.name] = {{"works", ability.works}, {"detail", ability.detail}};
  }
  return json.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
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
    const std::vector<Ability> abilities = api::find_abilities(options);
    print_result(json ? as_json(abilities) : as_text(abilities), options, console);
    return kSuccess;
  }
};

}  // namespace

std::unique_ptr<Command> make_doctor_command() { return std::make_unique<DoctorCommand>(); }

}  // namespace croq::driver
