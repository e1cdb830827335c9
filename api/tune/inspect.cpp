#include "api/tune/inspect.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/diff/cases.h"
#include "codegen/survey.h"
#include "support/error.h"
#include "support/text.h"

namespace croq::api {
namespace {

/// Puts together what the backend, its compiler and the interpreter say of one kernel.
class Inspector {
 public:
  Inspector(LoadedFile& file, const ir::Kernel& kernel, const Options& options)
      : file_(file), kernel_(kernel), options_(options), maker_(file, options) {}

  tune::Inspection inspect() && {
    const Scenario given = interp::implied_scenario(kernel_, options_.inputs);
    result_ = {file_.report.path, kernel_.name, std::string(options_.frontend.target->name),
               maker_.scenarios_for(kernel_, given).front()};
    if (!given.shape.empty() && !options_.inputs.has_tensors())
      result_.scenario = for_timing(kernel_, result_.scenario);
    result_.scenario.blocks = options_.inputs.scenario.blocks;
    if (!options_.inputs.scenario.blocks.empty())
      result_.gaps.emplace_back("the counts are of the chosen blocks");
    generate();
    count();
    const SourceFile& text = file_.report.sources[FileId(0)];
    for (auto& [number, line] : lines_) {
      line.line = number;
      line.text = trim(text.line(number));
      result_.total += line.traffic;
      result_.lines.push_back(std::move(line));
    }
    return std::move(result_);
  }

 private:
  void generate() {
    try {
      const std::string source = maker_.source_of({&kernel_}, &survey_);
      for (auto& [number, native] :
           tune::map_lines(tune::with_runtime_headers(source), result_.path)) {
        lines_[number].native = std::move(native);
      }
      for (const codegen::LaunchSurvey& launch : survey_) {
        for (const Location where : launch.added_barriers) ++lines_[where.line].barriers_added;
        layouts_.insert(launch.layouts.begin(), launch.layouts.end());
      }
      if (is_for_nvidia()) {
        resources_ = tune::parse_ptxas(maker_.compile(source, codegen::Artifact::Device).log);
      }
    } catch (const ChecksUnfinished& error) {
      file_.report.findings.push_back(error.finding);
    } catch (const UsageError& error) {
      result_.gaps.push_back(fmt::format("registers and spills are unknown: {}", error.what()));
    }
  }

  bool is_for_nvidia() const { return options_.backend == "cuda"; }

  void count() {
    const auto placement = [&](ir::BufferId buffer, int64_t element) {
      return codegen::byte_offset(layouts_[buffer], element, ir::byte_size(kernel_[buffer].type));
    };
    interp::GivenInputs inputs = options_.inputs;
    inputs.scenario = result_.scenario;
    const tune::Profile profile = tune::profile(kernel_, inputs, maker_.run_options(), placement);
    for (const auto& [number, traffic] : profile.lines) lines_[number].traffic = traffic;
    for (const tune::LaunchShape& launch : profile.launches) add_launch(launch);
    Findings& findings = file_.report.findings;
    findings.insert(findings.end(), profile.findings.begin(), profile.findings.end());
  }

  void add_launch(const tune::LaunchShape& shape) {
    const auto stmt = std::ranges::find(kernel_.stmts, shape.launch, [](const ir::Stmt& other) {
      return std::get_if<ir::Launch>(&other.op);
    });
    tune::LaunchReport& launch = result_.launches.emplace_back(
        tune::LaunchReport{stmt->location.line, shape.grid, shape.threads, shape.shared_bytes});
    const auto planned =
        std::ranges::find(survey_, stmt->location, &codegen::LaunchSurvey::location);
    if (planned != survey_.end()) {
      launch.shared_bytes = planned->shared_bytes.value_or(launch.shared_bytes);
      const auto used =
          std::ranges::find(resources_, planned->function, &tune::Resources::function);
      if (used != resources_.end()) launch.resources = *used;
    }
    if (!is_for_nvidia()) return;
    const tune::Resources used = launch.resources.value_or(tune::Resources{});
    launch.shared_bytes += used.static_shared_bytes;
    launch.occupancy = tune::occupancy_of(*options_.frontend.target, launch.threads, used.registers,
                                          launch.shared_bytes);
  }

  LoadedFile& file_;
  const ir::Kernel& kernel_;
  const Options& options_;
  UnitMaker maker_;
  std::vector<codegen::LaunchSurvey> survey_;
  std::map<ir::BufferId, codegen::SharedLayout> layouts_;
  std::vector<tune::Resources> resources_;
  std::map<uint32_t, tune::LineReport> lines_;
  tune::Inspection result_;
};

}  // namespace

tune::Inspection inspect(LoadedFile& file, const ir::Kernel& kernel, const Options& options) {
  return Inspector(file, kernel, options).inspect();
}

}  // namespace croq::api
