#include "codegen/print/host.h"

#include <algorithm>
#include <utility>

#include "codegen/cpu/serial.h"
#include "codegen/mpi/level.h"
#include "codegen/passes/passes.h"
#include "codegen/print/shapes.h"
#include "codegen/print/statements.h"
#include "codegen/survey.h"
#include "ir/analysis/effects.h"
#include "ir/analysis/regions.h"
#include "ir/cpp_signature.h"
#include "ir/dimensions.h"
#include "ir/query.h"
#include "ir/ranks.h"
#include "ir/walk.h"
#include "support/error.h"
#include "support/text.h"

namespace croq::codegen {
namespace {

using ir::StmtId;

constexpr int kAbiMaxRank = 8;

/// Visits the statements that the host runs, but for those of ranks.
void walk_outside_ranks(const ir::Kernel& kernel, const ir::Region& region,
                        const std::function<void(const ir::Stmt&)>& visit) {
  for (const StmtId id : region) {
    if (ir::is_one_of<ir::Launch>(kernel[id]) || ir::is_over_ranks(kernel[id])) continue;
    visit(kernel[id]);
    for (const ir::Region* nested : ir::operands_of(kernel[id]).regions)
      walk_outside_ranks(kernel, *nested, visit);
  }
}

class HostPrinter : public StatementPrinter {
 public:
  HostPrinter(Function& function, std::string name)
      : StatementPrinter(function),
        kernel_(function.kernel),
        unit_(function.unit),
        name_(std::move(name)) {}

  /// `extended` is the function's kernel.
  PrintedKernel run(ir::Kernel& extended) {
    reserve_callees(kernel_.body);
    if (mpi::uses_ranks(kernel_)) {
      out_.line("const croq::mpi::Job croq_job;");
      out_.line("if (croq_job.served(result)) return;");
    }
    for (size_t nth = 0; nth < kernel_.parameters.size(); ++nth) bind(nth);
    print_formulas(
        function_, extended, [&](const ir::Parameter& parameter) { return about(parameter); },
        [&](ir::VariableId id, const std::string& value) { define(id, value); });
    if (unit_.options.checks >= RuntimeChecks::Entry) check_overlaps();
    choose_streams();
    walk_outside_ranks(kernel_, kernel_.body, [&](const ir::Stmt& stmt) { declare_ahead(stmt); });
    print(kernel_.body);
    std::string unset;
    for (const ir::VariableId id : function_.variable_parameters()) {
      unset += fmt::format("  {} {}{{}};\n", type_name(kernel_[id].type), function_.name(id));
    }
    const std::string declarator = fmt::format(
        "extern \"C\" void croq_host_{}(cq::Call& call, const croq_value* arguments, croq_value* "
        "result)",
        name_);
    printed_.host.declaration = declarator + ";\n";
    printed_.host.definition =
        fmt::format("{}{} {{\n{}{}}}\n", helpers_, declarator, unset, out_.text());
    return std::move(printed_);
  }

 private:
  using StatementPrinter::emit;

  void dispatch(StmtId id) override {
    std::visit([&](const auto& op) { emit(id, op); }, kernel_[id].op);
  }

  std::string pointer_for_call(ir::BufferId buffer) override {
    return mirrors_.at(buffer) + ".data()";
  }

  std::string about(Location location, std::string_view what) const {
    return ir::cpp_string(fmt::format("{}: {}", unit_.where(location), what));
  }
  std::string about(const ir::Parameter& parameter) const {
    return about(parameter.location,
                 fmt::format("argument `{}` of `{}`", parameter.name, kernel_.name));
  }

  void check_rank(const ir::Buffer& buffer) const {
    if (buffer.shape.size() <= kAbiMaxRank) return;
    throw Inexpressible{buffer.location,
                        fmt::format("a tensor of more than {} dimensions", kAbiMaxRank)};
  }

  void define(ir::VariableId id, const std::string& value) {
    variables_.insert(id);
    out_.line("{} {} = {};", type_name(kernel_[id].type), function_.declare(id), value);
  }

