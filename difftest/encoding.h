#pragma once

#include <string>
#include <string_view>

#include "difftest/job.h"

/// Jobs and results as bytes: CBOR, with fields known by name. Decoding throws `UsageError`.
namespace croq::difftest {

/// How deeply the lists and records of a file may nest.
constexpr int kMaxNesting = 32;

/// One case, as a worker process gets it.
struct Task {
  std::string backend;
  std::string arch;
  std::string library_path;
  std::string kernel;
  std::string signature;
  Rule rule;
  Case work;
  int launches = 1;
  double timeout_seconds = 0;
  /// It runs only if the task before it agreed.
  bool follows = false;
  /// Whether someone wrote the code.
  bool is_edited = false;
  /// Empty if there is no peer.
  std::string peer_path;
  Peer peer;
};

std::string encode(const Unit& unit);
std::string encode(const Task& task);
std::string encode(const CaseResult& result);

Unit decode_unit(std::string_view bytes);
Task decode_task(std::string_view bytes);
CaseResult decode_result(std::string_view bytes);

}  // namespace croq::difftest
