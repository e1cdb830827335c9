#include "debugger/dap/server.h"

#include <fmt/core.h>

#include <filesystem>
#include <limits>

#include "debugger/commands/commands.h"
#include "debugger/dap/points.h"
#include "support/error.h"
#include "support/text.h"

namespace croq::debugger::dap {
namespace {

using Reason = Stop::Reason;

/// Once the editor is leaving, a run gets this long to end by itself.
constexpr std::chrono::seconds kTimeToLeave(1);

Json capabilities() {
  const Json nan_filter = {{"filter", "nan"}, {"label", "NaN or infinity"}, {"default", false}};
  return {{"supportsConfigurationDoneRequest", true},
          {"supportsConditionalBreakpoints", true},
          {"supportsDataBreakpoints", true},
          {"supportsEvaluateForHovers", true},
          {"supportsExceptionInfoRequest", true},
          {"supportsStepBack", true},
          {"supportsSteppingGranularity", true},
          {"supportsTerminateRequest", true},
          {"exceptionBreakpointFilters", Json::array({nan_filter})}};
}

/// The command line of `croq debug` that a launch configuration stands for.
std::vector<std::string> launch_words(const Json& arguments) {
  if (!arguments.contains("program"))
    throw UsageError("the launch configuration needs a `program`: the .co file");
  std::vector<std::string> words = {
      std::filesystem::absolute(arguments["program"].get<std::string>()).string()};
  for (const char* option : {"kernel", "shape"}) {
    if (const std::string value = arguments.value(option, ""); !value.empty())
      words.insert(words.end(), {fmt::format("--{}", option), value});
  }
  for (const Json& word : arguments.value("args", Json::array()))
    words.push_back(word.get<std::string>());
  return words;
}

std::string_view name_of(Reason reason) {
  switch (reason) {
    case Reason::Entry: return "entry";
    case Reason::Breakpoint: return "breakpoint";
    case Reason::Watchpoint: return "data breakpoint";
    case Reason::Finding:
    case Reason::NonFinite: return "exception";
    case Reason::Blocked:
    case Reason::Interrupted: return "pause";
    case Reason::Step:
    case Reason::Ended: break;
  }
  return "step";
}

/// What exists once a kernel is loaded.
struct Launched {
  explicit Launched(LaunchTarget loaded) : target(std::move(loaded)), session(*target.debuggee) {}

  LaunchTarget target;
  Session session;
  Commands commands{session, {}};
  StateView view{session};
  Points points{session, view};
  bool stop_on_entry = false;
  /// Nothing but `pause` stops the run.
  bool no_debug = false;
  Stop last_stop;
};

class Server {
 public:
  Server(const Loader& load, std::istream& in, std::ostream& out)
      : load_(load), channel_(in, out) {}

  void serve() {
    while (const auto request = channel_.receive()) {
      answer(*request);
      while (sequel_) run_sequel();
    }
    if (launched_) launched_->session.throw_if_cancelled();
  }

 private:
  void answer(const Request& request) {
    if (!request.problem.empty()) return channel_.refuse(request, request.problem);
    try {
      channel_.respond(request, handle(request.command, request.arguments));
    } catch (const Json::exception& error) {
      channel_.refuse(
          request, fmt::format("malformed arguments for `{}`: {}", request.command, error.what()));
    } catch (const std::exception& error) {
      channel_.refuse(request, error.what());
    }
  }

  void run_sequel() {
    try {
      std::exchange(sequel_, nullptr)();
    } catch (const std::exception& error) {
      output("important", fmt::format("error: {}\n", error.what()));
      announce({});
    }
  }

