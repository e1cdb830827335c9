#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "frontend/frontend.h"
#include "ir/type.h"
#include "support/scenario.h"

/// What it takes to check compiled kernels against the interpreter, on a machine that has neither
/// the `.co` files nor Z3 nor LLVM, and what comes of it.
namespace croq::difftest {

/// When two results count as the same. Integers must always be equal, and all NaNs are.
struct Rule {
  /// A float may be off by this share of its own size or of its tensor's root mean square...
  double relative = 0;
  /// ...or by this many units in the last place at that size, whichever is more.
  int ulps = 0;
  /// The order of atomics decides where values go, so a permutation passes.
  bool unordered = false;
  /// Why it is not bit for bit.
  std::string reason;

  bool exact() const { return relative == 0 && ulps == 0 && !unordered; }
};

/// The argument for one parameter.
struct Input {
  enum class Kind : uint8_t {
    /// A scalar or a stream; `bits` is its `interp::Scalar`.
    Scalar,
    /// Drawn again from the scenario's seed; `bits` is its hash.
    Seeded,
    /// The kernel never reads it.
    Poison,
    /// Its elements are `bytes`.
    Stored,
  };
  std::string name;
  size_t position = 0;
  Kind kind = Kind::Scalar;
  ir::Type type = ir::Type::F32;
  std::vector<int64_t> shape;
  uint64_t bits = 0;
  std::string bytes;
};

/// `Output::parameter` of what the kernel returns.
constexpr int kReturned = -1;

/// What the interpreter left in a tensor: either `hashes` or `values`. A scalar has no shape.
struct Output {
  std::string name;
  int parameter = kReturned;
  ir::Type type = ir::Type::F32;
  std::vector<int64_t> shape;
  /// One for each tile.
  std::vector<uint64_t> hashes;
  /// Every element, or just those of `sample` if `sampled`.
  std::string values;
  bool sampled = false;
  std::vector<int64_t> sample;
};

struct Case {
  Scenario scenario;
  std::vector<Input> inputs;
  /// Tensors that are not listed must stay as they were.
  std::vector<Output> outputs;
  /// Time it too, if it agrees.
  bool timed = false;
};

/// A library with the C ABI, or the source of one for the runner to compile.
struct Library {
  bool compiled = true;
  std::string bytes;
};

/// Other code for the same kernel. A large case is interpreted only in part, so the outputs of the
/// two are compared on the device, whole.
struct Peer {
  /// Such as "the generated code".
  std::string name;
  size_t library = 0;
  Rule rule;
  /// The share of written elements that may break the rule, since rounding can tip a choice.
  double outliers = 0;
  /// With no contents. Of a returned tensor's shape, only the rank is known.
  std::vector<Output> outputs;
  /// Whether every element of them must be written, even one that the peer leaves out.
  bool are_filled = false;
};

/// One compiled kernel. Its cases run in order, up to the first that fails.
struct CompiledKernel {
  std::string kernel;
  uint32_t line = 0;
  uint32_t column = 0;
  /// The edited file that it was built from, or empty if the code is as generated.
  std::string native;
  size_t library = 0;
  /// What the library must declare; empty accepts any with the right number of parameters.
  std::string signature;
  Rule rule;
  std::vector<Case> cases;
  /// For the last case.
  std::optional<Peer> peer;
  /// Why a result that differs says nothing on the device at hand, or empty. No pack holds it.
  std::string unknown_arithmetic;
};

/// The compiled kernels of one `.co` file, with enough to interpret it again after a mismatch.
struct Unit {
  std::string path;
  std::string text;
  frontend::Options language;
  std::string backend;
  bool fast_math = false;
  bool fast_numerics = false;
  /// Names the unit in a results file; the tuner puts a candidate's key here.
  std::string tag;
  std::vector<Library> libraries;
  std::vector<CompiledKernel> compiled_kernels;
};

enum class Ending : uint8_t {
  /// An earlier case failed, or time ran out.
  NotRun,
  Agrees,
  Differs,
  Varies,
  StrayWrite,
  Hung,
  /// It crashed, the device reported an error or the arguments were refused.
  Failed,
  /// It differs, but another order of its atomics may explain that.
  Inconclusive,
  NotCompiled,
  WrongSignature,
  NoDevice,
};

struct CaseResult {
  Ending ending = Ending::NotRun;
  std::string detail;
  /// Whether every launch gave the expected bits, and otherwise the largest relative error.
  bool identical = true;
  double error = 0;
  /// The first output that was wrong, and its elements as in `Output::values`.
  size_t output = 0;
  std::string actual;
  /// The median time of a call, for each round of timing.
  std::vector<double> milliseconds;
  std::string device;
};

/// By compiled kernel, then by case.
using UnitResults = std::vector<std::vector<CaseResult>>;

}  // namespace croq::difftest
