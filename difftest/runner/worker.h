#pragma once

#include <string>

/// The process that loads libraries and launches their kernels. It is disposable: a hang or a fault
/// ends it, and the supervisor starts another on the tasks that are left.
namespace croq::difftest {

/// The files through which the two talk. Tasks are numbered from 0. The worker takes those that
/// have no result in order, and a result appears whole or not at all.
struct TaskFolder {
  std::string path;

  std::string task(size_t nth) const { return path + "/task-" + std::to_string(nth); }
  std::string result(size_t nth) const { return path + "/result-" + std::to_string(nth); }
};

/// Returns when all tasks have a result, or after one that may have spoilt the process.
void run_worker(const TaskFolder& folder);

}  // namespace croq::difftest
