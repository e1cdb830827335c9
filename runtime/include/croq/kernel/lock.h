#pragma once

#include <pthread.h>

namespace croq::kernel {

/// A kernel's limit on shared memory belongs to the process. Whoever changes it holds this until
/// its launch has been queued.
class LimitLock {
 public:
  LimitLock() = default;
  LimitLock(const LimitLock&) = delete;
  LimitLock& operator=(const LimitLock&) = delete;
  ~LimitLock() {
    if (held_) pthread_mutex_unlock(&mutex_);
  }

  void acquire() { held_ = pthread_mutex_lock(&mutex_) == 0; }

 private:
  static inline pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  bool held_ = false;
};

}  // namespace croq::kernel
