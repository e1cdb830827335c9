#include "verifier/stray_tiles.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/text.h"

namespace croq::verifier {
namespace {

bool is_clipped(const ir::Stmt& stmt, bool is_store) {
  if (const auto* copy = std::get_if<ir::Copy>(&stmt.op))
    return (is_store ? copy->destination_edge : copy->source_edge) == ir::Edge::Clip;
  const auto* move = std::get_if<ir::MoveFragment>(&stmt.op);
  return move != nullptr && is_store && move->destination_edge == ir::Edge::Clip;
}

/// "ids[i, j]", with subscripts that the kernel does not declare.
std::string any_element_of(const ir::Kernel& kernel, const ir::Parameter& table) {
  const auto is_declared = [&](const std::string& name) {
    return std::ranges::count(kernel.parameters, name, &ir::Parameter::name) > 0 ||
           std::ranges::any_of(kernel.dimensions,
                               [&](ir::VariableId id) { return kernel[id].name == name; });
  };
  std::vector<std::string> subscripts(kernel[table.buffer].shape.size());
  for (size_t axis = 0; axis < subscripts.size(); ++axis) {
    subscripts[axis] = static_cast<char>('i' + axis);
    while (is_declared(subscripts[axis])) subscripts[axis] += subscripts[axis].front();
  }
  return fmt::format("{}[{}]", table.name, joined(subscripts));
}

/// One axis of one tile.
class AxisCheck {
 public:
  AxisCheck(const Analysis& analysis, const Access& access, size_t axis)
      : analysis_(analysis),
        terms_(analysis.symbolic().terms),
        size_(access.place.sizes[axis]),
        reached_(access.point->guard) {
    const Term coordinate = access.place.coordinates[axis];
    Substitution first;
    Term extent = terms_.literal(1);
    for (const Term element : access.elements) {
      first.bind(element, terms_.literal(0));
      reached_ = reached_ && element->limit > 0;
      if (coordinate.mentions(element)) extent = element->limit;
    }
    origin_ = first(coordinate);
    outside_ = origin_ >= size_ || origin_ + extent <= 0;
    // The last warp's share of a ragged segment may lie outside whatever the data, so the part of
    // the position that the data gives must itself be out of range.
    Polynomial given(origin_);
    std::erase_if(given.monomials, [](const auto& entry) {
      return !entry.first->has_calls && !entry.first.depends_only_on_shape();
    });
    given_ = given.build(terms_);
  }

  /// The table and the clause, if the tile can stray.
  std::optional<StrayTile> run() const {
    const std::vector<Term> reads = reads_giving(origin_);
    if (reads.empty()) return std::nullopt;
    const Term strays = reached_ && outside_ && (given_ < 0 || given_ >= size_);
    if (!analysis_.oracle().finds(strays, "tile")) return std::nullopt;
    for (const Term unwanted : {reached_ && outside_, strays}) {
      for (const Term read : reads) {
        if (std::string clause = clause_against(unwanted, read); !clause.empty())
          return StrayTile{.table = table_of(read), .clause = std::move(clause)};
      }
    }
    return StrayTile{.table = table_of(reads.front())};
  }

 private:
  struct Limit {
    /// The values must be below it.
    Term value;
    std::string text;
  };

  const ir::Parameter* table_of(Term term) const {
    const auto found = analysis_.trace().inputs.find(term->function);
    return found == analysis_.trace().inputs.end() ? nullptr : found->second.parameter;
  }

  /// The elements of inputs that it is computed from, but not those that only choose an element.
  std::vector<Term> reads_giving(Term position) const {
    std::vector<Term> reads;
    rewrite(position, [&](Term part) {
      if (table_of(part) != nullptr) reads.push_back(part);
      return part.is(Kind::Call) || !part->has_calls ? part : Term();
    });
    return reads;
  }

  std::string text_of(Term term) const {
    for (const Input& input : analysis_.symbolic().inputs) {
      if (!term.is_literal() && analysis_.domain().lower(input.symbol) == term)
        return input.symbol->name;
    }
    return to_string(analysis_.domain().lift(term));
  }