  void bind(size_t nth) {
    const ir::Parameter& parameter = kernel_.parameters[nth];
    const std::string argument = fmt::format("arguments[{}]", nth);
    if (parameter.kind == ir::ParameterKind::Stream) return;
    if (parameter.kind == ir::ParameterKind::Scalar) {
      const ir::Type type = kernel_[parameter.variable].type;
      return define(parameter.variable,
                    ir::is_float(type) ? cast_text(argument + ".real", ir::Type::F64, type)
                                       : cast_text(argument + ".integer", ir::Type::S64, type));
    }
    const ir::Buffer& buffer = kernel_[parameter.buffer];
    check_rank(buffer);
    out_.line("auto* {} = cq::bind<{}>({}.tensor, {}, {}, {}{});",
              function_.declare(parameter.buffer), type_name(buffer.type), argument,
              abi_type_name(buffer.type), buffer.shape.size(), about(parameter),
              allowed_sizes(kernel_, buffer));
    for (size_t axis = 0; axis < buffer.shape.size(); ++axis) {
      const ir::VariableId dimension = kernel_[buffer.shape[axis]].variable;
      if (dimension && !function_.is_declared(dimension)) {
        define(dimension, fmt::format("{}.tensor.shape[{}]", argument, axis));
        continue;
      }
      if (dimension && kernel_[dimension].formula) continue;
      out_.line("cq::expect_extent({}.tensor, {}, {}, {}, {});", argument, axis,
                function_.value(buffer.shape[axis]),
                ir::cpp_string(dimension ? kernel_[dimension].name + " = " : ""), about(parameter));
    }
  }

  void check_overlaps() {
    const std::vector<bool> written = ir::written_buffers(kernel_);
    const auto& parameters = kernel_.parameters;
    const auto is_written = [&](size_t nth) { return written[parameters[nth].buffer.index()]; };
    for (size_t first = 0; first < parameters.size(); ++first) {
      if (parameters[first].kind != ir::ParameterKind::Tensor || !is_written(first)) continue;
      for (size_t other = 0; other < parameters.size(); ++other) {
        if (parameters[other].kind != ir::ParameterKind::Tensor ||
            (other <= first && is_written(other)))
          continue;
        out_.line("cq::expect_apart(arguments[{}].tensor, arguments[{}].tensor, {}, {});", first,
                  other, about(parameters[first]), ir::cpp_string(parameters[other].name));
      }
    }
  }

  /// A kernel whose work is all on named streams need not touch the context's.
  void choose_streams() {
    if (std::ranges::count(kernel_.parameters, ir::ParameterKind::Stream, &ir::Parameter::kind) ==
        0)
      return;
    std::optional<int> first;
    bool all_named = !mpi::uses_ranks(kernel_);
    walk_host(kernel_, kernel_.body, [&](StmtId id) {
      const auto* launch = std::get_if<ir::Launch>(&kernel_[id].op);
      if (launch != nullptr && !first) first = launch->stream;
      all_named &= launch != nullptr ? launch->stream && launch->device == ir::Device::Gpu
                                     : ir::buffers_of(kernel_, kernel_[id]).empty();
    });
    out_.line("call.use_streams();");
    if (first && all_named) out_.line("call.prefer_stream(arguments[{}].stream);", *first);
  }

  /// Launches take the addresses of variables, whatever block set them.
  void declare_ahead(const ir::Stmt& stmt) {
    if (const auto* allocate = std::get_if<ir::Allocate>(&stmt.op)) {
      out_.line("{}* {} = nullptr;", type_name(kernel_[allocate->buffer].type),
                function_.declare(allocate->buffer));
    }
    for (const ir::VariableId id : ir::operands_of(stmt).defined) {
      if (!ir::is_one_of<ir::For>(stmt) && !function_.is_declared(id)) define(id, "{}");
      variables_.insert(id);
    }
  }

  void emit(StmtId id, const ir::Store& op) {
    const std::string value = function_.value(op.value);
    out_.line("call.store<{}>(&{}, {});", type_name(kernel_.buffer_of(op.view).type),
              function_.checked_element(op.view, op.indices, kernel_[id].location), value);
  }

  void emit(StmtId, const ir::Allocate& op) {
    const ir::Buffer& buffer = kernel_[op.buffer];
    check_rank(buffer);
    std::vector<std::string> shape;
    shape.reserve(buffer.shape.size());
    for (const ir::ExprId extent : buffer.shape)
      shape.push_back(function_.value(function_.algebra.term(extent)));
    out_.line("{} = call.allocate<{}>({}, {{{}}}, {}{});", function_.name(op.buffer),
              type_name(buffer.type), abi_type_name(buffer.type), joined(shape),
              about(buffer.location, fmt::format("`{}`", buffer.name)),
              buffer.large ? ", cq::kMaxLargeElements" : "");
  }

