#include "frontend/lex/headers.h"

#include <fmt/core.h>

#include <filesystem>
#include <set>

#include "frontend/lex/preprocessor.h"
#include "support/error.h"
#include "support/system/files.h"

namespace croq::frontend {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxScannedBytes = size_t{64} << 20;

std::optional<std::string> unsaved_text(const std::string& path, const Options& options) {
  return options.files ? options.files(path) : std::nullopt;
}

/// A pipe is left alone, since it can be read only once.
std::string text_of(const std::string& path, const Options& options) {
  if (auto unsaved = unsaved_text(path, options)) return std::move(*unsaved);
  std::error_code ignored;
  try {
    return fs::is_regular_file(path, ignored) ? read_file(path, kMaxScannedBytes) : "";
  } catch (const UsageError&) {
    return {};
  }
}

}  // namespace

std::optional<HeaderName> header_name(std::span<const Token> tokens) {
  if (tokens.empty()) return std::nullopt;
  const std::string_view first = tokens[0].text;
  if (tokens[0].kind == TokenKind::String && first.starts_with('"'))
    return HeaderName{
        .name = std::string(first.substr(1, first.size() - 2)), .quoted = true, .length = 1};
  if (first != "<") return std::nullopt;
  std::string name;
  for (size_t at = 1; at < tokens.size() && !tokens[at].starts_line; ++at) {
    if (tokens[at].is(">")) return HeaderName{.name = name, .length = at + 1};
    name.append(at > 1 && tokens[at].spaced ? " " : "").append(tokens[at].text);
  }
  return std::nullopt;
}

std::optional<std::string> find_header(const HeaderName& header, const std::string& includer,
                                       const Options& options) {
  std::vector<std::string> folders = options.include_directories;
  if (header.quoted) folders.insert(folders.begin(), fs::path(includer).parent_path());
  for (const std::string& folder : folders) {
    const fs::path path = fs::path(folder) / header.name;
    std::error_code ignored;
    const bool on_disk = fs::is_regular_file(path, ignored);
    // After a link to a folder, `..` does not undo the name before it.
    const fs::path shorter = path.lexically_normal();
    std::string name = !on_disk || fs::equivalent(path, shorter, ignored) ? shorter : path;
    if (on_disk || unsaved_text(name, options)) return name;
  }
  return std::nullopt;
}

std::string read_header(const std::string& path, const Options& options) {
  auto unsaved = unsaved_text(path, options);
  if (!unsaved) return read_file(path, kMaxHeaderBytes);
  if (unsaved->size() > kMaxHeaderBytes)
    throw UsageError(fmt::format("'{}' is larger than {} bytes", path, kMaxHeaderBytes));
  return std::move(*unsaved);
}

std::vector<std::string> reachable_headers(const std::string& path, const Options& options) {
  // Only the preprocessor knows the headers that are named by macros.
  Sources sources;
  Reporter unheard;
  std::vector<std::string> pending =
      run_preprocessor(sources, sources.add(path, text_of(path, options)), options, unheard)
          .headers;
  pending.push_back(path);
  std::set<fs::path> seen;
  std::vector<std::string> reached;
  while (!pending.empty()) {
    const std::string includer = std::move(pending.back());
    pending.pop_back();
    std::error_code ignored;
    if (!seen.insert(fs::weakly_canonical(fs::absolute(includer, ignored), ignored)).second)
      continue;
    if (includer != path) reached.push_back(includer);
    const SourceFile file(includer, text_of(includer, options));
    const Tokens tokens = lex(file.text(), {}, options.cancellation);
    for (size_t at = 1; at < tokens.size(); ++at) {
      if (!tokens[at - 1].is("#") || !tokens[at].text.starts_with("include")) continue;
      const auto name = header_name(std::span(tokens).subspan(at + 1));
      if (const auto found = name ? find_header(*name, includer, options) : std::nullopt)
        pending.push_back(*found);
    }
  }
  return reached;
}

}  // namespace croq::frontend
