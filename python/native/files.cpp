#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "api/api.h"
#include "python/native/functions.h"
#include "support/render/render.h"
#include "support/text.h"

namespace croq::python {
namespace {

using Words = std::vector<std::string>;

const ir::Target& target_named(const std::string& name) {
  if (const ir::Target* target = ir::find_target(name)) return *target;
  Words names;
  for (const ir::Target& target : ir::all_targets()) names.emplace_back(target.name);
  throw UsageError(fmt::format("there is no architecture '{}'; there are {}", name, joined(names)));
}

void take_settings(const Json& settings, Program& program) {
  api::Options& options = program.options;
  frontend::Options& language = options.frontend;
  language.defines = settings.value("defines", Words());
  language.include_directories = settings.value("include_dirs", Words());
  language.requirements = settings.value("requires", Words());
  language.guarantees = settings.value("ensures", Words());
  language.kernel = settings.value("kernel", "");
  language.allows_header = settings.value("allows_header", false);
  program.has_chosen_target = settings.contains("arch");
  if (program.has_chosen_target) language.target = &target_named(settings["arch"]);
  Scenario& scenario = options.inputs.scenario;
  scenario.shape = settings.value("shape", scenario.shape);
  scenario.scalars = settings.value("args", scenario.scalars);
  scenario.seed = settings.value("seed", scenario.seed);
  options.strict = settings.value("strict", false);
  options.require_proof = settings.value("require_proof", false);
  options.fast_math = settings.value("fast_math", false);
  options.fast_numerics = settings.value("fast_numerics", false);
  options.jobs = static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
  if (settings.contains("timeout")) program.timeout = settings["timeout"];
}

/// Of the arguments `path`, `source` and `settings`.
std::unique_ptr<Program> load_program(Objects arguments, const Json& settings) {
  auto program = std::make_unique<Program>();
  take_settings(settings, *program);
  const std::string path = bytes_of(arguments[0]);
  const auto text = arguments[1] == Py_None ? std::nullopt : std::optional(bytes_of(arguments[1]));
  api::Options options = program->current_options();
  run_interruptibly(options.cancellation, [&] {
    program->file = text ? api::load_text(path, *text, options) : api::load_file(path, options);
  });
  return program;
}

std::string dump(const Json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

}  // namespace

api::Options Program::current_options() const {
  constexpr double kLongest = 1e9;
  api::Options now = options;
  if (timeout) {
    const std::chrono::duration<double> left(std::min(*timeout, kLongest));
    now.cancellation.deadline = Cancellation::Clock::now() +
                                std::chrono::duration_cast<Cancellation::Clock::duration>(left);
  }
  return now;
}

Object make_report(const FileReport& report, const api::Options& options) {
  Json json = Json::parse(render_json({&report, 1}))["files"][0];
  for (size_t nth = 0; nth < report.findings.size(); ++nth)
    json["findings"][nth]["text"] = render_text(report.findings[nth], report.sources, {});
  json["text"] = render_text(report, {.portability = false});
  json["status"] = exit_code(api::status_of({&report, 1}, options));
  return make_text(dump(json));
}

Object load(PyObject* /*module*/, Objects arguments) {
  std::unique_ptr<Program> program = load_program(arguments, Json::parse(bytes_of(arguments[2])));
  api::finish_report(program->file.report, program->options);
  const Object report = make_report(program->file.report, program->options);
  Json kernels = Json::array();
  for (const ir::Kernel* kernel : program->file.valid_kernels())
    kernels.push_back(describe(*kernel));
  return owned(PyTuple_Pack(3, make_capsule(std::move(program)).get(), report.get(),
                            make_text(dump(kernels)).get()));
}

Object verify(PyObject* /*module*/, Objects arguments) {
  const Json settings = Json::parse(bytes_of(arguments[2]));
  const std::unique_ptr<Program> program = load_program(arguments, settings);
  api::Options options = program->current_options();
  const api::VerifyOptions how{.against = settings.value("against", "")};
  run_interruptibly(options.cancellation, [&] { api::verify(program->file, options, how); });
  return make_report(program->file.report, options);
}

}  // namespace croq::python
