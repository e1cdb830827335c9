#include "debugger/dap/channel.h"

#include <algorithm>
#include <istream>

#include "support/system/messages.h"

namespace croq::debugger::dap {
namespace {

Request parse_request(const Json& message) {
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
  const std::optional<Message> message = read_message(in);
  if (!message) return std::nullopt;
  return message->problem.empty() ? parse_request(message->body)
                                  : Request{.problem = message->problem};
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
  write_message(out_, message);
}

}  // namespace croq::debugger::dap
