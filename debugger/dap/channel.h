#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <iosfwd>
#include <mutex>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <thread>

namespace croq::debugger::dap {

using Json = nlohmann::json;

struct Request {
  int64_t seq = 0;
  std::string command;
  Json arguments = Json::object();
  /// Not empty if the message is malformed: what is wrong with it.
  std::string problem;
};

/// The wire of the Debug Adapter Protocol. Requests are read on a thread of their own, so that one
/// can be seen while the kernel runs; reading ends with the input or with `disconnect`.
class Channel {
 public:
  Channel(std::istream& in, std::ostream& out);
  ~Channel();
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;

  /// Waits for the next request; none once there are no more.
  std::optional<Request> receive();
  /// The first request that has come and that is wanted, without waiting.
  std::optional<Request> take(const std::function<bool(const Request&)>& wanted);
  /// Whether no more requests will come.
  bool is_closing();

  void respond(const Request& request, Json body);
  void refuse(const Request& request, const std::string& message);
  void notify(const std::string& event, Json body = Json::object());

 private:
  void read_all(std::istream& in);
  void send(Json message);

  std::ostream& out_;
  int64_t sent_ = 0;
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<Request> requests_;
  bool closed_ = false;
  std::thread reader_;
};

}  // namespace croq::debugger::dap
