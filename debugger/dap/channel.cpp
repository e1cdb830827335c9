#include "debugger/dap/channel.h"

#include <fmt/core.h>

#include <algorithm>
#include <istream>
#include <ostream>

#include "support/text.h"

namespace croq::debugger::dap {
namespace {

constexpr int64_t kMaxMessageBytes = int64_t{16} << 20;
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

Request parse_request(const std::string& body) {
  const auto shallow = [](int depth, Json::parse_event_t, const Json&) {
    return depth <= kMaxNesting;
  };
  const Json message = Json::parse(body, shallow, /*allow_exceptions=*/false);
  if (!message.is_object()) return {.problem = "the message is not a JSON object"};
  const auto member = [&](const char* name) { return message.value(name, Json()); };
  Request request;
  if (member("seq").is_number_integer()) request.seq = member("seq").get<int64_t>();
  if (member("command").is_string()) request.command = member("command").get<std::string>();
  if (member("type") != "request" || request.command.empty() ||
      !member("seq").is_number_integer()) {
    request.problem = "a request needs `seq`, `type` and `command`";
  } else if (member("arguments").is_object()) {
    request.arguments = member("arguments");
  } else if (!member("arguments").is_null()) {
    request.problem = "`arguments` must be an object";
  }
  return request;
}

std::optional<Request> read_request(std::istream& in) {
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
    return Request{.problem = fmt::format("the header needs a Content-Length of at most {}",
                                          kMaxMessageBytes)};
  }
  std::string body(*length, '\0');
  if (!in.read(body.data(), *length)) return Request{.problem = "the input ends inside a message"};
  return parse_request(body);
}

}  // namespace

Channel::Channel(std::istream& in, std::ostream& out) : out_(out) {
  // Or else reading would flush the output from the other thread.
  in.tie(nullptr);
  reader_ = std::thread([this, &in] { read_all(in); });
}

Channel::~Channel() { reader_.join(); }

void Channel::read_all(std::istream& in) {
  for (bool last = false; !last;) {
    std::optional<Request> request = read_request(in);
    last = !request || (request->problem.empty() && request->command == "disconnect");
    const std::scoped_lock lock(mutex_);
    if (request) requests_.push_back(std::move(*request));
    closed_ = last;
    arrived_.notify_one();
  }
}

std::optional<Request> Channel::receive() {
  {
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, [this] { return closed_ || !requests_.empty(); });
  }
  return take([](const Request&) { return true; });
}

std::optional<Request> Channel::take(const std::function<bool(const Request&)>& wanted) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find_if(requests_, wanted);
  if (found == requests_.end()) return std::nullopt;
  Request request = std::move(*found);
  requests_.erase(found);
  return request;
}

bool Channel::is_closing() {
  const std::scoped_lock lock(mutex_);
  return closed_;
}

void Channel::respond(const Request& request, Json body) {
  send({{"type", "response"},
        {"request_seq", request.seq},
        {"command", request.command},
        {"success", true},
        {"body", std::move(body)}});
}

void Channel::refuse(const Request& request, const std::string& message) {
  send({{"type", "response"},
        {"request_seq", request.seq},
        {"command", request.command},
        {"success", false},
        {"message", message},
        {"body", Json::object()}});
}

void Channel::notify(const std::string& event, Json body) {
  send({{"type", "event"}, {"event", event}, {"body", std::move(body)}});
}

void Channel::send(Json message) {
  message["seq"] = ++sent_;
  const std::string body =
      message.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
  out_ << kLengthHeader << " " << body.size() << "\r\n\r\n" << body << std::flush;
}

}  // namespace croq::debugger::dap
