#pragma once

#include <fmt/core.h>

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace croq::codegen {

/// Indented C-like text, and the names that are taken in each of its open blocks.
class Writer {
 public:
  template <typename... Values>
  void line(fmt::format_string<Values...> format, Values&&... values) {
    put(fmt::format(format, std::forward<Values>(values)...));
  }
  /// Starts a block after `head`, which may be empty.
  void open(std::string_view head = {});
  /// Ends a block and starts another on the same line, as for `else`.
  void reopen(std::string_view head);
  void close(std::string_view after = {});
  /// What follows came from this line of this file.
  void mark(std::string_view path, uint32_t line);

  /// An identifier like `wanted` that hides nothing. It is free again when the innermost block
  /// ends.
  std::string claim(std::string_view wanted);
  /// The same, until the function ends.
  std::string claim_for_function(std::string_view wanted);
  /// Frees a name of the innermost block early, as for the index of a loop that has ended.
  void release(const std::string& name) { blocks_.back().erase(name); }

  const std::string& text() const { return text_; }

 private:
  std::string free_name(std::string_view wanted) const;
  void put(std::string_view text);
  bool is_taken(const std::string& name) const;

  std::string text_;
  std::vector<std::set<std::string>> blocks_{1};
  std::string marked_path_;
  uint32_t marked_line_ = 0;
};

/// For `#line`. A quote or a line break would make nvcc write PTX that it cannot read.
std::string quoted_path(std::string_view path);

}  // namespace croq::codegen
