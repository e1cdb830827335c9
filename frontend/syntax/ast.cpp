#include "frontend/syntax/ast.h"

namespace croq::frontend::ast {

std::vector<const Block*> blocks_of(const Stmt& stmt) {
  return std::visit(
      [](const auto& node) -> std::vector<const Block*> {
        if constexpr (requires { node.body; }) {
          return {&node.body};
        } else if constexpr (requires { node.then_body; }) {
          return {&node.then_body, &node.else_body};
        } else {
          return {};
        }
      },
      stmt.node);
}

const std::string& base_name(const Expr& expr) {
  return expr.operands.empty() ? expr.text : base_name(expr.operands.front());
}

std::string_view name_of(Level level) {
  switch (level) {
    case Level::Host: return "host";
    case Level::Ranks: return "mpi";
    case Level::Device: return "device";
    case Level::Cluster: return "cluster";
    case Level::Block: return "block";
    case Level::Warpgroup: return "group-4";
    case Level::Warp: return "group";
    case Level::Thread: return "thread";
  }
  return {};
}

}  // namespace croq::frontend::ast
