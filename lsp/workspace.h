#pragma once

#include <map>
#include <string>

#include "lsp/document.h"

namespace croq::lsp {

/// The documents that are open, whose text counts in place of what is on disk.
class Workspace {
 public:
  explicit Workspace(api::Options options) : options_(std::move(options)) {}

  /// Opens the document if need be.
  void set_text(const std::string& uri, const std::string& path, std::string text, int64_t version);
  void close(const std::string& uri);
  /// The documents that include this file, or that may be looking for it, must be checked again.
  void invalidate_readers(const std::string& path);

  /// Checks the rules. False if the token stopped it, which changes nothing.
  bool check(Document& document, const std::stop_token& token = {}) const;
  /// With the documents as they are now. They may be used on another thread.
  api::Options options() const;

  /// By URI.
  std::map<std::string, Document> documents;

 private:
  void invalidate(Document& document);

  api::Options options_;
  int64_t revisions_ = 0;
};

}  // namespace croq::lsp
