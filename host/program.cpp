#include "host/program.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iostream>

#include "host/cpp_source.h"
#include "support/codes/fault.h"
#include "support/error.h"
#include "support/overloaded.h"
#include "support/system/descriptor.h"
#include "support/system/process.h"

namespace croq::host {
namespace {

using Clock = std::chrono::steady_clock;

/// How long a cancelled program may go on. A kernel sees the deadline by itself, and gets time to
/// say where it stands. The child's copy of a stop token never changes, so that gets none.
Clock::duration grace_for(const Cancellation& cancellation, const std::string& running_kernel) {
  if (cancellation.token.stop_requested()) return {};
  return std::chrono::milliseconds(running_kernel.empty() ? 100 : 1000);
}

[[noreturn]] void fail_to_start() {
  throw UsageError(fmt::format("cannot start the program: {}", std::strerror(errno)));
}

/// A pipe from the program, if anyone listens.
struct Channel {
  explicit Channel(std::function<void(std::string_view)> listener) : receive(std::move(listener)) {
    if (!receive) return;
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail_to_start();
    reader = Descriptor(ends[0]);
    writer = Descriptor(ends[1]);
  }

  std::function<void(std::string_view)> receive;
  Descriptor reader;
  Descriptor writer;
};

/// Output comes first, so that it is passed on before the findings that followed it.
using Channels = std::array<Channel, 3>;

/// Passes on what arrives within `wait_ms`, and says whether anything did.
bool relay(Channels& channels, int wait_ms) {
  std::array<pollfd, 3> waits{};
  for (size_t i = 0; i < waits.size(); ++i) waits[i] = {channels[i].reader.number(), POLLIN, 0};
  if (::poll(waits.data(), waits.size(), wait_ms) <= 0) return false;
  std::array<char, 1 << 16> chunk;
  for (size_t i = 0; i < waits.size(); ++i) {
    if (waits[i].revents == 0) continue;
    const ssize_t count = ::read(waits[i].fd, chunk.data(), chunk.size());
    if (count > 0) channels[i].receive({chunk.data(), static_cast<size_t>(count)});
    if (count == 0 || (count < 0 && errno != EINTR)) channels[i].reader.close();
  }
  return true;
}

/// Kills the process unless it has been seen to end.
class Child {
 public:
  explicit Child(pid_t id) : id_(id) {}
  ~Child() {
    if (id_ > 0 && ::kill(id_, SIGKILL) == 0) ::waitpid(id_, nullptr, 0);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  /// The channels' listeners keep `running_kernel` up to date.
  ProcessResult watch(Channels& channels, const Cancellation& cancellation,
                      const std::string& running_kernel) {
    int status = 0;
    std::optional<Clock::time_point> cancelled;
    while (::waitpid(id_, &status, WNOHANG) == 0) {
      if (!cancelled && cancellation.is_due()) cancelled = Clock::now();
      if (cancelled && Clock::now() >= *cancelled + grace_for(cancellation, running_kernel))
        return {.ending = ProcessResult::Ending::TimedOut};
      relay(channels, channels.back().reader.number() < 0 ? 1 : 20);
    }
    id_ = 0;
    // Bounded, because a process that the program started may go on writing.
    constexpr int kLastReads = 64;
    for (int read = 0; read < kLastReads && relay(channels, 0);) ++read;
    if (WIFEXITED(status)) return {.status = WEXITSTATUS(status)};
    return {.ending = ProcessResult::Ending::Signalled, .status = WTERMSIG(status)};
  }

 private:
  pid_t id_;
};

Finding failure_of(const ProcessResult& end, const std::string& kernel) {
  const Location file{FileId(0)};
  if (end.ending == ProcessResult::Ending::TimedOut) {
    return {codes::kLimitReached, file, "the program was still running when time ran out"};
  }
  Finding finding(codes::kProgramFailed, file, "the program " + end.describe());
  if (end.ending == ProcessResult::Ending::Signalled && end.status == SIGABRT) {
    finding.message = "the program aborted";
  }
  if (!kernel.empty()) {
    finding.message += fmt::format(" during a call of `{}`", kernel);
    finding.hint = "check that each view lies within memory that is still allocated";
  }
  return finding;
}

}  // namespace

Program::Program(const ir::Module& module, Sources& sources, const CompileOptions& options)
    : calls_(module, sources),
      compiled_(compile(cpp_source(module, sources), Side::Host,
                        {{"__croq_interpreter", calls_.interface()}}, sources, options)) {
  if (!compiled_.code) return;
  initialise_ = reinterpret_cast<decltype(initialise_)>(compiled_.code->find(kInitialiserSymbol));
  main_ = reinterpret_cast<decltype(main_)>(compiled_.code->find("main"));
}

void Program::run(const ProgramRun& run) {
  std::string unread;
  std::string kernel;
  bool stopped = false;
  const auto receive = [&](std::string_view bytes) {
    unread += bytes;
    while (std::optional<Message> message = take_message(unread)) {
      std::visit(Overloaded{[&](Finding& finding) { run.report(std::move(finding)); },
                            [&](Running& running) { kernel = running.kernel; },
                            [&](Stopped) { stopped = true; }},
                 *message);
    }
  };
  Channels channels{Channel(run.output), Channel(run.errors), Channel(receive)};

  std::cout.flush();
  std::fflush(nullptr);
  const pid_t id = ::fork();
  if (id < 0) fail_to_start();
  if (id == 0) {
    if (run.output) ::dup2(channels[0].writer.number(), STDOUT_FILENO);
    if (run.errors) ::dup2(channels[1].writer.number(), STDERR_FILENO);
    become_program(run, channels[2].writer.number());
  }
  for (Channel& channel : channels) channel.writer.close();
  const ProcessResult end = Child(id).watch(channels, run.options.cancellation, kernel);
  if (!stopped && !end.succeeded()) run.report(failure_of(end, kernel));
}

void Program::become_program(const ProgramRun& run, int messages) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core);
  // So that a crash does not take the last lines with it.
  std::array<char, BUFSIZ> line;
  std::setvbuf(stdout, line.data(), _IOLBF, line.size());
  ::setenv("CROQ_SEED", std::to_string(run.options.seed).c_str(), 1);

  calls_.options = run.options;
  calls_.options.print = [](std::string_view text) {
    std::fwrite(text.data(), 1, text.size(), stdout);
  };
  calls_.send = [messages](const Message& message) {
    const std::string bytes = encode(message);
    for (size_t done = 0; done < bytes.size();) {
      const ssize_t count = ::write(messages, bytes.data() + done, bytes.size() - done);
      if (count < 0 && errno != EINTR) ::_exit(EXIT_FAILURE);
      if (count > 0) done += count;
    }
  };
  std::vector<std::string> words = run.arguments;
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  // The program's exit handlers come later, so they run first. Those of our own process do not.
  ::on_exit(
      [](int status, void*) {
        std::cout.flush();
        std::clog.flush();
        std::fflush(nullptr);
        ::_exit(status);
      },
      nullptr);
  // An exception that the program does not catch must end it, and not reach our callers.
  [&]() noexcept {
    initialise_();
    std::exit(main_(static_cast<int>(words.size()), argv.data(), environ));
  }();
  std::abort();
}

}  // namespace croq::host
