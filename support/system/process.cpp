// A program runs in a process group of its own, so that one signal ends all that it started. The
// group's leader is a guard that does nothing but wait for a pipe from us to close, and then kills
// the group. That also covers our own death by a signal, when no destructor runs.

#include "support/system/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "support/error.h"

namespace croq {
namespace {

using Clock = std::chrono::steady_clock;

[[noreturn]] void fail(std::string_view program, int error) {
  throw UsageError(fmt::format("cannot run '{}': {}", program, std::strerror(error)));
}

struct Pipe {
  explicit Pipe(std::string_view program) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail(program, errno);
    reader = Descriptor(ends[0]);
    writer = Descriptor(ends[1]);
  }

  Descriptor reader;
  Descriptor writer;
};

int reap(pid_t child) {
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

class ProcessGroup {
 public:
  explicit ProcessGroup(std::string_view program) : lifeline_(program), guard_(::fork()) {
    if (guard_ < 0) fail(program, errno);
    if (guard_ == 0) guard();
    ::setpgid(guard_, guard_);
  }
  ~ProcessGroup() {
    kill();
    reap(guard_);
  }
  ProcessGroup(const ProcessGroup&) = delete;
  ProcessGroup& operator=(const ProcessGroup&) = delete;

  pid_t id() const { return guard_; }
  void kill() const { ::kill(-guard_, SIGKILL); }

 private:
  [[noreturn]] void guard() const {
    ::setpgid(0, 0);
    ::dup2(lifeline_.reader.number(), STDIN_FILENO);
    ::closefrom(STDIN_FILENO + 1);
    char nothing = 0;
    while (::read(STDIN_FILENO, &nothing, 1) < 0 && errno == EINTR) {
    }
    ::kill(-::getpid(), SIGKILL);
    ::_exit(0);
  }

  Pipe lifeline_;
  pid_t guard_;
};

Descriptor input_file(const Process& process) {
  Descriptor file(::memfd_create("input", MFD_CLOEXEC));
  const std::string& bytes = process.input;
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = ::pwrite(file.number(), bytes.data() + done, bytes.size() - done, done);
    if (count < 0 && errno != EINTR) fail(process.arguments[0], errno);
    if (count > 0) done += count;
  }
  return file;
}

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const std::vector<std::string>& changes) {
  std::vector<std::string> entries = changes;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string_view name = text.substr(0, text.find('=') + 1);
    const auto replaces = [&](const std::string& change) { return change.starts_with(name); };
    if (std::ranges::none_of(changes, replaces)) entries.emplace_back(text);
  }
  return entries;
}

