#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "codegen/codegen.h"
#include "codegen/plan/plan.h"
#include "codegen/print/platform.h"
#include "codegen/print/writer.h"

namespace croq::codegen {

/// What the host function and the device functions of one kernel share.
struct Unit {
  const Entry& entry;
  const Options& options;
  const Platform& platform;
  Algebra& algebra;
  /// Definitions by name, for the whole file.
  std::map<std::string, std::string>& instructions;
  /// The arguments that the host can replace with an aligned copy before the launch that is being
  /// printed, and those of them that the launch takes to be aligned.
  ir::BufferSet movable;
  ir::BufferSet aligned;

  /// Such as "k.co:12".
  std::string where(Location location) const;
};

/// The type's name in generated code, and in the C ABI.
std::string type_name(ir::Type type);
std::string abi_type_name(ir::Type type);
/// `text` as a value of another type, by the rules of `Op::Cast`.
std::string cast_text(const std::string& text, ir::Type from, ir::Type to);
/// Safe as part of a `printf` format.
std::string format_text(std::string_view text);

enum class Unroll : uint8_t { Never, Some, Whole };

/// The element that the innermost `Apply` is at.
struct ApplyPosition {
  Term nth_row;
  Term nth_column;
};

/// One host or device function that is being printed.
class Function {
 public:
  /// `launch_plan` is null for host code.
  Function(Unit& owner, const LaunchPlan* launch_plan)
      : unit(owner), algebra(owner.algebra), kernel(owner.algebra.kernel()), plan(launch_plan) {}

  Unit& unit;
  Algebra& algebra;
  const ir::Kernel& kernel;
  const LaunchPlan* plan;
  Writer out;

  std::optional<ApplyPosition> apply;
  /// The name of the thread's id, and of its warp's if that is known to be uniform.
  std::string thread_name;
  std::string warp_name;
  /// Expressions are about another thread, so the variables that depend on its id are written out.
  bool about_other_thread = false;

  // Names. A variable or global buffer that device code never declared is a parameter.

  std::string declare(ir::VariableId id);
  /// The C++ type with which `declare` expects it to be declared.
  std::string declared_type(ir::VariableId id);
  bool is_declared(ir::VariableId id) const { return variables_.contains(id); }
  bool is_declared_int(ir::VariableId id) const { return narrowed_.contains(id); }
  std::string name(ir::VariableId id);
  std::string declare(ir::BufferId id);
  std::string name(ir::BufferId id);
  const std::vector<ir::VariableId>& variable_parameters() const { return variable_parameters_; }
  const std::vector<ir::BufferId>& buffer_parameters() const { return buffer_parameters_; }

  // Expressions.

  std::string value(ir::ExprId id);
  std::string value(const Term& term) { return value(algebra.expr(term)); }
  std::string value(const Condition& condition) { return value(algebra.expr(condition)); }
  /// Its low 32 bits, as an `int`. `known` must hold of it wherever the text is evaluated.
  std::string index(const Term& term, Range known = {});
  /// The same, safe beside a comparison or after a `+`.
  std::string operand(const Term& term);

  Tile tile(ir::ViewId view);
  Index terms(const std::vector<ir::ExprId>& ids);
  /// For an element that is accessed, and so lies in its buffer.
  std::string element(const Tile& tile, const Index& at);
  std::string address(const Tile& tile, const Index& at);
  /// For one that may lie outside, and is then not accessed.
  std::string any_address(const Tile& tile, const Index& at);
  /// The element that a `Load`, `Store` or `Atomic` names, with any check of its indices.
  std::string checked_element(ir::ViewId view, const std::vector<ir::ExprId>& indices,
                              Location where);
  /// Whether faults that the verifier did not rule out are checked here.
  bool checks_faults() const;
  /// An expression that stops the kernel unless `condition` holds.
  std::string requirement(const std::string& condition, Location where, std::string_view message);

  // Statements.

  /// Names a value that fits an `int`, unless it is simple already.
  Term let(std::string_view wanted, const Term& term);
  Term let(std::string_view wanted, const Term& term, Range range);
  Term let(std::string_view wanted, const std::string& text, Range range, int64_t alignment = 1);
  void loop(std::string_view wanted, const Term& count, Unroll unroll,
            const std::function<void(const Term&)>& body);
  /// From `begin`, which is not negative, in steps of `step`.
  void loop(std::string_view wanted, const Term& begin, const Term& end, const Term& step,
            Unroll unroll, const std::function<void(const Term&)>& body);
  void when(const Condition& condition, const std::function<void()>& then,
            const std::function<void()>& otherwise = {});
  /// `condition` and the C++ `extra`, which may be empty.
  void when(const Condition& condition, const std::string& extra, const std::function<void()>& then,
            const std::function<void()>& otherwise);
  void mark(Location location);
  /// Makes sure that the file defines it, and gives its qualified name.
  std::string use(const Instruction& instruction);

 private:
  std::map<ir::VariableId, std::string> variables_;
  std::set<ir::VariableId> narrowed_;
  std::map<ir::BufferId, std::string> buffers_;
  std::vector<ir::VariableId> variable_parameters_;
  std::vector<ir::BufferId> buffer_parameters_;
};

}  // namespace croq::codegen
