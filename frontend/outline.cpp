#include "frontend/outline.h"

#include <algorithm>

#include "frontend/lex/preprocessor.h"
#include "frontend/syntax/parser.h"
#include "support/overloaded.h"

namespace croq::frontend {
namespace {

using Kind = OutlineItem::Kind;

constexpr FileId kMainFile(0);

bool is_boundary(const Token& token) { return token.is(";") || token.is("{") || token.is("}"); }

OutlineItem item_for(const ast::Stmt& stmt) {
  if (!ast::blocks_of(stmt).empty()) return {Kind::Compound};
  return std::visit(
      Overloaded{[](const ast::Sync& sync) -> OutlineItem {
                   if (sync.kind != ast::SyncKind::Barrier) return {};
                   return {sync.level == ast::Level::Block ? Kind::BlockBarrier
                                                           : Kind::OtherBarrier};
                 },
                 [](const ast::Wait& wait) -> OutlineItem {
                   return {.kind = Kind::Wait, .name = ast::base_name(wait.targets.front())};
                 },
                 [](const ast::Trigger&) -> OutlineItem { return {Kind::Trigger}; },
                 [](const ast::Mma& mma) -> OutlineItem {
                   if (mma.kind == ast::MmaKind::Commit) return {Kind::MmaCommit};
                   return {.kind = Kind::TileOperation, .name = mma.result ? mma.result->text : ""};
                 },
                 [](const ast::Transfer& transfer) -> OutlineItem {
                   return {.kind = Kind::TileOperation,
                           .name = transfer.future ? transfer.future->text : ""};
                 },
                 [](const auto&) -> OutlineItem { return {}; }},
      stmt.node);
}

class Outliner {
 public:
  explicit Outliner(const Tokens& tokens) {
    for (const Token& token : tokens) {
      if (token.location.file == kMainFile) tokens_.push_back(token);
    }
  }

  Outline run(const ast::Kernel& kernel) && {
    add(kernel.body);
    for (size_t nth = 1; nth < tokens_.size(); ++nth) {
      if (tokens_[nth].is("}") && is_boundary(tokens_[nth - 1]))
        outline_.items.push_back({Kind::ClosingBrace, tokens_[nth].location.range});
    }
    std::ranges::stable_sort(outline_.items, {},
                             [](const OutlineItem& item) { return item.range.begin; });
    return std::move(outline_);
  }

 private:
  Tokens::const_iterator token_at(Position position) const {
    return std::ranges::lower_bound(tokens_, position, {},
                                    [](const Token& token) { return token.location.range.begin; });
  }

  void add(const ast::Block& block) {
    for (const ast::Stmt& stmt : block) {
      if (stmt.location.file != kMainFile) continue;
      OutlineItem& item = outline_.items.emplace_back(item_for(stmt));
      item.range = stmt.location.range;
      const auto first = token_at(item.range.begin);
      item.in_braces = first != tokens_.begin() && is_boundary(first[-1]);
      if (const auto* events = std::get_if<ast::EventDeclaration>(&stmt.node)) add_events(*events);
      for (const ast::Block* inner : ast::blocks_of(stmt)) add(*inner);
    }
  }

  void add_events(const ast::EventDeclaration& declaration) {
    for (const ast::Declarator& event : declaration.declarators) {
      if (event.initial) continue;
      const Location last =
          event.array_extents.empty() ? event.name.location : event.array_extents.back().location;
      const auto next =
          std::find_if(token_at(last.range.end), tokens_.cend(),
                       [](const Token& token) { return token.is(",") || token.is(";"); });
      if (next != tokens_.begin())
        outline_.events.push_back({event.name.text, next[-1].location.range.end});
    }
  }

  Tokens tokens_;
  Outline outline_;
};

}  // namespace

Outline outline_of(const SourceFile& file, const Options& options) {
  Sources sources;
  Reporter reporter;
  const Preprocessed text =
      run_preprocessor(sources, sources.add(file.path(), file.text()), options, reporter);
  for (const KernelText& kernel : text.kernels) {
    const ast::Kernel tree = parse_kernel(kernel.tokens, reporter, options.cancellation);
    if (tree.name.text == options.kernel) return Outliner(kernel.tokens).run(tree);
  }
  return {};
}

}  // namespace croq::frontend
