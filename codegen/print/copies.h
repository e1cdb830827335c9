#pragma once

#include "codegen/print/participants.h"

namespace croq::codegen {

/// The code for a rare case is kept short instead of fast.
enum class Path : uint8_t { Usual, Rare };

/// How far the moves of a copy are when its code ends.
enum class Moves : uint8_t { Done, MayBeInFlight };

/// The same tile, with its start and its bounds worked out once and named.
Tile bind_tile(Function& function, const Tile& tile);

/// The C++ condition that the buffer's own address allows accesses of this size, or nothing.
std::string alignment_test(Function& function, ir::BufferId buffer, int64_t bytes);

/// Stops the kernel if an operation that does not clip would reach outside, when that is checked.
void require_inside(Function& function, ir::ViewId view, Location where);

/// Of a buffer that is not a fragment.
void print_fill(Function& function, const ir::Fill& fill);

/// Moves the members' shares of the elements.
/// `destination` is the name of a pointer that stands in for the buffer's, or empty.
void print_copy(Function& function, const ir::Copy& copy, const Members& members, Moves moves,
                const std::string& destination = {});

/// Issues the copy. `event` is a pointer to what its bytes complete, or empty.
void print_tma(Function& function, ir::StmtId id, const ir::Copy& copy,
               const std::vector<std::string>& maps, const std::string& event, int cluster_size);

}  // namespace croq::codegen
