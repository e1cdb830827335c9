#pragma once

#include <sstream>

#include "api/run.h"
#include "driver/console.h"
#include "driver/options.h"

namespace croq::driver {

/// Prints the findings of a run. Text goes to standard error as each is made, so that it is there
/// even if the run never ends. With `-o`, the file gets them too, amid the program's output. Any
/// other format is printed at the end.
class RunFindings {
 public:
  /// Begins with those that the file's report holds.
  RunFindings(api::LoadedFile& file, const Options& options, Console& console);

  /// Prints each finding that it is told of, and passes all output on to `output`.
  api::RunListener listener();
  /// Where the program's own output goes.
  std::ostream& output();
  /// Returns the exit status.
  int finish();

 private:
  void print(const Finding& finding);

  FileReport& report_;
  const Options& options_;
  Console& console_;
  std::ostringstream transcript_;
};

}  // namespace croq::driver
