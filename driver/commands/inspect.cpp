#include "api/tune/inspect.h"
#include "driver/command.h"
#include "driver/output.h"
#include "driver/progress_line.h"

namespace croq::driver {
namespace {

class InspectCommand : public Command {
 public:
  Usage usage() override {
    return {.name = "inspect",
            .summary = "Show what each line of a kernel costs, and the native lines it became",
            .flags = {{"--show-native", "", "Print the native lines under each line", &native_}}};
  }

  int run(const Options& options, Console& console) override {
    const bool json = wants_json(options, "inspect");

    api::LoadedFile file = api::load_file(options.operands[0], options);
    if (const ir::Kernel* kernel = file.only_kernel()) {
      const tune::Inspection inspection =
          with_progress(options, console,
                        [&](const Options& shown) { return api::inspect(file, *kernel, shown); });
      tune::Detail detail = native_ ? tune::Detail::Full : tune::Detail::Table;
      if (options.brief) detail = tune::Detail::Brief;
      print_result(json ? render_json(inspection, detail) : render_text(inspection, detail),
                   options, console);
    }
    return file.report.findings.empty() ? kSuccess : print_aside(file.report, options, console);
  }

 private:
  bool native_ = false;
};

}  // namespace

std::unique_ptr<Command> make_inspect_command() { return std::make_unique<InspectCommand>(); }

}  // namespace croq::driver