  void emit(StmtId, const ir::DeviceSync&) { out_.line("call.settle();"); }

  void emit(StmtId, const ir::Return& op) {
    const auto given = std::ranges::find(kernel_.parameters, op.buffer, &ir::Parameter::buffer);
    if (op.buffer && given != kernel_.parameters.end()) {
      out_.line("*result = arguments[{}];", given - kernel_.parameters.begin());
    } else if (op.buffer) {
      out_.line("call.give(result, {});", function_.name(op.buffer));
    } else if (op.value) {
      const ir::Type type = kernel_[op.value].type;
      const std::string value = function_.value(op.value);
      out_.line("result->{} = {};", ir::is_float(type) ? "real" : "integer",
                ir::is_float(type) ? cast_text(value, type, ir::Type::F64) : value);
    }
    out_.line("return;");
  }

  void emit(StmtId id, const ir::Print& op) {
    // What launches printed comes out when they are waited for.
    out_.line("call.wait();");
    StatementPrinter::emit(id, op);
  }

  void emit(StmtId id, const ir::Call& op) {
    printed_.host.calls_cpp = true;
    out_.open();
    mirrors_.clear();
    for (const ir::CallArgument& argument : op.arguments) {
      if (!argument.view || mirrors_.contains(kernel_[argument.view].buffer)) continue;
      const ir::BufferId buffer = kernel_[argument.view].buffer;
      const Term bytes =
          element_count(function_.algebra, buffer) * ir::byte_size(kernel_[buffer].type);
      out_.line("cq::Mirror {}(call, {}, {});", mirrors_[buffer] = out_.claim("mirror"),
                function_.name(buffer), function_.value(bytes));
    }
    StatementPrinter::emit(id, op);
    for (const auto& [buffer, mirror] : mirrors_) out_.line("{}.write_back();", mirror);
    out_.close();
  }

  /// The host's copies are launches, which the stream orders.
  void emit(StmtId, const ir::WaitFuture&) {}
  void emit(StmtId, const ir::Fence&) {}

  /// Whatever has no function of its own belongs to the device.
  template <typename Op>
  [[noreturn]] void emit(StmtId id, const Op&) {
    throw Inexpressible{kernel_[id].location, "this statement outside any `parallel`"};
  }

  /// The body of an `mpi` level becomes a host function of its own.
  void emit(StmtId id, const ir::For& op) {
    if (!ir::is_over_ranks(op)) return StatementPrinter::emit(id, op);
    const mpi::Level level = mpi::level_of(kernel_, op);
    const std::string name = fmt::format("croq_{}_ranks{}", name_, helper_count_++);
    Function function(unit_, nullptr);
    HostPrinter rank(function, name);
    rank.variables_ = variables_;
    rank.is_rank_ = true;
    rank.reserve_callees(*level.body);
    const std::string indices = function.out.claim("indices");
    for (size_t axis = 0; axis < level.loops.size(); ++axis)
      rank.define(level.loops[axis]->index, fmt::format("{}[{}]", indices, axis));
    walk_outside_ranks(kernel_, *level.body,
                       [&](const ir::Stmt& stmt) { rank.declare_ahead(stmt); });
    rank.print(*level.body);
    std::ranges::move(rank.printed_.launches, std::back_inserter(printed_.launches));
    printed_.host.calls_cpp |= rank.printed_.host.calls_cpp;
    helpers_ += rank.helpers_ + mpi::define_body(function, name, indices);
    mpi::print_level(function_, function, level, name, kernel_[id].location);
  }

  void print_on_cpu(StmtId id, const ir::Launch& op) {
    function_.algebra.facts().enter(id);
    const LaunchPlan plan = cpu::plan_serial_launch(unit_, op, kernel_[id].location);
    const std::string name = fmt::format("{}_on_cpu{}", name_, helper_count_++);
    printed_.host.calls_cpp |= ir::contains<ir::Call>(kernel_, op.body);
    out_.open();
    const std::string shape = declare_shape(op, plan, kernel_[id].location);
    helpers_ += cpu::print_serial_launch(function_, op, plan, name, shape, variables_);
    out_.close();
    function_.algebra.facts().enter({});
  }

