#include "driver/command.h"
#include "driver/output.h"
#include "lsp/server.h"
#include "support/error.h"

namespace croq::driver {
namespace {

class LspCommand : public Command {
 public:
  Usage usage() override {
    return {.name = "lsp",
            .summary = "Serve findings and verdicts to an editor, by the Language Server Protocol",
            .min_operands = 0,
            .max_operands = 0,
            // Client libraries add it.
            .flags = {{"--stdio", "", "", &uses_stdio_}}};
  }

  int run(const Options& options, Console& console) override {
    if (writes_to_file(options) || options.format != Format::Text)
      throw UsageError("`croq lsp` answers on standard output; drop -o and --format");
    return lsp::serve(options, console.in, console.out) ? kSuccess : kFailure;
  }

 private:
  bool uses_stdio_ = false;
};

}  // namespace

std::unique_ptr<Command> make_lsp_command() { return std::make_unique<LspCommand>(); }

}  // namespace croq::driver