  Json handle(const std::string& command, const Json& arguments) {
    if (command == "initialize") return initialize(arguments);
    if (command == "launch") return launch(arguments);
    if (command == "terminate") sequel_ = [this] { channel_.notify("terminated"); };
    if (command == "disconnect" || command == "terminate" || command == "pause")
      return Json::object();
    if (command == "threads")
      return launched_ ? launched_->view.threads() : Json{{"threads", Json::array()}};
    if (command == "stackTrace") return launched().view.stack_trace(arguments, first_column_);
    if (command == "scopes") return launched().view.scopes(arguments);
    if (command == "variables") return launched().view.variables(arguments);
    if (command == "evaluate") return evaluate(arguments);
    if (command == "exceptionInfo") return exception_info();
    if (command == "setBreakpoints") return launched().points.set_breakpoints(arguments);
    if (command == "dataBreakpointInfo") return launched().points.data_breakpoint_info(arguments);
    if (command == "setDataBreakpoints") return launched().points.set_data_breakpoints(arguments);
    if (command == "setExceptionBreakpoints")
      return launched().points.set_exception_breakpoints(arguments);
    if (command == "configurationDone") return begin();
    if (command == "continue") return resume(Direction::Forward);
    if (command == "reverseContinue") return resume(Direction::Backward);
    if (command == "next") return step(Stride::LineOverLaunches, Direction::Forward, arguments);
    if (command == "stepIn") return step(Stride::Line, Direction::Forward, arguments);
    if (command == "stepOut") return step(Stride::Out, Direction::Forward, arguments);
    if (command == "stepBack") return step(Stride::Line, Direction::Backward, arguments);
    throw UsageError(fmt::format("`{}` is not supported", command));
  }

  Launched& launched() {
    if (!launched_) throw UsageError("no kernel has been launched");
    return *launched_;
  }

  Json initialize(const Json& arguments) {
    if (!arguments.value("linesStartAt1", true) ||
        arguments.value("pathFormat", "path") != "path") {
      throw UsageError("only plain paths, and lines that count from 1, are supported");
    }
    first_column_ = arguments.value("columnsStartAt1", true) ? 1 : 0;
    return capabilities();
  }

  Json launch(const Json& arguments) {
    if (launched_) throw UsageError("a kernel has been launched already");
    if (const std::string folder = arguments.value("cwd", ""); !folder.empty())
      std::filesystem::current_path(folder);
    const bool stop_on_entry = arguments.value("stopOnEntry", false);
    const bool no_debug = arguments.value("noDebug", false);
    launched_ = std::make_unique<Launched>(load_(launch_words(arguments)));
    launched_->stop_on_entry = stop_on_entry;
    launched_->no_debug = no_debug;
    launched_->session.print = [this](std::string_view text) {
      output("stdout", std::string(text));
    };
    launched_->session.interrupted = [this] { return attend_while_running(); };
    const Debuggee& debuggee = launched_->session.debuggee();
    const std::string shape = describe_shape(debuggee.scenario);
    output("console", fmt::format("{}Debugging {}{}. Type `help` here for more commands.\n",
                                  launched_->target.messages, debuggee.kernel.name,
                                  shape.empty() ? "" : " at " + shape));
    // Breakpoints need the kernel, so the editor is asked for them only now.
    sequel_ = [this] { channel_.notify("initialized"); };
    return Json::object();
  }

  /// Answers first, and then moves the run.
  void then_move(std::function<Stop(Session&)> move) {
    Session& session = launched().session;
    sequel_ = [this, &session, move = std::move(move)] {
      running_ = true;
      Reply reply =
          launched_->commands.report(session.unless_cancelled([&] { return move(session); }));
      const Reason reason = reply.stop->reason;
      if (reason != Reason::Step && reason != Reason::Breakpoint) output("console", reply.text);
      announce(std::move(*reply.stop));
    };
  }

  Json begin() {
    then_move([this](Session& session) {
      if (launched_->no_debug) {
        session.restart();
        return session.go_to_time(std::numeric_limits<Tick>::max());
      }
      if (launched_->stop_on_entry) return session.restart();
      return launched_->target.finding ? session.go_to_finding(*launched_->target.finding)
                                       : session.run();
    });
    return Json::object();
  }

  Json resume(Direction direction) {
    then_move([direction](Session& session) { return session.resume(direction); });
    return {{"allThreadsContinued", true}};
  }

  Json step(Stride stride, Direction direction, const Json& arguments) {
    if (arguments.value("granularity", "") == "instruction" && stride != Stride::Out)
      stride = Stride::Instruction;
    launched().view.select_thread(arguments.at("threadId").get<int64_t>());
    then_move([=](Session& session) { return session.step(stride, direction); });
    return Json::object();
  }