  void emit(StmtId id, const ir::Launch& op) {
    const Location location = kernel_[id].location;
    if (op.device == ir::Device::Cpu && unit_.options.target->vendor != ir::Vendor::Cpu)
      return print_on_cpu(id, op);
    const std::string name = fmt::format("{}_kernel{}", name_, printed_.launches.size());
    function_.algebra.facts().enter(id);
    const ir::Target& target = *unit_.options.target;
    const LaunchPlan plan =
        plan_launch(function_.algebra, op, target, unit_.platform.features(target));
    if (auto* survey = unit_.options.survey)
      survey->push_back(survey_launch(kernel_, id, plan, name));
    unit_.movable = movable_arguments();
    const DeviceFunction device = print_device_function(unit_, op, plan, name, variables_);
    unit_.movable.clear();
    printed_.launches.push_back(
        {device.declaration, device.definition, ir::contains<ir::Call>(kernel_, op.body)});
    const std::string stream =
        op.stream && !is_rank_ ? fmt::format("arguments[{}].stream", *op.stream) : "call.stream()";
    open_launch(op);
    const std::string shape = declare_shape(op, plan, location);
    for (const ir::BufferId buffer : std::exchange(unit_.aligned, {})) {
      const auto given = std::ranges::find(kernel_.parameters, buffer, &ir::Parameter::buffer);
      out_.line("cq::align(call, {}, arguments[{}].tensor, {});", function_.name(buffer),
                given - kernel_.parameters.begin(), about(*given));
    }
    std::vector<std::string> arguments;
    arguments.reserve(device.buffers.size());
    for (const ir::BufferId buffer : device.buffers)
      arguments.push_back("&" + function_.name(buffer));
    for (const ir::VariableId variable : device.variables)
      arguments.push_back("&" + function_.name(variable));
    for (const auto& [map, where] : plan.maps) arguments.push_back("&" + declare_map(map, where));
    for (const std::string& scratch : declare_scratch(plan, shape, stream, location))
      arguments.push_back("&" + scratch);
    const std::string list = out_.claim("passed");
    out_.line("void* {}[] = {{{}}};", list, arguments.empty() ? "nullptr" : joined(arguments));
    out_.line("call.launch(CROQ_FUNCTION({}), {}, {}, {}, {});", name, shape, stream, list,
              ir::cpp_string(unit_.where(location)));
    out_.close();
    if (!op.async) out_.line("call.settle({});", op.stream ? stream : "");
    function_.algebra.facts().enter({});
  }

  /// A test of an input's address at each copy would cost the usual call more than one copy of the
  /// whole input costs the rare one.
  ir::BufferSet movable_arguments() const {
    const bool runs_beside_others =
        ir::contains_if(kernel_, kernel_.body, [](const ir::Stmt& stmt) {
          const auto* launch = std::get_if<ir::Launch>(&stmt.op);
          return ir::is_one_of<ir::Call, ir::Fence>(stmt) || (launch != nullptr && launch->async);
        });
    if (runs_beside_others || mpi::uses_ranks(kernel_) ||
        unit_.options.target->vendor == ir::Vendor::Cpu)
      return {};
    const std::vector<bool> written = ir::written_buffers(kernel_);
    ir::BufferSet inputs;
    for (const ir::Parameter& parameter : kernel_.parameters) {
      if (parameter.buffer && !written[parameter.buffer.index()]) inputs.insert(parameter.buffer);
    }
    return inputs;
  }

  /// For an empty batch, the sizes and tensor maps of a launch without blocks may make no sense.
  void open_launch(const ir::Launch& launch) {
    Condition has_blocks;
    for (const ir::GridAxis& axis : launch.grid) {
      if (ir::depends_on_emptiness(kernel_, axis.extent))
        has_blocks &= function_.algebra.less(0, function_.algebra.term(axis.extent));
    }
    if (has_blocks.always()) return out_.open();
    out_.open(fmt::format("if ({})", function_.value(has_blocks)));
  }

