#pragma once

#include <string>
#include <vector>

#include "api/options.h"

namespace croq::driver {

enum class Format { Text, Json, Sarif, Junit };
enum class Colour { Auto, Always, Never };

/// The options that all commands share, already checked: the library's, and those of printing.
struct Options : api::Options {
  /// The positional arguments, and those after `--`.
  std::vector<std::string> operands;
  std::vector<std::string> program_arguments;
  bool seed_given = false;

  /// `-o`.
  std::string output;
  /// Choreo's `-es` and `-gs`.
  bool emit_source = false;
  bool emit_script = false;
  bool preprocess_only = false;

  Format format = Format::Text;
  Colour colour = Colour::Auto;
  bool brief = false;
  bool shows_portability = false;
  /// `--report` and `--trace`.
  std::string report_file;
  std::string trace_file;
};

}  // namespace croq::driver
