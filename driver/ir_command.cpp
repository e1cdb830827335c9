#include "driver/command.h"
#include "driver/load.h"
#include "driver/output.h"
#include "ir/print.h"

namespace croq::driver {
namespace {

class IrCommand : public Command {
 public:
  Usage usage() override {
    return {.name = "ir", .summary = "Print the IR, with everything implicit spelled out"};
  }

  int run(const Options& options, Console& console) override {
    LoadedFile file = load_file(options.operands.front(), options);
    std::string text;
    for (const ir::Kernel* kernel : file.valid_kernels()) {
      text += (text.empty() ? "" : "\n") + ir::to_string(*kernel);
    }
    const int status = print_aside(file.report, options, console);
    if (!text.empty()) print_result(text, options, console);
    return status;
  }
};

}  // namespace

std::unique_ptr<Command> make_ir_command() { return std::make_unique<IrCommand>(); }

}  // namespace croq::driver
