#pragma once

#include <vector>

#include "frontend/contract/builder.h"
#include "frontend/contract/parse.h"
#include "frontend/symbols.h"

namespace croq::frontend {

/// Gives a lowered kernel its contract: the clauses, and its host's asserts on elements. What is
/// wrong with a clause is reported, and the kernel must then not be used.
void add_contract(ir::Kernel& kernel, const std::vector<Tokens>& clauses, Reporter& reporter);

// symbols.cpp
/// Adds to a kernel's symbols the places where its clauses name them, and the clauses' own names.
/// It goes by the tokens, so a clause may be broken.
void index_contract(std::vector<IndexedSymbol>& symbols, const std::vector<Tokens>& clauses);

// clauses.cpp
void lower_clauses(const std::vector<WrittenClause>& clauses, ContractBuilder& build,
                   ir::Contract& contract, Reporter& reporter);

// host_asserts.cpp
/// A `requires` for each assert on input elements that every call reaches before they can change.
void lift_host_asserts(ContractBuilder& build, ir::Contract& contract);

}  // namespace croq::frontend
