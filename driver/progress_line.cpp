#include "driver/progress_line.h"

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <ostream>
#include <thread>

#include "support/text.h"

namespace croq::driver {

struct ProgressLine::Display {
  void show(std::ostream& terminal) {
    using std::chrono::steady_clock;
    constexpr std::chrono::milliseconds kQuietTime(2000);
    constexpr std::chrono::milliseconds kRefreshTime(200);
    constexpr size_t kWidth = 70;
    constexpr const char* kEraseLine = "\r\x1b[K";
    const auto start = steady_clock::now();
    std::unique_lock lock(mutex);
    if (changed.wait_for(lock, kQuietTime, [&] { return done; })) return;
    do {
      const auto elapsed = duration_cast<std::chrono::seconds>(steady_clock::now() - start);
      terminal << kEraseLine << "[" << elapsed.count() << " s] "
               << printable(activity.substr(0, kWidth)) << std::flush;
    } while (!changed.wait_for(lock, kRefreshTime, [&] { return done; }));
    terminal << kEraseLine << std::flush;
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::string activity;
  bool done = false;
  std::thread thread;
};

ProgressLine::ProgressLine(Console& console) {
  if (console.err_sink != Sink::Terminal) return;
  display_ = std::make_unique<Display>();
  display_->thread = std::thread([this, &console] { display_->show(console.err); });
}

ProgressLine::~ProgressLine() { close(); }

void ProgressLine::close() {
  if (!display_) return;
  {
    const std::lock_guard lock(display_->mutex);
    display_->done = true;
  }
  display_->changed.notify_one();
  display_->thread.join();
  display_.reset();
}

Options ProgressLine::attached_to(Options options) {
  options.progress = [this](std::string activity) { set(std::move(activity)); };
  return options;
}

void ProgressLine::set(std::string activity) {
  if (!display_) return;
  const std::lock_guard lock(display_->mutex);
  display_->activity = std::move(activity);
}

}  // namespace croq::driver
