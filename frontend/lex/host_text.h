#pragma once

#include <span>
#include <vector>

#include "frontend/lex/macros.h"
#include "frontend/reporter.h"

namespace croq::frontend {

/// Watches the C++ between the kernels of one file, which is never parsed, for signs that part of
/// a kernel has ended up there: a brace with no partner, or a statement that C++ cannot hold.
class HostText {
 public:
  /// `ahead` begins with the next token that no false `#if` hides.
  void read(std::span<const Token> ahead, const Macros& macros);
  /// `kernel` is its text, up to its last brace.
  void kernel_ended(std::span<const Token> kernel);

  /// Reports the first mistake, if any; later ones are its echoes. A header with no kernel may
  /// leave its braces to another file.
  void finish(bool is_header, Reporter& reporter);

 private:
  void count_braces(const Token& token, Location location, const Macros& macros);
  void complain(const Code& code, Location location, std::string message, std::string hint);

  std::vector<Location> open_;
  bool starts_statement_ = true;
  /// The macros being looked into.
  std::vector<std::string_view> expanding_;
  int64_t expanded_tokens_ = 0;
  std::optional<Location> kernel_end_;
  /// How many braces were open around the last kernel, while they all still are.
  size_t kernel_depth_ = 0;
  /// The last token was the end of a kernel whose layout agrees with its braces.
  bool after_tidy_kernel_ = false;
  std::optional<Finding> mistake_;
};

}  // namespace croq::frontend
