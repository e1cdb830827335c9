#include "frontend/outline.h"

#include <algorithm>

#include "frontend/lex/preprocessor.h"
#include "frontend/syntax/parser.h"

namespace croq::frontend {
namespace {

constexpr FileId kMainFile(0);

/// Whether the token before this place ends a statement, or opens or closes a block.
bool follows_boundary(const Tokens& tokens, Position position) {
  const auto first = std::ranges::lower_bound(
      tokens, position, {}, [](const Token& token) { return token.location.range.begin; });
  return first != tokens.begin() && (first[-1].is(";") || first[-1].is("{") || first[-1].is("}"));
}

void add_items(const ast::Block& block, const OutlineItem* parent, const Tokens& tokens,
               Outline& outline) {
  for (const ast::Stmt& stmt : block) {
    if (stmt.location.file != kMainFile) continue;
    const TextRange header = stmt.location.range;
    OutlineItem& item = outline.items.emplace_back(
        OutlineItem{&stmt, parent, &block, header, follows_boundary(tokens, header.begin)});
    for (const ast::Block* inner : ast::blocks_of(stmt)) {
      item.range.end = std::max(item.range.end, inner->range.end);
      add_items(*inner, &item, tokens, outline);
    }
  }
}

}  // namespace

Outline outline_of(const SourceFile& file, const Options& options) {
  Sources sources;
  Reporter reporter;
  const Preprocessed text =
      run_preprocessor(sources, sources.add(file.path(), file.text()), options, reporter);
  Outline outline;
  for (const KernelText& kernel : text.kernels) {
    ast::Kernel tree = parse_kernel(kernel.tokens, reporter, options.cancellation);
    if (tree.name.location.file != kMainFile) continue;
    if (tree.name.text != options.kernel || outline.tree) {
      outline.other_kernels.push_back(tree.range);
      continue;
    }
    Tokens written = kernel.tokens;
    std::erase_if(written, [](const Token& token) { return token.location.file != kMainFile; });
    outline.tree = std::make_unique<ast::Kernel>(std::move(tree));
    add_items(outline.tree->body, nullptr, written, outline);
  }
  return outline;
}

}  // namespace croq::frontend
