#pragma once

#include <string>
#include <vector>

#include "frontend/frontend.h"

/// Where a kernel's statements stand in its text, for tools that edit it.
namespace croq::frontend {

struct OutlineItem {
  enum class Kind : uint8_t {
    BlockBarrier,
    /// A `sync.barrier` of any other level.
    OtherBarrier,
    Wait,
    Trigger,
    MmaCommit,
    /// A `dma`, a `tma` or any other `mma`.
    TileOperation,
    /// A statement that has a body. Its range is its header.
    Compound,
    Other,
    ClosingBrace,
  };

  Kind kind = Kind::Other;
  TextRange range;
  /// The first thing that a `Wait` waits for, or the name that a `TileOperation` assigns.
  std::string name;
  /// False for the body of something without braces, so that no statement can be put before it.
  bool in_braces = true;
};

/// An event that is not declared `= ready`.
struct UnreadyEvent {
  std::string name;
  /// Where its declarator ends.
  Position end;
};

struct Outline {
  /// In the order of the text.
  std::vector<OutlineItem> items;
  std::vector<UnreadyEvent> events;
};

/// Of the kernel that `options.kernel` names, as far as it stands in this file. Throws `Cancelled`.
Outline outline_of(const SourceFile& file, const Options& options);

}  // namespace croq::frontend
