#include "api/build.h"
#include "api/verify.h"
#include "driver/command.h"
#include "driver/output.h"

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
    api::LoadedFile file = api::load_file(options.operands[0], options);
    const ir::Kernel* kernel = file.only_kernel();
    if (kernel != nullptr) api::verify(file, options);
    const int status = print_aside(file.report, options, console);
    if (status != kSuccess || kernel == nullptr) return status;
    const auto headers = no_headers_ ? api::RuntimeHeaders::Included : api::RuntimeHeaders::Pasted;
    try {
      print_result(api::export_source(file, *kernel, options, headers), options, console);
    } catch (const api::ChecksUnfinished& error) {
      return print_unfinished(error, file.report, options, console);
    }
    return kSuccess;
  }

 private:
  bool no_headers_ = false;
};

}  // namespace

std::unique_ptr<Command> make_export_command() { return std::make_unique<ExportCommand>(); }

}  // namespace croq::driver
