// The frame of a device function: its parameters, its indices and its memory.

#include "codegen/print/device.h"

#include <algorithm>
#include <array>

#include "codegen/print/device_statements.h"
#include "ir/analysis/regions.h"
#include "ir/fragment_layout.h"
#include "ir/walk.h"
#include "support/text.h"

namespace croq::codegen {
namespace {

constexpr std::array<char, 3> kGridAxes = {'x', 'y', 'z'};

class Frame {
 public:
  Frame(Unit& unit, const ir::Launch& launch, const LaunchPlan& plan)
      : function_(unit, &plan),
        kernel_(function_.kernel),
        out_(function_.out),
        launch_(launch),
        plan_(plan) {}

  DeviceFunction print(const std::string& name, const std::set<ir::VariableId>& host_variables) {
    name_parameters(host_variables);
    declare_indices();
    for (const ir::BufferId buffer : launch_.buffers) declare_buffer(buffer);
    declare_synchronisation();
    for (const ir::VariableId id : variables_to_hoist(kernel_, launch_.body)) {
      if (function_.is_declared(id)) continue;
      const std::string type = function_.declared_type(id);
      out_.line("{} {}{{}};", type, function_.declare(id));
    }
    print_device_statements(function_, launch_, names_);
    // A mutable variable that nothing ever sets is no business of the host's.
    std::string unset;
    std::vector<ir::VariableId> variables;
    for (const ir::VariableId id : function_.variable_parameters()) {
      if (host_variables.contains(id)) {
        variables.push_back(id);
      } else {
        unset += fmt::format("  {} {}{{}};\n", type_name(kernel_[id].type), function_.name(id));
      }
    }
    const int max_threads = static_cast<int>(function_.algebra.thread().range().high + 1);
    const std::string head = function_.unit.platform.kernel_head(launch_, plan_, max_threads);
    const std::string declarator =
        fmt::format("{} {}({})", head, name, joined(parameters(variables), ","));
    return {declarator + ";\n", fmt::format("{} {{\n{}{}}}\n", declarator, unset, out_.text()),
            function_.buffer_parameters(), variables};
  }

 private:
  /// The author's names are claimed first, so that ours give way.
  void name_parameters(const std::set<ir::VariableId>& host_variables) {
    for (const ir::BufferId buffer : kernel_.buffers.ids()) {
      if (kernel_[buffer].storage == ir::Storage::Global && plan_.uses.touches(buffer))
        function_.name(buffer);
    }
    for (const ir::BufferId buffer : launch_.buffers) function_.declare(buffer);
    ir::walk(kernel_, launch_.body, [&](ir::StmtId, const ir::Stmt& stmt) {
      for (const ir::VariableId id : ir::operands_of(stmt).defined) {
        if (host_variables.contains(id)) function_.name(id);
      }
    });
    for (const auto& [map, location] : plan_.maps) {
      names_.maps.push_back(out_.claim(kernel_[map.buffer].name + "_map"));
    }
    for (const ir::BufferId buffer : plan_.spilled)
      spills_[buffer] = out_.claim(kernel_[buffer].name + "_all");
    if (plan_.has_grid_barrier) names_.barriers.grid_counter = out_.claim("grid_arrivals");
  }

  /// Whether it may wait for a launch that runs beside it, and then read what that one wrote.
  bool may_acquire_from_outside() const {
    return ir::contains<ir::Fence>(kernel_, launch_.body) &&
           ir::contains_if(kernel_, kernel_.body, [](const ir::Stmt& stmt) {
             const auto* launch = std::get_if<ir::Launch>(&stmt.op);
             return launch != nullptr && launch->async;
           });
  }

  std::vector<std::string> parameters(const std::vector<ir::VariableId>& variables) {
    // `__restrict__` lets loads use a cache that no fence refreshes.
    const char* const promise = may_acquire_from_outside() ? "" : "__restrict__ ";
    std::vector<std::string> all;
    for (const ir::BufferId buffer : function_.buffer_parameters()) {
      const std::string type = type_name(kernel_[buffer].type);
      all.push_back(plan_.uses.writes.contains(buffer)
                        ? fmt::format("{}* {}", type, function_.name(buffer))
                        : fmt::format("const {}* {}{}", type, promise, function_.name(buffer)));
    }
    for (const ir::VariableId id : variables) {
      all.push_back(fmt::format("{} {}", type_name(kernel_[id].type), function_.name(id)));
    }
    for (const std::string& map : names_.maps)
      all.push_back("const __grid_constant__ cq::TensorMap " + map);
    for (const auto& [buffer, name] : spills_)
      all.push_back(fmt::format("{}* {}", type_name(kernel_[buffer].type), name));
    if (plan_.has_grid_barrier) all.push_back("unsigned* " + names_.barriers.grid_counter);
    for (std::string& parameter : all) parameter.insert(0, "\n    ");
    return all;
  }

