#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "driver/console.h"
#include "driver/options.h"

namespace croq::driver {

/// An option, and where its value goes. A `bool` takes no value; a vector may be repeated.
struct Flag {
  /// Such as "-x,--script".
  std::string names;
  std::string value_name;
  /// Empty hides it from `--help`.
  std::string help;
  std::variant<bool*, std::string*, std::vector<std::string>*> target;
  /// When not empty, the only values allowed.
  std::vector<std::string> choices;
};

struct Usage {
  std::string name;
  std::string summary;
  /// What the positional arguments are, and how many; -1 is any number.
  std::string operand_name = "FILE";
  int min_operands = 1;
  int max_operands = 1;
  /// The command's own options, besides the shared ones.
  std::vector<Flag> flags;
};

class Command {
 public:
  virtual ~Command() = default;
  virtual Usage usage() = 0;
  /// Returns the exit status, or throws `UsageError`.
  virtual int run(const Options& options, Console& console) = 0;
};

/// In the order of `--help`.
std::vector<std::unique_ptr<Command>> all_commands();

}  // namespace croq::driver
