#pragma once

// Runs simulated threads that may wait for each other. There are two ways, with one interface.
//
// `SystemThreads` gives each a thread of the operating system. It works anywhere and is what the
// sanitizers must see. `Fibers` takes turns on the calling thread, which makes a barrier some
// hundred times cheaper, needs one stack for threads that never wait, and can tell a deadlock.

#include <pthread.h>
#include <stddef.h>
#include <time.h>

#include <vector>

#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__) || !defined(__GLIBC__)
#define CROQ_SYSTEM_THREADS 1
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer) || __has_feature(address_sanitizer)
#define CROQ_SYSTEM_THREADS 1
#endif
#endif

#ifndef CROQ_SYSTEM_THREADS
#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

// `_FORTIFY_SOURCE` turns the usual name into a function that refuses to change stacks.
extern "C" [[noreturn]] void croq_jump(jmp_buf, int) noexcept __asm__("_longjmp");
#endif

namespace croq::cpu {

constexpr size_t kStackBytes = 512 << 10;

using Task = void (*)(void* context, int nth);

class SystemThreads {
 public:
  static constexpr bool kSharesOneCore = false;

  SystemThreads(int count, bool /*guarded*/) : members_(count) {}

  /// False if the system has too little room.
  bool run(Task task, void* context) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, kStackBytes);
    size_t started = 0;
    for (Member& member : members_) {
      member = {task, context, static_cast<int>(started)};
      if (pthread_create(&member.handle, &attributes, start, &member) != 0) break;
      ++started;
    }
    pthread_attr_destroy(&attributes);
    if (started < members_.size()) __atomic_store_n(&abandoned_, true, __ATOMIC_RELAXED);
    for (size_t nth = 0; nth < started; ++nth) pthread_join(members_[nth].handle, nullptr);
    return started == members_.size();
  }

  void note_progress() { fruitless_ = 0; }

  /// Lets the others run. False if that cannot help, since all of them wait too.
  bool pause() {
    if (__atomic_load_n(&abandoned_, __ATOMIC_RELAXED)) abandon();
    // There may be hundreds to a core, and yielding alone would keep them all busy.
    constexpr int kLongestShift = 7;
    constexpr long kShortestNap = 50'000;
    const timespec nap{0, kShortestNap << fruitless_};
    if (fruitless_ < kLongestShift) ++fruitless_;
    nanosleep(&nap, nullptr);
    return true;
  }

  /// Ends this thread, and each other one by the time that it waits.
  [[noreturn]] void abandon() {
    __atomic_store_n(&abandoned_, true, __ATOMIC_RELAXED);
    throw Abandoned{};
  }

 private:
  struct Abandoned {};
  struct Member {
    Task task;
    void* context;
    int nth;
    pthread_t handle;
  };

  static void* start(void* given) {
    const auto* member = static_cast<const Member*>(given);
    try {
      member->task(member->context, member->nth);
    } catch (const Abandoned&) {
      return nullptr;
    }
    return nullptr;
  }

  static inline thread_local int fruitless_ = 0;

  std::vector<Member> members_;
  bool abandoned_ = false;
};

#ifdef CROQ_SYSTEM_THREADS
using Crew = SystemThreads;
#else

/// A fiber runs one task after another, and a further fiber starts only when a task has to wait.
class Fibers {
 public:
  static constexpr bool kSharesOneCore = true;

  /// With `guarded`, a stack that overflows ends the program.
  Fibers(int count, bool guarded)
      : count_(count),
        guarded_(guarded),
        stacks_(mmap(nullptr, count * kStackBytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0)) {
    fibers_.reserve(count);
  }
  Fibers(const Fibers&) = delete;
  Fibers& operator=(const Fibers&) = delete;
  ~Fibers() {
    if (stacks_ != MAP_FAILED) munmap(stacks_, count_ * kStackBytes);
  }

  bool run(Task task, void* context) {
    if (stacks_ == MAP_FAILED) return false;
    task_ = task;
    context_ = context;
    next_task_ = 0;
    Fiber* first = spare();
    first->next = first->previous = first;
    if (_setjmp(home_) == 0) resume(first);
    return true;
  }

  void note_progress() { fruitless_ = 0; }

  bool pause() {
    if (++fruitless_ > count_) return false;
    if (next_task_ < count_) {
      Fiber* added = spare();
      added->previous = current_;
      added->next = current_->next;
      added->next->previous = current_->next = added;
    }
    if (_setjmp(current_->state) == 0) resume(current_->next);
    return true;
  }

  /// The crew must not run again.
  [[noreturn]] void abandon() { croq_jump(home_, 1); }

 private:
  /// Those at work form a ring, and the rest a list.
  struct Fiber {
    Fiber* next = nullptr;
    Fiber* previous = nullptr;
    bool started = false;
    jmp_buf state;
  };

  Fiber* spare() {
    if (spare_ == nullptr) return &fibers_.emplace_back();
    Fiber* fiber = spare_;
    spare_ = fiber->next;
    return fiber;
  }

  /// `swapcontext` makes a system call each time, so contexts serve only to enter a new stack.
  [[noreturn]] void resume(Fiber* fiber) {
    current_ = fiber;
    if (fiber->started) croq_jump(fiber->state, 1);
    constexpr size_t kGuardBytes = 64 << 10;
    constexpr size_t kCacheLine = 64;
    const size_t nth = fiber - fibers_.data();
    char* stack = static_cast<char*>(stacks_) + nth * kStackBytes;
    if (guarded_) mprotect(stack, kGuardBytes, PROT_NONE);
    ucontext_t entry;
    getcontext(&entry);
    entry.uc_link = nullptr;
    entry.uc_stack.ss_sp = stack;
    // Tops at one offset would all compete for the same cache sets.
    entry.uc_stack.ss_size = kStackBytes - nth * 5 % 512 * kCacheLine;
    makecontext(&entry, [] { starting_->work(); }, 0);
    fiber->started = true;
    starting_ = this;
    setcontext(&entry);
    __builtin_trap();
  }

  [[noreturn]] void work() {
    for (;;) {
      while (next_task_ < count_) {
        note_progress();
        task_(context_, next_task_++);
      }
      note_progress();
      retire();
    }
  }

  void retire() {
    Fiber* const done = current_;
    Fiber* const next = done->next;
    next->previous = done->previous;
    done->previous->next = next;
    done->next = spare_;
    spare_ = done;
    if (_setjmp(done->state) != 0) return;
    if (next == done) croq_jump(home_, 1);
    resume(next);
  }

  static inline thread_local Fibers* starting_ = nullptr;

  int count_;
  bool guarded_;
  void* stacks_;
  std::vector<Fiber> fibers_;
  Fiber* current_ = nullptr;
  Fiber* spare_ = nullptr;
  Task task_ = nullptr;
  void* context_ = nullptr;
  int next_task_ = 0;
  /// Pauses since any task last got further.
  int fruitless_ = 0;
  jmp_buf home_;
};

using Crew = Fibers;
#endif

}  // namespace croq::cpu
