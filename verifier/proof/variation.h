#pragma once

#include <map>
#include <set>

#include "ir/kernel.h"

/// Why two executions of a store in one launch might write different values. If they agree on
/// every cause, they write the same. Nothing here relies on the frontend's `ir::ValueInputs`.
namespace croq::verifier {

struct Cause {
  enum class Kind : uint8_t {
    /// The block or thread index `variable`.
    Index,
    /// The iteration of the loop `stmt`; for an `Apply`, its row.
    Iteration,
    /// The column of the `Apply` `stmt`.
    Column,
    Block,
    Thread,
    /// Which of the four threads of a fragment's row it is.
    Lane,
    Warp,
    Warpgroup,
    /// Memory that the launch writes: `stmt` may read one element of `buffer` at two times.
    Read,
    Unknown,
  };

  Kind kind = Kind::Unknown;
  ir::StmtId stmt;
  ir::VariableId variable;
  ir::BufferId buffer;

  auto operator<=>(const Cause&) const = default;
};

using Causes = std::set<Cause>;

/// What to put a collective result down to. Both are true, and each excuses other stores.
enum class Collectives : uint8_t {
  /// Its operands: two warps that multiply the same tiles get the same product.
  ByOperands,
  /// The execution that made it: its threads hold one result, whatever that came from.
  ByExecution,
};

struct Variation {
  /// For each statement that writes shared or global memory: of what it writes to one position.
  std::map<ir::StmtId, Causes> written;
  /// The same, of the value of a `Fill` or the padding of a `Copy` alone.
  std::map<ir::StmtId, Causes> filled;
};

Variation variation_in(const ir::Kernel& kernel, const ir::Launch& launch, Collectives collectives);

}  // namespace croq::verifier
