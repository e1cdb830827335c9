#include "driver/command.h"

namespace croq::driver {

#define CROQ_COMMAND(name) std::unique_ptr<Command> make_##name##_command();
#include "driver/commands.def"
#undef CROQ_COMMAND

std::vector<std::unique_ptr<Command>> all_commands() {
  std::vector<std::unique_ptr<Command>> commands;
#define CROQ_COMMAND(name) commands.push_back(make_##name##_command());
#include "driver/commands.def"
#undef CROQ_COMMAND
  return commands;
}

}  // namespace croq::driver
