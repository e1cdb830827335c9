#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "frontend/frontend.h"
#include "frontend/lex/token.h"

namespace croq::frontend {

constexpr size_t kMaxHeaderBytes = size_t{4} << 20;

struct HeaderName {
  std::string name;
  bool quoted = false;
  /// How many tokens spell it.
  size_t length = 0;
};

/// The `"name"` or `<name>` that the tokens begin with.
std::optional<HeaderName> header_name(std::span<const Token> tokens);

/// Looks beside `includer` for a quoted name, then in the `-I` folders.
std::optional<std::string> find_header(const HeaderName& header, const std::string& includer,
                                       const Options& options);

/// The text that `options.files` holds, or else the file's. Throws `UsageError` like `read_file`.
std::string read_header(const std::string& path, const Options& options);

/// Every header that a file may read, even under a false `#if`: C++ compilers define other macros.
std::vector<std::string> reachable_headers(const std::string& path, const Options& options);

}  // namespace croq::frontend
