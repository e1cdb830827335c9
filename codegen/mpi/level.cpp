#include "codegen/mpi/level.h"

#include "codegen/workspace.h"
#include "ir/analysis/effects.h"
#include "ir/analysis/regions.h"
#include "ir/cpp_signature.h"
#include "ir/ranks.h"
#include "support/error.h"
#include "support/system/process.h"
#include "support/text.h"

namespace croq::codegen::mpi {

bool uses_ranks(const ir::Kernel& kernel) {
  return ir::contains_if(kernel, kernel.body,
                         [](const ir::Stmt& stmt) { return ir::is_over_ranks(stmt); });
}

std::string define_body(Function& rank, const std::string& name, const std::string& indices) {
  std::string received;
  int position = 0;
  const auto receive = [&](const std::string& type, const std::string& variable) {
    received += fmt::format("  {0} {1} = *static_cast<{0}*>(croq_passed[{2}]);\n", type, variable,
                            position++);
  };
  for (const ir::BufferId id : rank.buffer_parameters())
    receive(type_name(rank.kernel[id].type) + "*", rank.name(id));
  for (const ir::VariableId id : rank.variable_parameters())
    receive(type_name(rank.kernel[id].type), rank.name(id));
  return fmt::format(
      "static void {0}(cq::Call& call, const cq::s64* {1}, void* const* croq_passed) {{\n{2}{3}}}\n"
      "static const bool {0}_enrolled = croq::mpi::enrol(\"{0}\", {0});\n\n",
      name, indices, received, rank.out.text());
}

void print_level(Function& host, Function& rank, const Level& level, const std::string& name,
                 Location location) {
  Writer& out = host.out;
  const auto values = [&](const std::vector<ir::ExprId>& ids) {
    std::vector<std::string> all;
    all.reserve(ids.size());
    for (const ir::ExprId id : ids) all.push_back(host.value(host.algebra.term(id)));
    return joined(all);
  };
  std::vector<ir::ExprId> extents;
  extents.reserve(level.loops.size());
  for (const ir::For* loop : level.loops) extents.push_back(loop->end);
  out.open();
  const std::string ranks = out.claim("ranks");
  out.line("croq::mpi::Level {}(call, \"{}\", {{{}}}, {});", ranks, name, values(extents),
           ir::cpp_string(host.unit.where(location)));
  const ir::BufferUses uses = ir::buffers_in(host.kernel, *level.body);
  for (const ir::BufferId id : rank.buffer_parameters()) {
    out.line("{}.share({}, {{{}}}, {});", ranks, host.name(id), values(host.kernel[id].shape),
             uses.writes.contains(id));
  }
  for (const ir::VariableId id : rank.variable_parameters())
    out.line("{}.pass<{}>({});", ranks, type_name(host.kernel[id].type), host.name(id));
  const std::string find = out.claim("find_tiles");
  const std::string indices = out.claim("indices");
  const std::string tiles = out.claim("tiles");
  out.open(fmt::format("const auto {} = [&](const cq::s64* {}, croq::mpi::Tile* {})", find, indices,
                       tiles));
  print_footprint(host, level, rank.buffer_parameters(), indices, tiles);
  out.close(";");
  out.line("{}.run({});", ranks, find);
  out.close();
}

std::vector<std::string> compiler_options() {
  const auto wrapper = find_tool("CROQ_MPICC", {"mpicc.openmpi", "mpicc"});
  if (!wrapper)
    throw UsageError(
        "the `mpi` level needs Open MPI's mpicc: install libopenmpi-dev, or set CROQ_MPICC");
  Command options;
  for (const auto& [query, prefix] :
       {std::pair("--showme:incdirs", "-I"), std::pair("--showme:libdirs", "-L")}) {
    const ProcessResult result = run_process({.arguments = {*wrapper, query}});
    if (!result.succeeded())
      throw UsageError(fmt::format("{} is not Open MPI's: it {}", *wrapper, result.describe()));
    for (const std::string_view folder : split(trim(result.output), ' ')) {
      if (!folder.empty()) options.push_back(prefix + std::string(folder));
    }
  }
  return options + Command{"-lmpi"};
}

}  // namespace croq::codegen::mpi
