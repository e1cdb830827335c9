#pragma once

#include <iosfwd>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

/// JSON objects behind a `Content-Length` header, as editors send them to a language server or a
/// debug adapter.
namespace croq {

struct Message {
  nlohmann::json body;
  /// Not empty if there is no object: what is wrong.
  std::string problem;
};

/// None at the end of the input.
std::optional<Message> read_message(std::istream& in);
void write_message(std::ostream& out, const nlohmann::json& body);

}  // namespace croq
