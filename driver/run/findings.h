#pragma once

#include <sstream>

#include "driver/console.h"
#include "driver/options.h"
#include "support/report.h"

namespace croq::driver {

/// The findings of a run. Text goes to standard error as each is made, so that it is there even if
/// the run never ends. With `-o`, the file gets them too, amid the program's output. Any other
/// format is printed at the end.
class RunFindings {
 public:
  /// Begins with those that the report holds.
  RunFindings(FileReport& report, const Options& options, Console& console);

  void add(Finding finding);
  /// Where the program's own output goes.
  std::ostream& output();
  /// Returns the exit status.
  int finish();

 private:
  FileReport& report_;
  const Options& options_;
  Console& console_;
  std::ostringstream transcript_;
};

}  // namespace croq::driver
