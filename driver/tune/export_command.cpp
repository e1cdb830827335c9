#include "driver/command.h"
#include "driver/diff/cases.h"
#include "driver/output.h"
#include "driver/verify/verify.h"
#include "tune/inspect/native.h"

namespace croq::driver {
namespace {

class ExportCommand : public Command {
 public:
  Usage usage() override {
    return {.name = "export",
            .summary = "Verify a kernel, then write it as one native source file to edit",
            .flags = {{"--no-headers", "", "Include the runtime headers instead of pasting them in",
                       &no_headers_}}};
  }

  int run(const Options& options, Console& console) override {
    LoadedFile file = load_file(options.operands[0], options);
    const ir::Kernel* kernel = file.only_kernel();
    UnitMaker maker(file, options);
    if (kernel != nullptr)
      verify_kernel(file, *kernel, options, {.device_code = maker.device_code()});
    const int status = print_aside(file.report, options, console);
    if (status != kSuccess || kernel == nullptr) return status;
    std::string source;
    try {
      source = maker.source_of({kernel});
    } catch (const ChecksUnfinished& error) {
      return report_unfinished(error, file, options, console);
    }
    if (!no_headers_) source = tune::with_runtime_headers(source);
    // Once the file is edited, messages must point into it and not into the `.co` file.
    print_result(tune::without_line_directives(source), options, console);
    return kSuccess;
  }

 private:
  bool no_headers_ = false;
};

}  // namespace

std::unique_ptr<Command> make_export_command() { return std::make_unique<ExportCommand>(); }

}  // namespace croq::driver