  /// Axes past the third share the third of the hardware's.
  void declare_indices() {
    function_.thread_name = out_.claim("tid");
    out_.line("const int {} = threadIdx.x;", function_.thread_name);
    if (plan_.features.warpgroup_mma && !plan_.mmas.empty() &&
        plan_.threads.value_or(1) % ir::kWarpgroupSize == 0) {
      function_.warp_name = out_.claim("warp");
      out_.line("const int {} = cq::warp_index();", function_.warp_name);
    }
    std::string rest = "blockIdx.z";
    for (size_t axis = 0; axis < launch_.grid.size(); ++axis) {
      const ir::GridAxis& along = launch_.grid[axis];
      std::string value = axis < 2 ? fmt::format("blockIdx.{}", kGridAxes[axis]) : rest;
      if (axis >= 2 && axis + 1 < launch_.grid.size()) {
        const std::string extent = function_.value(along.extent);
        value = fmt::format("{} % ({})", rest, extent);
        rest += fmt::format(" / ({})", extent);
      }
      const std::string type = function_.declared_type(along.index);
      out_.line("const {} {} = {};", type, function_.declare(along.index), value);
    }
  }

  void declare_shared(const std::string& type, const std::string& name, const Term& offset) {
    out_.line("auto* const {} = cq::shared_memory<{}>({});", name, type, function_.index(offset));
  }

  void declare_buffer(ir::BufferId id) {
    const ir::Buffer& buffer = kernel_[id];
    const std::string type = type_name(buffer.type);
    const std::string name = function_.name(id);
    Algebra& algebra = function_.algebra;
    if (buffer.storage == ir::Storage::Shared) {
      declare_shared(type, name, plan_.shared.buffers.at(id));
    } else if (buffer.storage == ir::Storage::Fragment) {
      const FragmentLayout& layout = plan_.fragments.at(id).layout;
      std::string array;
      for (int axis = 0; axis < buffer.array_rank; ++axis) {
        array += fmt::format("[{}]", function_.index(algebra.term(buffer.shape[axis])));
      }
      out_.line("cq::Fragment<{}, {}> {}{};", type_name(layout.type), layout.slots(), name, array);
    } else if (plan_.spilled.contains(id)) {
      out_.line("auto* const {} = {} + cq::thread_in_grid() * ({});", name, spills_.at(id),
                function_.value(spill_stride(algebra, id)));
    } else {
      out_.line("alignas(16) {} {}[{}];", type, name,
                std::max<int64_t>(element_count(algebra, id).range().high, 1));
    }
  }

  void declare_synchronisation() {
    for (const auto& [event, offset] : plan_.shared.events) {
      declare_shared("cq::Event", names_.events[event] = out_.claim(kernel_[event].name), offset);
      // Only a valid barrier may be invalidated, as each trip of its loop does.
      if (!plan_.reused_events.contains(event)) continue;
      out_.line("if ({} == 0) cq::init_events({}, {}, 1);", function_.thread_name,
                names_.events[event], kernel_[event].slots);
    }
    for (const auto& [future, offset] : plan_.shared.futures) {
      const std::string barriers = out_.claim(kernel_[future].name + "_done");
      names_.tma_futures[future] = {barriers, declare_tickets(future, "_waits")};
      declare_shared("cq::Event", barriers, offset);
      out_.line("if ({} == 0) cq::init_events({}, {}, 1);", function_.thread_name, barriers,
                kernel_[future].slots);
    }
    ir::walk(kernel_, launch_.body, [&](ir::StmtId, const ir::Stmt& stmt) {
      const auto* wait = std::get_if<ir::WaitFuture>(&stmt.op);
      if (wait == nullptr || wait->engine != ir::Engine::Dma || !plan_.features.async_copies)
        return;
      if (names_.copy_groups.empty())
        out_.line("int {} = 0;", names_.copy_groups = out_.claim("copy_groups"));
      std::string& tickets = names_.dma_futures[wait->target.future];
      if (tickets.empty()) tickets = declare_tickets(wait->target.future, "_group");
    });
    if (plan_.shared.flags) {
      declare_shared("cq::u16", names_.barriers.flags = out_.claim("flags"), *plan_.shared.flags);
      out_.line("{}[{}] = 0;", names_.barriers.flags, function_.thread_name);
    }
    if (plan_.shared.gates) {
      declare_shared("cq::Gate", names_.barriers.gates = out_.claim("gates"), *plan_.shared.gates);
      out_.line("if ({} == 0) cq::init_gates({}, {});", function_.thread_name,
                names_.barriers.gates, plan_.features.named_barriers + 1);
    }
    if (plan_.shared.flags || plan_.shared.gates || !plan_.shared.futures.empty()) {
      print_barrier(function_, {launch_.cluster_size > 1 ? ir::Scope::Cluster : ir::Scope::Block},
                    {});
    }
  }

  std::string declare_tickets(ir::FutureId future, const std::string& suffix) {
    std::string name = out_.claim(kernel_[future].name + suffix);
    out_.line("cq::Tickets<{}> {};", kernel_[future].slots, name);
    return name;
  }

  Function function_;
  const ir::Kernel& kernel_;
  Writer& out_;
  const ir::Launch& launch_;
  const LaunchPlan& plan_;
  DeviceNames names_;
  std::map<ir::BufferId, std::string> spills_;
};

}  // namespace

Term spill_stride(Algebra& algebra, ir::BufferId buffer) {
  return (max(element_count(algebra, buffer), 0) + kChunkBytes - 1) / kChunkBytes * kChunkBytes;
}

DeviceFunction print_device_function(Unit& unit, const ir::Launch& launch, const LaunchPlan& plan,
                                     const std::string& name,
                                     const std::set<ir::VariableId>& host_variables) {
  return Frame(unit, launch, plan).print(name, host_variables);
}

}  // namespace croq::codegen