pid_t spawn(const Process& process, pid_t group, const std::array<int, 3>& streams) {
  const std::optional<std::string> found = find_program(process.arguments[0]);
  if (!found) fail(process.arguments[0], ENOENT);
  const std::string path = std::filesystem::absolute(*found);
  const std::vector<std::string> environment = environment_with(process.environment);

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  for (int target = 0; target < 3; ++target) {
    ::posix_spawn_file_actions_adddup2(&actions, streams[target], target);
  }
  if (!process.directory.empty()) {
    ::posix_spawn_file_actions_addchdir_np(&actions, process.directory.c_str());
  }
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t signals;
  ::sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  ::sigaddset(&signals, SIGPIPE);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  ::posix_spawnattr_setpgroup(&attributes, group);
  ::posix_spawnattr_setflags(
      &attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t child = 0;
  const int error =
      ::posix_spawn(&child, path.c_str(), &actions, &attributes,
                    pointers_to(process.arguments).data(), pointers_to(environment).data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail(process.arguments[0], error);
  return child;
}

/// Takes what arrives within `wait_ms`, and says whether either stream had anything to say.
bool collect(std::array<pollfd, 2>& streams, int wait_ms, ProcessResult& result) {
  if (::poll(streams.data(), streams.size(), wait_ms) <= 0) return false;
  const std::array<std::string*, 2> texts{&result.output, &result.errors};
  std::array<char, 1 << 16> chunk;
  for (size_t index = 0; index < streams.size(); ++index) {
    if (streams[index].revents == 0) continue;
    const ssize_t count = ::read(streams[index].fd, chunk.data(), chunk.size());
    if (count > 0) {
      std::string& text = *texts[index];
      text.append(chunk.data(), std::min<size_t>(count, kMaxProcessOutput - text.size()));
    } else if (count == 0 || errno != EINTR) {
      streams[index].fd = -1;
    }
  }
  return true;
}

bool is_executable_file(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         ::access(path.c_str(), X_OK) == 0;
}

}  // namespace

std::string ProcessResult::describe() const {
  switch (ending) {
    case Ending::Exited: return fmt::format("exited with status {}", status);
    case Ending::Signalled: return "was killed by " + describe_signal(status);
    case Ending::TimedOut: break;
  }
  return "timed out";
}

ProcessResult run_process(const Process& process) {
  if (process.arguments.empty()) fail("", ENOENT);
  const std::string& program = process.arguments[0];
  const ProcessGroup group(program);
  const Descriptor input = input_file(process);
  Pipe output(program);
  Pipe errors(program);
  const pid_t child =
      spawn(process, group.id(), {input.number(), output.writer.number(), errors.writer.number()});
  output.writer.close();
  errors.writer.close();

  ProcessResult result;
  std::array<pollfd, 2> streams{
      {{output.reader.number(), POLLIN, 0}, {errors.reader.number(), POLLIN, 0}}};
  const Clock::time_point start = Clock::now();
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    if (process.cancellation.is_due() ||
        (process.timeout && Clock::now() - start >= *process.timeout)) {
      result.ending = ProcessResult::Ending::TimedOut;
      ::kill(child, SIGKILL);
      reap(child);
      break;
    }
    // Closed streams usually mean that the end is near.
    const bool closed = streams[0].fd < 0 && streams[1].fd < 0;
    collect(streams, closed ? 1 : 20, result);
  }
  group.kill();
  // Bounded, because a descendant that left the group may go on writing.
  constexpr int kLastReads = 64;
  for (int read = 0; read < kLastReads && collect(streams, 0, result);) ++read;

  if (result.ending == ProcessResult::Ending::TimedOut) return result;
  if (WIFSIGNALED(status)) result.ending = ProcessResult::Ending::Signalled;
  result.status = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
  return result;
}

// `xargs` acts only at the end of its input, which comes when our end of the pipe closes.
Janitor::Janitor(const std::string& folder) {
  const Process remover{.arguments = {"xargs", "-0", "rm", "-rf", "--"}};
  const Descriptor nowhere(::open("/dev/null", O_WRONLY | O_CLOEXEC));
  if (nowhere.number() < 0 || !find_program(remover.arguments[0])) return;
  Pipe pipe(remover.arguments[0]);
  // Whole before anyone reads it: the start of a path could name another folder.
  if (::write(pipe.writer.number(), folder.c_str(), folder.size() + 1) != folder.size() + 1) return;
  process_ = spawn(remover, 0, {pipe.reader.number(), nowhere.number(), nowhere.number()});
  lifeline_ = std::move(pipe.writer);
}

Janitor::~Janitor() {
  if (process_ == 0) return;
  ::kill(process_, SIGKILL);
  reap(process_);
}

std::optional<std::string> find_program(std::string_view name) {
  if (name.find('/') != std::string_view::npos) {
    std::string path(name);
    return is_executable_file(path) ? std::optional(path) : std::nullopt;
  }
  const char* variable = std::getenv("PATH");
  std::string_view rest = variable != nullptr ? variable : "/usr/local/bin:/usr/bin:/bin";
  while (!rest.empty()) {
    const std::string_view directory = rest.substr(0, rest.find(':'));
    rest.remove_prefix(std::min(rest.size(), directory.size() + 1));
    std::string path = fmt::format("{}/{}", directory, name);
    if (!directory.empty() && is_executable_file(path)) return path;
  }
  return std::nullopt;
}

std::string executable_path() {
  std::error_code error;
  std::string path = std::filesystem::read_symlink("/proc/self/exe", error);
  if (error) throw UsageError("cannot find this program's own path: " + error.message());
  return path;
}

std::string describe_signal(int number) {
  const char* name = ::sigabbrev_np(number);
  if (name == nullptr) return fmt::format("signal {}", number);
  return fmt::format("SIG{} ({})", name, ::sigdescr_np(number));
}

}  // namespace croq
