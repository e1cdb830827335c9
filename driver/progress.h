#pragma once

#include <memory>
#include <string>

#include "driver/console.h"

namespace croq::driver {

/// Once work has taken two seconds, keeps a line on standard error that says what is being done,
/// if that is a terminal. The line is erased on destruction. Any thread may call `set`.
class Progress {
 public:
  explicit Progress(Console& console);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void set(std::string activity);

 private:
  struct Display;
  std::unique_ptr<Display> display_;
};

}  // namespace croq::driver
