#include "driver/batch.h"
#include "driver/command.h"

namespace croq::driver {
namespace {

class CheckCommand : public Command {
 public:
  Usage usage() override {
    return {.name = "check",
            .summary = "Check the language and hardware rules alone, in milliseconds",
            .max_operands = -1};
  }

  int run(const Options& options, Console& console) override {
    Options all = with_headers(options);
    all.shows_portability = true;
    // Loading a file is what checks it.
    return report_on_files(all, console, [](api::LoadedFile&, const Options&) {});
  }
};

}  // namespace

std::unique_ptr<Command> make_check_command() { return std::make_unique<CheckCommand>(); }

}  // namespace croq::driver
