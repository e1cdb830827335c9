#include "debugger/dap/state_view.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "debugger/core/display.h"
#include "debugger/core/inspect.h"
#include "debugger/expression/contract_values.h"
#include "support/error.h"

namespace croq::debugger::dap {
namespace {

constexpr int64_t kHostThread = 1;
/// More would make an answer of over 10 MB.
constexpr int64_t kMaxPartsAtOnce = 131'072;

/// How many parts a value opens into.
int64_t parts_of(const Value& value) {
  if (const auto* signals = std::get_if<Signals>(&value))
    return signals->count > 1 ? signals->count : 0;
  const auto* slice = std::get_if<Slice>(&value);
  return slice != nullptr && slice->size() > 1 ? slice->axes[0].extent : 0;
}

Value part_of(Value value, int64_t index) {
  if (const auto* signals = std::get_if<Signals>(&value))
    return Signals{signals->first + static_cast<int>(index), 1};
  std::get<Slice>(value).pick(0, index);
  return value;
}

std::string type_of(const Value& value) {
  if (const auto* number = std::get_if<Number>(&value))
    return std::string(ir::name_of(number->type));
  const auto* slice = std::get_if<Slice>(&value);
  if (slice == nullptr) return "";
  return slice->axes.empty() ? std::string(ir::name_of(slice->allocation->tensor.type))
                             : format_type(*slice);
}

}  // namespace

std::vector<BlockThreads> StateView::resident_blocks() {
  std::vector<BlockThreads> blocks;
  for (const interp::ResidentBlocks* resident : session_.execution().residents()) {
    for (const interp::Block& block : resident->blocks)
      blocks.push_back({id_of(*resident), block.rank});
  }
  return blocks;
}

int64_t StateView::thread_id(const BlockThreads& block, int thread) {
  Execution& execution = session_.execution();
  if (block.resident.launch == 0) return kHostThread;
  int64_t before = block.rank;
  const auto count = [&](const interp::ResidentBlocks& resident) {
    if (id_of(resident) < block.resident) before += std::ssize(resident.blocks);
  };
  count(execution.resident());
  for (const auto& other : execution.context().suspended) count(*other);
  return kHostThread + 1 + before * execution.resident().threads + thread;
}

Viewpoint StateView::viewpoint_of(int64_t thread) {
  const std::vector<BlockThreads> blocks = resident_blocks();
  const int threads = session_.execution().resident().threads;
  const int64_t first = thread_id(blocks.front(), 0);
  if (thread < first || thread >= first + std::ssize(blocks) * threads) {
    throw UsageError(fmt::format("there is no thread {} now", thread));
  }
  const BlockThreads& block = blocks[(thread - first) / threads];
  return {session_.execution(), session_.names(), block.resident, block.rank,
          static_cast<int>((thread - first) % threads)};
}

int64_t StateView::selected_thread() {
  const Viewpoint selected = session_.viewpoint();
  return thread_id(selected.who(), selected.thread);
}

void StateView::select_thread(int64_t thread) {
  if (thread != selected_thread()) session_.select(viewpoint_of(thread).who());
}

int64_t StateView::thread_of_frame(const Json& arguments) {
  return arguments.contains("frameId") ? arguments["frameId"].get<int64_t>() / kFramesPerThread
                                       : selected_thread();
}

Json StateView::threads() {
  Execution& execution = session_.execution();
  const Viewpoint selected = session_.viewpoint();
  Json list = Json::array();
  for (const ThreadGroup& group : thread_groups(execution)) {
    const bool holds_selected = group.has(selected.who(), selected.thread);
    const bool ready = group.converged != nullptr && group.resident == execution.resident_id() &&
                       group.converged->state == interp::ConvergedThreads::State::Ready;
    list.push_back(
        {{"id", thread_id(group, holds_selected ? selected.thread : group.threads.first())},
         {"name", describe_group(execution, group) +
                      (ready ? "" : " " + describe_state(execution, group))}});
  }
  return {{"threads", std::move(list)}};
}

Json StateView::source(FileId file) const {
  const std::filesystem::path path = session_.debuggee().sources[file].path();
  // With no path, an editor does not try to open it.
  if (path == kCommandLinePath)
    return {{"name", path.string()}, {"presentationHint", "deemphasize"}};
  return {{"name", path.filename().string()},
          {"path", std::filesystem::absolute(path).lexically_normal().string()}};
}

Json StateView::stack_trace(const Json& arguments, int first_column) {
  const auto thread = arguments.at("threadId").get<int64_t>();
  const std::vector<Frame> frames = frames_of(viewpoint_of(thread));
  const int64_t total = std::min(std::ssize(frames), kFramesPerThread);
  const int64_t first = std::clamp<int64_t>(arguments.value("startFrame", int64_t{0}), 0, total);
  const int64_t levels = std::min(arguments.value("levels", int64_t{0}), total);
  Json list = Json::array();
  for (int64_t nth = first; nth < (levels > 0 ? std::min(first + levels, total) : total); ++nth) {
    const Location at = frames[nth].location;
    list.push_back({{"id", thread * kFramesPerThread + nth},
                    {"name", frames[nth].name},
                    {"line", at.line},
                    {"column", at.column == 0 ? 0 : at.column - 1 + first_column}});
    if (at.file) list.back()["source"] = source(at.file);
  }
  return {{"stackFrames", std::move(list)}, {"totalFrames", total}};
}

int64_t StateView::refer(Reference made) {
  references_.push_back(std::move(made));
  return std::ssize(references_);
}

const StateView::Reference& StateView::reference(const Json& arguments) const {
  const auto number = arguments.at("variablesReference").get<int64_t>();
  if (number < 1 || number > std::ssize(references_))
    throw UsageError(fmt::format("there is no reference {} now", number));
  return references_[number - 1];
}

Json StateView::scopes(const Json& arguments) {
  const int64_t thread = thread_of_frame(arguments);
  const Viewpoint viewpoint = viewpoint_of(thread);
  const auto scope = [&](const std::string& name, Contents contents) {
    return Json{
        {"name", name}, {"variablesReference", refer({thread, contents})}, {"expensive", false}};
  };
  Json list =
      Json::array({scope("Variables", Contents::Variables), scope("Tiles", Contents::Tiles)});
  list[0]["presentationHint"] = "locals";
  if (viewpoint.resident().op != nullptr)
    list.push_back(scope("Events and futures", Contents::Signals));
  return {{"scopes", std::move(list)}};
}

Json StateView::variable(const std::string& name, const std::string& expression, const Value& value,
                         int64_t thread) {
  const int64_t count = parts_of(value);
  Json made = {
      {"name", name},
      {"value", format_briefly(value, viewpoint_of(thread))},
      {"type", type_of(value)},
      {"evaluateName", expression},
      {"variablesReference", count > 0 ? refer({thread, Contents::Parts, expression}) : 0}};
  if (count > 0) made["indexedVariables"] = count;
  return made;
}

Json StateView::named(const Reference& scope) {
  const Viewpoint viewpoint = viewpoint_of(scope.thread);
  Json list = Json::array();
  for (const Names::Name* name : session_.names().visible(viewpoint.pc())) {
    const bool is_signal = std::holds_alternative<ir::EventId>(name->entity) ||
                           std::holds_alternative<ir::FutureId>(name->entity);
    const bool is_variable = std::holds_alternative<ir::VariableId>(name->entity);
    if (scope.contents != (is_signal     ? Contents::Signals
                           : is_variable ? Contents::Variables
                                         : Contents::Tiles))
      continue;
    try {
      list.push_back(
          variable(name->text, name->text, value_of(viewpoint, name->entity), scope.thread));
    } catch (const UsageError& error) {
      list.push_back({{"name", name->text}, {"value", error.what()}, {"variablesReference", 0}});
    }
  }
  return list;
}

Json StateView::parts(const Reference& whole, const Json& arguments) {
  const Value value = session_.parse(whole.expression).evaluate(viewpoint_of(whole.thread));
  const int64_t total = arguments.value("filter", "") == "named" ? 0 : parts_of(value);
  const int64_t first = std::clamp<int64_t>(arguments.value("start", int64_t{0}), 0, total);
  const int64_t wanted = arguments.value("count", int64_t{0});
  const int64_t count = wanted > 0 ? std::min(wanted, total - first) : total - first;
  if (count > kMaxPartsAtOnce) {
    throw UsageError(fmt::format("`{}` has {} parts; ask for at most {} at a time",
                                 whole.expression, total, kMaxPartsAtOnce));
  }
  Json list = Json::array();
  for (int64_t index = first; index < first + count; ++index) {
    const std::string name = fmt::format("[{}]", index);
    list.push_back(variable(name, whole.expression + name, part_of(value, index), whole.thread));
  }
  return list;
}

Json StateView::variables(const Json& arguments) {
  // A copy, since listing adds references.
  const Reference parent = reference(arguments);
  return {
      {"variables", parent.contents == Contents::Parts ? parts(parent, arguments) : named(parent)}};
}

Json StateView::evaluate(const Json& arguments) {
  const auto text = arguments.at("expression").get<std::string>();
  const int64_t thread = thread_of_frame(arguments);
  const Expression expression = session_.parse(text);
  const bool bracketed = expression.is_conditional();
  const Value value = expression.evaluate(viewpoint_of(thread));
  Json made = variable(text, bracketed ? "(" + text + ")" : text, value, thread);
  made["result"] = made["value"].get<std::string>() + expectation_of(value, session_.execution());
  for (const char* key : {"name", "value", "evaluateName"}) made.erase(key);
  return made;
}

StateView::Datum StateView::datum(const Json& arguments) {
  auto text = arguments.at("name").get<std::string>();
  int64_t thread = thread_of_frame(arguments);
  if (arguments.value("variablesReference", int64_t{0}) != 0) {
    thread = reference(arguments).thread;
    text = reference(arguments).expression + text;
  }
  const Viewpoint viewpoint = viewpoint_of(thread);
  return {text, session_.parse(text).evaluate(viewpoint), viewpoint};
}

}  // namespace croq::debugger::dap
