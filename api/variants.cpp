#include "api/variants.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "frontend/definitions.h"
#include "ir/analysis/regions.h"
#include "ir/ranks.h"
#include "support/error.h"
#include "support/render/render.h"
#include "support/text.h"

namespace croq::api {
namespace {

void check_request(const ir::Kernel& kernel, const Options& options, const BuildOptions& how) {
  // Only those checks keep a variant from a shape at which it is wrong.
  if (how.checks != EntryChecks::Inferred || options.runtime_checks == codegen::RuntimeChecks::None)
    throw UsageError("variants need their entry checks; drop --no-verify and --runtime-check none");
  const auto is_unfit = [](const ir::Stmt& stmt) {
    return ir::is_one_of<ir::Call>(stmt) || ir::is_over_ranks(stmt);
  };
  if (kernel.dimensions.empty() || ir::contains_if(kernel, kernel.body, is_unfit)) {
    throw UsageError(fmt::format(
        "`{}` can have variants only if it has a dimension, calls no C++ and has no `mpi` level",
        kernel.name));
  }
}

void check_variant(const Variant& variant, const ir::Kernel& kernel, const Sources& sources) {
  const auto has_value = [&](ir::VariableId id) { return variant.shape.contains(kernel[id].name); };
  if (variant.shape.size() != kernel.dimensions.size() ||
      !std::ranges::all_of(kernel.dimensions, has_value)) {
    std::vector<std::string> names;
    names.reserve(kernel.dimensions.size());
    for (const ir::VariableId id : kernel.dimensions) names.push_back(kernel[id].name);
    throw UsageError(
        fmt::format("the shape of a variant of `{}` must give {}", kernel.name, joined(names)));
  }
  if (const std::string problem = ir::problem_with(kernel, variant.shape); !problem.empty())
    throw UsageError(problem);
  for (const std::string& text : variant.overrides) {
    const std::string name = text.substr(0, text.find('='));
    bool is_mentioned = false;
    for (size_t nth = 0; nth < sources.size(); ++nth)
      is_mentioned |= frontend::mentions(sources[FileId(nth)], name);
    if (!is_mentioned)
      throw UsageError(fmt::format("a variant sets `{}`, which the file never mentions", name));
  }
}

}  // namespace

Variants::Variants(const LoadedFile& file, const Options& options, const BuildOptions& how) {
  if (how.variants.empty()) return;
  const ir::Kernel& kernel = *file.only_kernel();
  check_request(kernel, options, how);
  std::map<std::vector<std::string>, std::vector<ir::DimensionValues>> shapes;
  for (const Variant& variant : how.variants) {
    check_variant(variant, kernel, file.report.sources);
    shapes[variant.overrides].push_back(variant.shape);
  }
  for (const auto& [overrides, own_shapes] : shapes) {
    Options changed = options;
    changed.frontend.overrides = overrides;
    changed.frontend.kernel = kernel.name;
    const LoadedFile& other = files_.emplace_back(
        load_text(file.report.path, file.report.sources[FileId(0)].text(), changed));
    if (other.valid_kernels().empty() || has_errors(other.report.findings)) {
      throw UsageError(
          fmt::format("the variant with {} has errors:\n{}", joined(overrides, " "),
                      trim(render_text(other.report, {.brief = true, .portability = false}))));
    }
    if (codegen::signature_of(*other.only_kernel()) != codegen::signature_of(kernel))
      throw UsageError(
          fmt::format("the variant with {} has other parameters", joined(overrides, " ")));
    check_request(*other.only_kernel(), options, how);
    codegen::Entry& entry = entries.emplace_back(
        generators_.emplace_back(other, options).entry_of(*other.only_kernel()));
    entry.name = fmt::format("{}_variant{}", kernel.name, entries.size());
    entry.variant_of = kernel.name;
    entry.shapes = own_shapes;
  }
}

}  // namespace croq::api
