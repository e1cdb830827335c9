#include "lsp/prover.h"

#include <algorithm>

#include "api/report.h"
#include "api/verify.h"

namespace croq::lsp {
namespace {

Proof prove(const Prover::Job& job) {
  Proof proof;
  try {
    api::LoadedFile file = api::load_text(job.path, job.text, job.options);
    proof.report = file.report;
    api::finish_report(proof.report, job.options);
    api::verify(file, job.options);
    proof.report = std::move(file.report);
  } catch (const std::exception& error) {
    proof.problem = error.what();
    if (proof.report.sources.size() == 0) proof.report.sources.add(job.path, job.text);
  }
  return proof;
}

}  // namespace

Prover::Prover(Clock::duration limit) : limit_(limit), thread_([this] { work(); }) {}

Prover::~Prover() {
  {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    stop_.request_stop();
  }
  changed_.notify_one();
  thread_.join();
}

void Prover::submit(const std::string& uri, Job job) {
  const std::scoped_lock lock(mutex_);
  waiting_[uri] = std::move(job);
  changed_.notify_one();
}

void Prover::cancel(const std::string& uri) {
  const std::scoped_lock lock(mutex_);
  waiting_.erase(uri);
  if (running_ == uri) stop_.request_stop();
}

void Prover::work() {
  std::unique_lock lock(mutex_);
  while (!closed_) {
    const auto next = std::ranges::min_element(
        waiting_, {}, [](const auto& entry) { return entry.second.start; });
    if (next == waiting_.end()) {
      changed_.wait(lock);
      continue;
    }
    if (const Clock::time_point start = next->second.start; Clock::now() < start) {
      changed_.wait_until(lock, start);
      continue;
    }
    running_ = next->first;
    Job job = std::move(next->second);
    waiting_.erase(next);
    stop_ = {};
    job.options.cancellation = {Clock::now() + limit_, stop_.get_token()};
    lock.unlock();
    auto proof = std::make_shared<const Proof>(prove(job));
    if (!job.options.cancellation.token.stop_requested()) job.done(std::move(proof));
    lock.lock();
    running_.clear();
  }
}

}  // namespace croq::lsp
