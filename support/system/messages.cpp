#include "support/system/messages.h"

#include <fmt/core.h>

#include <istream>
#include <ostream>

#include "support/text.h"

namespace croq {
namespace {

using Json = nlohmann::json;

constexpr int64_t kMaxMessageBytes = int64_t{64} << 20;
constexpr size_t kMaxHeaderBytes = 1024;
constexpr int kMaxNesting = 64;
constexpr std::string_view kLengthHeader = "Content-Length:";

/// The end of one line of a header; none at the end of the input.
std::optional<std::string> read_line(std::istream& in) {
  std::string line;
  for (char c = 0; in.get(c);) {
    if (c == '\n') return std::string(trim(line));
    if (line.size() == 2 * kMaxHeaderBytes) line.erase(0, kMaxHeaderBytes);
    line += c;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Message> read_message(std::istream& in) {
  std::optional<int64_t> length;
  for (bool begun = false;;) {
    const auto line = read_line(in);
    if (!line) return std::nullopt;
    if (line->empty() && begun) break;
    begun = begun || !line->empty();
    // After a message with a bad header, its body runs into the next one's.
    if (const size_t at = line->rfind(kLengthHeader); at != std::string::npos) {
      length = parse_integer(trim(std::string_view(*line).substr(at + kLengthHeader.size())));
    }
  }
  if (!length || *length < 0 || *length > kMaxMessageBytes) {
    return Message{.problem = fmt::format("the header needs a Content-Length of at most {}",
                                          kMaxMessageBytes)};
  }
  std::string text(*length, '\0');
  if (!in.read(text.data(), *length)) return Message{.problem = "the input ends inside a message"};
  const auto shallow = [](int depth, Json::parse_event_t, const Json&) {
    return depth <= kMaxNesting;
  };
  Json body = Json::parse(text, shallow, /*allow_exceptions=*/false);
  if (!body.is_object()) return Message{.problem = "the message is not a JSON object"};
  return Message{std::move(body)};
}

void write_message(std::ostream& out, const Json& body) {
  const std::string text =
      body.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
  out << kLengthHeader << " " << text.size() << "\r\n\r\n" << text << std::flush;
}

}  // namespace croq
