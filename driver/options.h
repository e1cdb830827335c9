#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "frontend/frontend.h"
#include "support/cancellation.h"
#include "support/scenario.h"

namespace croq::driver {

enum class Format { Text, Json, Sarif, Junit };
enum class Colour { Auto, Always, Never };

/// The options that all commands share, already checked.
struct Options {
  /// The positional arguments, and those after `--`.
  std::vector<std::string> operands;
  std::vector<std::string> program_arguments;

  frontend::Options frontend;
  /// `--shape`, `--arg`, `--block` and `--seed`, as far as they were given.
  Scenario scenario;
  bool seed_given = false;
  /// `--arg NAME=FILE.npy`.
  std::map<std::string, std::string> tensor_files;

  /// `-t`: `cuda`, `hip` or `cpu`.
  std::string backend = "cuda";
  bool arch_given = false;
  /// `-o`.
  std::string output;
  /// Choreo's `-es` and `-gs`.
  bool emit_source = false;
  bool emit_script = false;
  bool preprocess_only = false;
  /// `none`, `entry` or `all`.
  std::string runtime_check = "entry";

  bool fast_numerics = false;
  bool fast_math = false;
  int jobs = 1;
  Cancellation cancellation;
  /// None means the interpreter's own.
  std::optional<int64_t> step_limit;

  bool strict = false;
  bool require_proof = false;
  Format format = Format::Text;
  Colour colour = Colour::Auto;
  bool brief = false;
  /// `--report` and `--trace`.
  std::string report_file;
  std::string trace_file;
};

}  // namespace croq::driver
