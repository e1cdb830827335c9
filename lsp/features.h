#pragma once

#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>

#include "lsp/document.h"

/// The answers to requests about one document, as the protocol spells them.
namespace croq::lsp {

using Json = nlohmann::json;

/// The request was understood and cannot be served. The editor shows the message.
class Refusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Query {
  /// The request's `position`.
  Position position() const;

  /// It has been checked.
  const Document& document;
  const Json& params;
  const api::Options& options;
};

// places.cpp. The protocol counts lines from 0, and columns from 0 in UTF-16 code units.

/// A URI of no file stands for itself.
std::string path_of(const std::string& uri);
Position position_in(const SourceFile& file, const Json& position);
Json to_json(Position position, const SourceFile& file);
Json to_json(TextRange range, const SourceFile& file);
std::string uri_of(const SourceFile& file, const Document& document);
Json location_of(TextRange range, const SourceFile& file, const Document& document);
/// A `WorkspaceEdit`.
Json edit_of(const std::vector<TextEdit>& edits, const Sources& sources, const Document& document);

// findings.cpp

Json diagnostics(const Document& document);
Json code_actions(const Query& query);
Json code_lenses(const Query& query);
/// One line, such as "proved: bounds, race".
std::string verdict_of(const Document& document, const std::string& kernel);

// names.cpp

Json definition(const Query& query);
Json references(const Query& query);
Json highlights(const Query& query);
Json outline(const Query& query);
Json prepare_rename(const Query& query);
Json rename(const Query& query);

// help.cpp

Json hover(const Query& query);
Json inlay_hints(const Query& query);
Json completion(const Query& query);
Json signature_help(const Query& query);
Json generated_code(const Query& query);

}  // namespace croq::lsp
