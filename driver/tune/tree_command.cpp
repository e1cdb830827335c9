#include <fmt/core.h>

#include "driver/command.h"
#include "driver/output.h"
#include "driver/tune/tuner.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"
#include "support/text.h"
#include "tune/macros.h"
#include "tune/render.h"

namespace croq::driver {
namespace {

int64_t id_of(std::string_view text) {
  const auto id = parse_integer(text.substr(text.starts_with('#') ? 1 : 0));
  if (!id) throw UsageError(fmt::format("'{}' is not the number of a candidate", text));
  return *id;
}

/// A `.co` file has the candidate's parameters written into it.
std::string source_of(const tune::Tree& tree, const tune::Candidate& candidate, tune::Level level) {
  const tune::Texts texts = tree.texts_of(candidate.id);
  return level == tune::Level::Native ? texts.native
                                      : tune::with_values(texts.co, candidate.parameters);
}

/// At the lowest level that both have.
std::string patch_between(const tune::Tree& tree, const std::vector<tune::Candidate>& pair) {
  if (!find_program("diff")) return "(install diffutils to see how the sources differ)\n";
  const tune::Level level = std::min(pair[0].level, pair[1].level);
  const TemporaryDirectory folder;
  Process process{.arguments = {"diff", "-u"}};
  for (size_t nth = 0; nth < pair.size(); ++nth) {
    const std::string path = folder / std::to_string(nth);
    write_file(path, source_of(tree, pair[nth], level));
    process.arguments.insert(process.arguments.end(),
                             {"--label", fmt::format("#{}", pair[nth].id), path});
  }
  return run_process(process).output;
}

class TreeCommand : public Command {
 public:
  Usage usage() override {
    return {
        .name = "tree",
        .summary = "List the candidates that `croq tune` has tried, compare two or restore one",
        .flags = {{"--tree", "FILE", "The candidate tree (default NAME.tune.db)", &tree_},
                  {"--compare", "ID,ID", "Show two candidates and how they differ", &compare_},
                  {"--restore", "ID", "Print a candidate's source, or write it to -o", &restore_}}};
  }

  int run(const Options& options, Console& console) override {
    const bool json = wants_json(options, "tree");
    if (!compare_.empty() && !restore_.empty())
      throw UsageError("give --compare or --restore, not both");
    const tune::Tree tree(tree_path(tree_, options.operands[0]), tune::Tree::Mode::Existing);
    if (!restore_.empty()) {
      const tune::Candidate candidate = tree.get(id_of(restore_));
      print_result(source_of(tree, candidate, candidate.level), options, console);
    } else if (!compare_.empty()) {
      const std::vector<std::string_view> ids = split(compare_, ',');
      if (ids.size() != 2) throw UsageError("--compare needs two candidates, such as 1,7");
      const std::vector<tune::Candidate> pair = {tree.get(id_of(ids[0])), tree.get(id_of(ids[1]))};
      const std::string patch = options.brief ? "" : patch_between(tree, pair);
      print_result(
          json ? tune::render_json(pair, patch) : tune::render_pair(pair[0], pair[1], patch),
          options, console);
    } else {
      const std::vector<tune::Candidate> all = tree.all();
      print_result(json ? tune::render_json(all) : tune::render_tree(all, options.brief), options,
                   console);
    }
    return kSuccess;
  }

 private:
  std::string tree_, compare_, restore_;
};

}  // namespace

std::unique_ptr<Command> make_tree_command() { return std::make_unique<TreeCommand>(); }

}  // namespace croq::driver