  std::string declare_shape(const ir::Launch& launch, const LaunchPlan& plan, Location location) {
    std::array<Term, 3> grid = {1, 1, 1};
    for (size_t axis = 0; axis < launch.grid.size(); ++axis) {
      Term& extent = grid[std::min(axis, grid.size() - 1)];
      extent = extent * max(function_.algebra.term(launch.grid[axis].extent), 0);
    }
    const ir::Target& target = *unit_.options.target;
    std::string name = out_.claim("shape");
    out_.line("const cq::LaunchShape {}{{{{{}, {}, {}}}, {}, {}, {}, {}}};", name,
              function_.value(grid[0]), function_.value(grid[1]), function_.value(grid[2]),
              function_.value(function_.algebra.term(launch.threads)),
              function_.value(plan.shared.bytes), launch.cooperative, launch.cluster_size);
    if (launch.device == ir::Device::Cpu && target.vendor != ir::Vendor::Cpu) return name;
    if (plan.shared.bytes.range().low > target.shared_bytes) {
      throw Inexpressible{
          location, fmt::format("{} bytes of shared memory, where {} has {}",
                                plan.shared.bytes.range().low, target.name, target.shared_bytes)};
    }
    out_.line("cq::expect_fits({}, {}, {}, {});", name, target.max_threads, target.shared_bytes,
              ir::cpp_string(unit_.where(location)));
    return name;
  }

  std::string declare_map(const TensorMap& map, Location location) {
    std::vector<std::string> axes;
    axes.reserve(map.box.size());
    for (size_t axis = 0; axis < map.box.size(); ++axis) {
      axes.push_back(fmt::format("{{{}, {}, {}}}", function_.value(map.extents[axis]),
                                 function_.value(map.strides[axis]), map.box[axis]));
    }
    const std::string& buffer = kernel_[map.buffer].name;
    std::string name = out_.claim(buffer + "_map");
    out_.line("cq::TensorMap {} = call.device().tensor_map({}{}, {{{}}}, {}, {}, {});", name,
              function_.name(map.buffer),
              map.offset == 0 ? "" : fmt::format(" + ({})", function_.value(map.offset)),
              joined(axes), map.swizzle, map.promotion_bytes,
              about(location, fmt::format("the TMA copy of `{}`", buffer)));
    return name;
  }

  std::vector<std::string> declare_scratch(const LaunchPlan& plan, const std::string& shape,
                                           const std::string& stream, Location location) {
    std::vector<std::string> names;
    for (const ir::BufferId id : plan.spilled) {
      const ir::Buffer& buffer = kernel_[id];
      const Term bytes = spill_stride(function_.algebra, id) * ir::byte_size(buffer.type);
      out_.line("void* {} = call.scratch({}, {}, {});", names.emplace_back(out_.claim(buffer.name)),
                shape, function_.value(bytes),
                about(buffer.location, fmt::format("`{}`", buffer.name)));
    }
    if (plan.has_grid_barrier) {
      out_.line("void* {} = call.counter({}, {});", names.emplace_back(out_.claim("grid_arrivals")),
                stream, about(location, "the grid's barrier"));
    }
    return names;
  }

  const ir::Kernel& kernel_;
  Unit& unit_;
  std::string name_;
  std::set<ir::VariableId> variables_;
  std::map<ir::BufferId, std::string> mirrors_;
  PrintedKernel printed_;
  /// A rank has one stream, since handles mean nothing in another process.
  bool is_rank_ = false;
  /// Host functions that this one calls.
  std::string helpers_;
  int helper_count_ = 0;
};

}  // namespace

PrintedKernel print_kernel(const Entry& entry, const std::string& name, bool has_variants,
                           const Options& options, const Platform& platform,
                           std::map<std::string, std::string>& instructions) {
  ir::Kernel kernel = *entry.kernel;
  Algebra algebra(kernel);
  Unit unit{entry, options, platform, algebra, instructions};
  Function function(unit, nullptr);
  if (has_variants) function.out.line("if (croq_choose_{}(call, arguments, result)) return;", name);
  try {
    return HostPrinter(function, name).run(kernel);
  } catch (const Inexpressible& problem) {
    throw UsageError(
        fmt::format("{}: cannot generate code for {}", unit.where(problem.location), problem.what));
  }
}

}  // namespace croq::codegen
