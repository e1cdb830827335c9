#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "lsp/document.h"

namespace croq::lsp {

/// Verifies documents one at a time, on a thread of its own.
class Prover {
 public:
  using Clock = std::chrono::steady_clock;

  struct Job {
    std::string path;
    std::string text;
    api::Options options;
    Clock::time_point start;
    /// Called on the prover's thread, unless the job was cancelled.
    std::function<void(std::shared_ptr<const Proof>)> done;
  };

  explicit Prover(Clock::duration limit);
  ~Prover();
  Prover(const Prover&) = delete;
  Prover& operator=(const Prover&) = delete;

  void submit(const std::string& uri, Job job);
  /// Drops the document's job, whether it waits or runs.
  void cancel(const std::string& uri);

 private:
  void work();

  Clock::duration limit_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, Job> waiting_;
  std::string running_;
  std::stop_source stop_;
  bool closed_ = false;
  std::thread thread_;
};

}  // namespace croq::lsp