  std::string factor_text(Term term) const {
    const std::string text = text_of(term);
    return text.find(' ') == std::string::npos ? text : "(" + text + ")";
  }

  /// For a position of `step * read` or `step * (read / page)`, the weakest first.
  std::vector<Limit> limits_for(Term read) const {
    std::vector<Limit> limits;
    if (!size_.depends_only_on_shape()) return limits;
    // A division that rounds toward zero is a plain quotient once the sign is known.
    const Polynomial position(assuming(read >= 0, given_));
    for (const auto& [monomial, coefficient] : position.monomials) {
      Term step = terms_.literal(coefficient);
      Term page;
      for (const Term factor : factors_of(monomial)) {
        if (factor == read || (factor.is(Kind::Div) && factor[0] == read)) {
          page = factor == read ? terms_.literal(1) : factor[1];
        } else {
          step = step * factor;
        }
      }
      if (page.empty() || coefficient < 1 || !(step * page).depends_only_on_shape()) continue;
      const Term tiles = (size_ + step - 1) / step;
      std::string text = fmt::format("cdiv({}, {})", text_of(size_), text_of(step));
      if (step.is_literal(1) || tiles.is_literal()) {
        text = page.is_literal(1) ? text_of(tiles) : factor_text(tiles);
      } else if ((size_ % step).is_literal(0)) {
        text = fmt::format("{} / {}", factor_text(size_), factor_text(step));
      }
      if (!page.is_literal(1)) text += " * " + factor_text(page);
      limits.push_back({tiles * page + 1, " <= " + text});
      limits.push_back({tiles * page, " < " + text});
    }
    return limits;
  }

  std::string clause_against(Term unwanted, Term read) const {
    const ir::Parameter* table = table_of(read);
    std::vector<Term> reads;
    visit(unwanted, [&](Term part) {
      if (table_of(part) == table) reads.push_back(part);
    });
    std::vector<Limit> limits = limits_for(read);
    limits.insert(limits.begin(), Limit());
    // A kernel that skips negative entries must still be allowed them.
    for (const bool from_zero : {false, true}) {
      for (const Limit& limit : limits) {
        Term clause = terms_.truth(true);
        for (const Term one : reads) {
          if (from_zero) clause = clause && one >= 0;
          if (!limit.value.empty()) clause = clause && one < limit.value;
        }
        if (clause.is_true() || !analysis_.oracle().refutes(unwanted && clause, "tile")) continue;
        return (from_zero ? "0 <= " : "") + any_element_of(analysis_.symbolic().kernel, *table) +
               limit.text;
      }
    }
    return "";
  }

  const Analysis& analysis_;
  Terms& terms_;
  Term size_;
  /// That the operation runs, on a tile that is not empty.
  Term reached_;
  Term origin_;
  /// What of the origin does not vary with the block, the thread or an iteration, but through data.
  Term given_;
  Term outside_;
};

}  // namespace

std::vector<StrayTile> find_stray_tiles(const Analysis& analysis) {
  const ir::Kernel& kernel = analysis.symbolic().kernel;
  std::vector<StrayTile> found;
  std::set<std::tuple<ir::StmtId, ir::BufferId, size_t>> settled;
  for (const ThreadClass* thread_class : analysis.trace().thread_classes()) {
    for (const Access& access : thread_class->accesses) {
      const bool is_store = access.mode == Access::Mode::Write;
      const ir::StmtId stmt = access.point->stmt;
      if (!stmt || kernel[access.buffer].storage != ir::Storage::Global ||
          !is_clipped(kernel[stmt], is_store)) {
        continue;
      }
      for (size_t axis = 0; axis < access.place.coordinates.size(); ++axis) {
        if (!access.place.coordinates[axis]->has_calls ||
            settled.contains({stmt, access.buffer, axis})) {
          continue;
        }
        analysis.symbolic().solver.begin_task();
        std::optional<StrayTile> stray = AxisCheck(analysis, access, axis).run();
        if (!stray) continue;
        settled.emplace(stmt, access.buffer, axis);
        stray->location = access.point->location;
        stray->tensor = access.buffer;
        stray->is_store = is_store;
        found.push_back(std::move(*stray));
      }
    }
  }
  return found;
}

}  // namespace croq::verifier
