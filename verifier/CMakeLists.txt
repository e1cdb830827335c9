find_library(Z3_LIBRARY z3 REQUIRED)
find_path(Z3_INCLUDE_DIR z3.h PATH_SUFFIXES z3 REQUIRED)

croq_library(verifier
  PUBLIC croq_ir
  PRIVATE croq_numerics ${Z3_LIBRARY} Threads::Threads
  HEADERS analysis.h corners.h domain.h entry_checks.h obligation.h preconditions.h scenarios.h stray_tiles.h
          symbolic_kernel.h thresholds.h unused_places.h contract/facts.h logic/range.h
          logic/rewrite.h logic/solver.h logic/term.h proof/ledger.h trace/datum.h trace/flow.h
          trace/trace.h value/proof.h)
target_include_directories(croq_verifier SYSTEM PRIVATE ${Z3_INCLUDE_DIR})
