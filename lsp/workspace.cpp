#include "lsp/workspace.h"

#include <chrono>
#include <filesystem>

#include "api/report.h"
#include "support/codes/fault.h"

namespace croq::lsp {
namespace {

/// Requests wait for the rules, which no real file keeps busy for this long.
constexpr std::chrono::seconds kRulesLimit{10};

std::string canonical(const std::string& path) {
  std::error_code error;
  const std::filesystem::path resolved = std::filesystem::weakly_canonical(path, error);
  return error ? path : resolved.string();
}

}  // namespace

void Workspace::invalidate(Document& document) {
  document.revision = ++revisions_;
  document.is_checked = false;
  document.proof.reset();
}

void Workspace::set_text(const std::string& uri, const std::string& path, std::string text,
                         int64_t version) {
  Document& document = documents[uri];
  document.uri = uri;
  document.path = path;
  document.text = std::move(text);
  document.version = version;
  invalidate(document);
  invalidate_readers(path);
}

void Workspace::close(const std::string& uri) {
  if (const auto closed = documents.extract(uri)) invalidate_readers(closed.mapped().path);
}

void Workspace::invalidate_readers(const std::string& path) {
  const std::string changed = canonical(path);
  const std::string name = std::filesystem::path(path).filename();
  for (auto& [uri, document] : documents) {
    const Sources& sources = document.file.report.sources;
    for (size_t nth = 0; nth < sources.size() && document.is_checked; ++nth) {
      const SourceFile& source = sources[FileId(nth)];
      if (document.path != path &&
          (source.text().find(name) != std::string::npos || canonical(source.path()) == changed))
        invalidate(document);
    }
  }
}

api::Options Workspace::options() const {
  const auto texts = std::make_shared<std::map<std::string, std::string>>();
  for (const auto& [uri, document] : documents) (*texts)[canonical(document.path)] = document.text;
  api::Options options = options_;
  options.frontend.allows_header = true;
  options.frontend.index_symbols = true;
  options.frontend.files = [texts](const std::string& path) -> std::optional<std::string> {
    const auto found = texts->find(canonical(path));
    return found != texts->end() ? std::optional(found->second) : std::nullopt;
  };
  options.cancellation = {Cancellation::Clock::now() + kRulesLimit};
  return options;
}

bool Workspace::check(Document& document, const std::stop_token& token) const {
  api::Options settings = options();
  settings.cancellation.token = token;
  api::LoadedFile file;
  try {
    file = api::load_text(document.path, document.text, settings);
    api::finish_report(file.report, settings);
  } catch (const std::exception& error) {
    if (token.stop_requested()) return false;
    file = {};
    file.report.sources.add(document.path, document.text);
    file.report.findings.emplace_back(codes::kUnsupported, Location{},
                                      std::string("not checked: ") + error.what());
  }
  std::vector<Remark> remarks = remarks_on(file, *settings.frontend.target);
  if (!document.remarks.empty()) {
    for (Remark& old : carried_over(std::move(document.remarks), document.source(), file))
      remarks.push_back(std::move(old));
  }
  document.remarks = std::move(remarks);
  document.file = std::move(file);
  document.is_checked = true;
  return true;
}

}  // namespace croq::lsp