  void announce(Stop stop) {
    running_ = false;
    launched_->view.forget();
    if (stop.reason == Reason::Ended) {
      const Findings findings = launched_->session.execution().result().findings;
      for (const Finding& finding : launched_->no_debug ? findings : Findings())
        output("stderr", render_text(finding, launched_->session.debuggee().sources, {}));
      channel_.notify("exited", {{"exitCode", has_errors(findings) ? 1 : 0}});
      return channel_.notify("terminated");
    }
    Json body = {{"reason", name_of(stop.reason)},
                 {"threadId", launched_->view.selected_thread()},
                 {"allThreadsStopped", true},
                 {"hitBreakpointIds", stop.points}};
    if (const std::string text =
            stop.findings.empty() ? joined(stop.notes, " ") : stop.findings.front().message;
        !text.empty())
      body["text"] = text;
    launched_->last_stop = std::move(stop);
    channel_.notify("stopped", std::move(body));
  }

  /// In the debug console, what is not an expression with a meaning here is a command.
  bool is_command(const Json& arguments) {
    const auto text = arguments.at("expression").get<std::string>();
    if (arguments.value("context", "") != "repl" || !Commands::is_command(text)) return false;
    Session& session = launched().session;
    try {
      return session.parse(text)
          .unknown_name(session.names(), session.viewpoint().pc())
          .has_value();
    } catch (const UsageError&) {
      return true;
    }
  }

  Json evaluate(const Json& arguments) {
    if (!is_command(arguments)) return launched().view.evaluate(arguments);
    if (arguments.contains("frameId"))
      launched_->view.select_frame(arguments["frameId"].get<int64_t>());
    const int64_t thread = launched_->view.selected_thread();
    Reply reply = launched_->commands.execute(arguments["expression"].get<std::string>());
    if (reply.quits) reply.stop = {Reason::Ended};
    if (reply.stop || thread != launched_->view.selected_thread()) {
      sequel_ = [this, stop = reply.stop.value_or(Stop())] { announce(stop); };
    }
    if (reply.text.ends_with('\n')) reply.text.pop_back();
    return {{"result", reply.text}, {"variablesReference", 0}};
  }

  Json exception_info() {
    const Stop& stop = launched().last_stop;
    if (stop.reason == Reason::NonFinite)
      return {{"exceptionId", "nan"},
              {"description", joined(stop.notes, " ")},
              {"breakMode", "always"}};
    if (stop.findings.empty()) throw UsageError("the run is not stopped at a finding");
    const Finding& finding = stop.findings.front();
    const std::string details = render_text(finding, launched_->session.debuggee().sources, {});
    return {{"exceptionId", finding.code->name},
            {"description", finding.message},
            {"breakMode", "always"},
            {"details", {{"message", finding.message}, {"stackTrace", details}}}};
  }

  /// Serves what cannot wait for the next stop. True if the run is to stop now.
  bool attend_while_running() {
    // An editor that waits for one of these sends nothing else, so it is first in the queue.
    const auto is_urgent = [first = true](const Request& request) mutable {
      return std::exchange(first, false) &&
             (request.command == "threads" || request.command == "setBreakpoints");
    };
    if (const auto request =
            running_ && !channel_.is_closing() ? channel_.take(is_urgent) : std::nullopt)
      answer(*request);
    const auto ends_it = [](const Request& request) {
      return request.command == "pause" || request.command == "terminate";
    };
    if (const auto request = channel_.take(ends_it)) {
      answer(*request);
      return true;
    }
    const auto now = std::chrono::steady_clock::now();
    if (!leave_by_ && channel_.is_closing()) leave_by_ = now + kTimeToLeave;
    return leave_by_ && now > *leave_by_;
  }

  void output(const char* category, const std::string& text) {
    channel_.notify("output", {{"category", category}, {"output", text}});
  }

  const Loader& load_;
  Channel channel_;
  std::unique_ptr<Launched> launched_;
  /// What to do once the response has gone out.
  std::function<void()> sequel_;
  bool running_ = false;
  int first_column_ = 1;
  std::optional<std::chrono::steady_clock::time_point> leave_by_;
};

}  // namespace

void serve(const Loader& load, std::istream& in, std::ostream& out) {
  Server(load, in, out).serve();
}

}  // namespace croq::debugger::dap
