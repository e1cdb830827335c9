#include <fmt/core.h>

#include "driver/command.h"
#include "driver/destinations.h"
#include "driver/output.h"
#include "support/error.h"
#include "support/text.h"
#include "tune/render.h"
#include "tune/sources.h"

namespace croq::driver {
namespace {

int64_t id_of(std::string_view text) {
  const auto id = parse_integer(text.substr(text.starts_with('#') ? 1 : 0));
  if (!id) throw UsageError(fmt::format("'{}' is not the number of a candidate", text));
  return *id;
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
      print_result(tune::source_of(tree, candidate, candidate.level), options, console);
    } else if (!compare_.empty()) {
      const std::vector<std::string_view> ids = split(compare_, ',');
      if (ids.size() != 2) throw UsageError("--compare needs two candidates, such as 1,7");
      const std::vector<tune::Candidate> pair = {tree.get(id_of(ids[0])), tree.get(id_of(ids[1]))};
      const std::string patch = options.brief ? "" : tune::patch_between(tree, pair);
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
