#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tune/candidate.h"

namespace croq::tune {

constexpr int kTreeVersion = 1;

/// Every candidate that was tried, in one SQLite file. Each change is committed at once, so a
/// process may be killed at any point, and several may share the file. Failures are `UsageError`s.
class Tree {
 public:
  enum class Mode : uint8_t { Existing, Create };

  Tree(const std::string& path, Mode mode);
  ~Tree();
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;

  /// Returns it as recorded: with its id, or as it already was if its key is known.
  Candidate add(const Candidate& candidate, const Texts& texts);
  /// Stores its standing, reason, time, device and value check.
  void update(const Candidate& candidate);

  /// By id.
  std::vector<Candidate> all() const;
  std::optional<Candidate> find(const std::string& key) const;
  Candidate get(int64_t id) const;
  Texts texts_of(int64_t id) const;

 private:
  class Connection;
  std::unique_ptr<Connection> connection_;
};

}  // namespace croq::tune
