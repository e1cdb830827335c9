// Storing a fragment. Shared memory takes whole matrices where the target has the instruction. For
// the rest, four lanes trade words until each holds 16 bytes of a row, or each stores its pair of
// columns; single elements are the alternative when strides, bounds or addresses forbid that.

#include "codegen/print/copies.h"
#include "codegen/print/fragments.h"
#include "ir/fragment_layout.h"

namespace croq::codegen {
namespace {

constexpr int kPairColumns = 16;
constexpr int kMaxRareColumns = 16;

class Storer {
 public:
  Storer(Function& function, const ir::MoveFragment& move)
      : function_(function),
        algebra_(function.algebra),
        from_(fragment_of(function, move.source)),
        to_(bind_tile(function, function.tile(move.destination))),
        edge_(move.destination_edge),
        thread_(function.algebra.thread()) {
    if (move.transposed) to_ = to_.transposed();
  }

  void print() {
    if (from_.columns == 0) return print_column();
    if (try_matrices()) return;
    const int wide = kChunkBytes / to_.element_bytes();
    int run = to_.element_bytes() == 2 && from_.columns % (wide * ir::kLanesPerRow) == 0 ? wide : 2;
    if (to_.splits_into_runs(algebra_, run, edge_).refuted) run = 2;
    if (to_.splits_into_runs(algebra_, run, edge_).refuted) return print_elements(Path::Usual);
    function_.when(
        to_.splits_into_runs(algebra_, run, edge_),
        alignment_test(function_, to_.buffer, run * to_.element_bytes()), [&] { print_runs(run); },
        [&] { print_elements(Path::Rare); });
  }

 private:
  std::string converted(const Term& r, const Term& c) {
    return cast_text(from_.element(function_, r, c), from_.layout.type, to_.type);
  }

  Condition is_written(const Index& at) {
    Condition condition = algebra_.less(at[0], from_.rows);
    if (at.size() == 2) condition &= algebra_.less(at[1], from_.columns);
    return edge_ == ir::Edge::Clip ? condition & to_.inside(algebra_, at) : condition;
  }

  /// Declares `count` converted elements side by side; `position` gives the row and column of each.
  std::string print_packed(int count, const std::function<Index(const Term&)>& position) {
    const std::string packed = function_.out.claim("packed");
    function_.out.line("alignas(16) cq::Fragment<{}, {}> {};", type_name(to_.type), count, packed);
    function_.loop("e", count, Unroll::Whole, [&](const Term& nth) {
      const Index at = position(nth);
      function_.out.line("{}.at[{}] = {};", packed, function_.index(nth), converted(at[0], at[1]));
    });
    return packed;
  }

  void print_column() {
    function_.loop("r", from_.rows_per_thread(), Unroll::Whole, [&](const Term& r) {
      const Index at = {from_.layout.row(thread_, r)};
      function_.when(algebra_.equal(thread_ % ir::kLanesPerRow, 0) & is_written(at), [&] {
        function_.out.line("{} = {};", function_.element(to_, at), converted(r, 0));
      });
    });
  }

  bool try_matrices() {
    const bool transposed = to_.axis(1).stride != 1;
    const Tile rows = transposed ? to_.transposed() : to_;
    if (!function_.plan->features.matrix_stores ||
        function_.kernel[to_.buffer].storage != ir::Storage::Shared || to_.element_bytes() != 2 ||
        from_.rows % (ir::kSlabRows * from_.layout.warps) != 0 ||
        from_.columns % kPairColumns != 0 ||
        !rows.splits_into_runs(algebra_, kChunkBytes / 2, ir::Edge::Fault).always()) {
      return false;
    }
    const auto store = [&](const Term& slab, const Term& pair) {
      const std::string packed = print_packed(8, [&](const Term& nth) {
        return Index{slab * 2 + nth / 2 % 2, pair * 4 + nth / 4 * 2 + nth % 2};
      });
      function_.out.line(
          "cq::store_matrices{}({}, {}.word);", transposed ? "_transposed" : "",
          function_.address(to_, matrix_row(function_, from_.layout, slab, pair, transposed)),
          packed);
    };
    function_.when(
        edge_ == ir::Edge::Clip ? to_.all_inside(algebra_) : Condition{},
        [&] {
          each_position(function_, from_.rows_per_thread() / 2, from_.columns / kPairColumns,
                        store);
        },
        [&] { print_elements(Path::Rare); });
    return true;
  }

  void each_row(const std::function<void(const Term& nth, const Term& row)>& body) {
    function_.loop("r", from_.rows_per_thread(), Unroll::Whole, [&](const Term& r) {
      body(r, function_.let("row", from_.layout.row(thread_, r)));
    });
  }

  void print_runs(int run) {
    each_row([&](const Term& r, const Term& row) {
      function_.loop("run", from_.columns_per_thread() / run, Unroll::Whole, [&](const Term& nth) {
        const std::string packed =
            print_packed(run, [&](const Term& e) { return Index{r, nth * run + e}; });
        if (run > 2)
          function_.out.line("cq::transpose_words({}.word, {});", packed, function_.thread_name);
        const Index at = {row, (nth * ir::kLanesPerRow + thread_ % ir::kLanesPerRow) * run};
        function_.when(is_written(at), [&] {
          function_.out.line("cq::move<{}>({}, {}.at);", run, function_.address(to_, at), packed);
        });
      });
    });
  }

  /// On a rare path, each row goes through the stack and a real loop.
  void print_elements(Path path) {
    const int columns = from_.columns_per_thread();
    const bool rolled = path == Path::Rare && columns > kMaxRareColumns;
    each_row([&](const Term& r, const Term& row) {
      const std::string line =
          rolled ? print_packed(columns, [&](const Term& c) { return Index{r, c}; }) : "";
      function_.loop("nth", columns, rolled ? Unroll::Never : Unroll::Whole, [&](const Term& c) {
        const Index at = {row, from_.layout.column(thread_, c)};
        function_.when(is_written(at), [&] {
          function_.out.line(
              "{} = {};", function_.element(to_, at),
              rolled ? fmt::format("{}.at[{}]", line, function_.index(c)) : converted(r, c));
        });
      });
    });
  }

  Function& function_;
  Algebra& algebra_;
  FragmentRef from_;
  Tile to_;
  ir::Edge edge_;
  Term thread_;
};

}  // namespace

void print_fragment_store(Function& function, const ir::MoveFragment& move) {
  if (move.destination_edge == ir::Edge::Fault) {
    require_inside(function, move.destination, function.kernel[move.destination].location);
  }
  Storer(function, move).print();
}

}  // namespace croq::codegen
