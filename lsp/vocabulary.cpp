#include "lsp/vocabulary.h"

#include <algorithm>
#include <vector>

#include "ir/type.h"
#include "support/text.h"

namespace croq::lsp {
namespace {

using enum Use;

struct Family {
  Use use;
  /// With spaces between.
  std::string_view names;
  std::string_view parameters;
  std::string_view meaning;
};

// clang-format off
constexpr Family kFamilies[] = {
    {Kernel, "parallel", "", "Runs the body once for each index, all at the same time."},
    {Kernel, "foreach", "", "Runs the body for each index, in order."},
    {Kernel, "with", "", "Declares bounded variables for the loops inside."},
    {Kernel, "inthreads inthreads.async", "", "A role: only the threads for which the condition holds run the body."},
    {Kernel, "apply", "", "Runs the body for each element of a fragment, on the thread that holds it."},
    {Kernel, "if else while break continue return by in where after auto void true false inf", "", ""},
    {Kernel, "yield", "", "The thread leaves the launch."},
    {Kernel, "global", "", "Device memory, one for the kernel."},
    {Kernel, "shared", "", "One for each block."},
    {Kernel, "local", "", "One for each thread."},
    {Kernel, "frag", "", "A fragment: a tile in the registers of a warp or a warpgroup."},
    {Kernel, "mutable", "", "A scalar that may be assigned again."},
    {Kernel, "mdspan ituple", "", "A shape, or a tuple of integers."},
    {Kernel, "event", "", "A barrier in shared memory, which counts arrivals and bytes in phases."},
    {Kernel, "wait", "", "Waits for a future, or for a phase of an event."},
    {Kernel, "trigger", "", "Each thread that runs it arrives at the event once."},
    {Kernel, "call", "", "Calls a C++ function."},
    {Kernel, "dma.copy dma.copy.async", "", "The threads copy a tile together."},
    {Kernel, "dma.transp", "", "Copies a tile and permutes its dimensions."},
    {Kernel, "dma.pad", "", "Copies a tile and pads it."},
    {Kernel, "dma.any", "", "A future with no transfer yet."},
    {Kernel, "tma.copy tma.copy.async tma.load tma.load.async", "", "One thread has the tensor memory accelerator copy a tile."},
    {Kernel, "mma.fill", "", "A fragment with one value in every element."},
    {Kernel, "mma.load", "", "Loads a tile as an operand."},
    {Kernel, "mma.row.row mma.row.col mma.col.row mma.col.col", "", "Adds the product of two operands to an accumulator."},
    {Kernel, "mma.store", "", "Stores a fragment to a tile."},
    {Kernel, "mma.commit mma.wait", "", "Groups the warpgroup's MMAs in flight, and waits for them."},
    {Kernel, "sync.shared", "", "A barrier for the threads of a block."},
    {Kernel, "sync.barrier", "", "A barrier for the threads of a level."},
    {Kernel, "sync.fence", "", "Orders this thread's accesses for others. Nobody waits."},
    {Kernel, "swap", "a, b", "Exchanges two futures, with their buffers."},
    {Kernel, "rotate", "futures...", "Rotates futures, with their buffers."},
    {Kernel, "assert", "condition, message", "On dimensions and scalar parameters at the top of a kernel, a precondition."},
    {Kernel, "print println", "values...", "Each thread that runs it prints the values."},
    {Kernel, "cdiv", "a, b", "Division, rounded up."},
    {Kernel, "select", "index, choices...", "The choice of that number, counting from 0."},
    {Kernel, "copy", "to, from", "Copies a fragment."},
    {Kernel, "reduce_max reduce_sum", "rows, fragment, axis", "Reduces each row of a fragment."},
    {Kernel, "all_reduce_sum", "rows", "Adds up the partial sums of the four threads that share a row."},
    {Kernel, "__to", "x", "`__to<T>(x)` converts a value."},
    {Kernel, "__bitcast", "x", "`__bitcast<T>(x)` is the bits of `x` as a `T`."},
    {Kernel, "__min __max", "a, b", "Of a NaN and a number, the number."},
    {Kernel, "__fmaf", "a, b, c", "`a * b + c` with one rounding."},
    {Kernel, "__alignup __aligndown", "x, step", "Rounds to a multiple of the step."},
    {Kernel, "__popc", "x", "The number of bits that are set."},
    {Kernel, "__umulhi", "a, b", "The upper half of the unsigned product."},
    {Kernel, "__acos __asin __atan __ceil __cos __cosh __erf __exp __exp2f __expm1 __fabs __floor __frcp_rn __gelu "
             "__isfinite __log __log1p __log2 __round __rsqrt __sigmoid __sign __sin __sinh __softplus __sqrt __tan "
             "__tanh", "x", "Computed in `f32`, or in `f64` for an `f64`, with the same bits on every target."},
    {Kernel, "__atan2 __pow", "a, b", "Computed in `f32`, or in `f64` for an `f64`, with the same bits on every target."},
    {Kernel, "__shfl", "value, lane", "The value of that lane."},
    {Kernel, "__shfl_xor", "value, mask", "The value of the lane whose number differs in the bits of the mask."},
    {Kernel, "__shfl_up __shfl_down", "value, n", "The value of the lane that is `n` lower or higher."},
    {Kernel, "__ballot", "condition", "A `u32` with a bit for each lane."},
    {Kernel, "__all __any", "condition", "Whether it holds in every lane, or in some."},
    {Kernel, "__warp_sum __warp_max __warp_min", "value", "The reduction over the warp, in every lane."},
    {Kernel, "__block_sum __block_max __block_min", "value", "The reduction over the block, in every thread."},
    {Kernel, "__atomic_add __atomic_sub __atomic_min __atomic_max __atomic_exch __atomic_and __atomic_or __atomic_xor",
             "element, value", "A relaxed atomic update, which gives the old value."},
    {Kernel, "__atomic_cas", "element, expected, value", "Stores the value if the element is as expected, and gives the old one."},
    {Kernel, "__atomic_load", "element", "A relaxed atomic load."},
    {Kernel, "__atomic_store", "element, value", "A relaxed atomic store."},
    {Kernel, "__bar_sync __bar_arrive", "id, count", "Arrives at a named barrier, which counts whole warps."},
    {Method, "at", "indices...", "An element, or the tile of that number."},
    {Method, "subspan", "extents...", "Cuts into tiles of these extents; `.at` picks one."},
    {Method, "step", "strides...", "The distance from one tile to the next."},
    {Method, "view", "extents...", "A tile of these extents; `.from` places it."},
    {Method, "from", "origin...", "Where the view starts."},
    {Method, "chunkat", "variables...", "One of as many chunks as each variable's bound. Their size is rounded down."},
    {Method, "chunk", "counts...", "Cuts into so many chunks; `.at` picks one."},
    {Method, "modspan", "extents...", "What is left after the last whole tile."},
    {Method, "span_as", "extents...", "The same elements in another shape."},
    {Method, "span", "", "The shape."},
    {Method, "data", "", "The destination of a future."},
    {Level, "block", "", "Up to three grid indices."},
    {Level, "cluster", "", "The block's rank in its cluster."},
    {Level, "group-4", "", "A warpgroup of 128 threads."},
    {Level, "group", "", "A warp of 32 threads."},
    {Level, "thread", "", "A thread of the enclosing level."},
    {Level, "device mpi", "", ""},
    {Contract, "requires", "", "What a caller must provide. Proofs assume it."},
    {Contract, "ensures", "", "What holds of the outputs when the kernel ends."},
    {Contract, "let", "", "Names a formula, with or without indices."},
    {Contract, "unset", "", "Elements that have no value at entry."},
    {Contract, "for if result", "", ""},
    {Contract, "old", "x", "The value at entry."},
    {Contract, "sum max min", "k < K: value", "A reduction over one range or several."},
    {Contract, "sorted", "x", "It never decreases along its last dimension."},
    {Contract, "distinct", "x", "It has no value twice."},
    {Contract, "cdiv pow atan2", "a, b", "Without rounding."},
    {Contract, "abs exp exp2 expm1 log log2 log1p sqrt rsqrt erf sigmoid softplus gelu sin cos tan asin acos atan "
               "sinh cosh tanh floor ceil round sign", "x", "Without rounding."},
};
// clang-format on

std::vector<Word> all_words() {
  std::vector<Word> words;
  for (const Family& family : kFamilies) {
    for (const std::string_view name : split(family.names, ' '))
      words.push_back({family.use, std::string(name), family.parameters, family.meaning});
  }
  for (int type = 0; type <= static_cast<int>(ir::Type::F64); ++type)
    words.push_back({Kernel, std::string(ir::name_of(static_cast<ir::Type>(type)))});
  return words;
}

}  // namespace

std::span<const Word> vocabulary() {
  static const std::vector<Word> words = all_words();
  return words;
}

const Word* find_word(Use use, std::string_view name) {
  const auto found = std::ranges::find_if(
      vocabulary(), [&](const Word& word) { return word.use == use && word.name == name; });
  return found != vocabulary().end() ? &*found : nullptr;
}

}  // namespace croq::lsp
