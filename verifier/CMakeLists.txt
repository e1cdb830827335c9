find_library(Z3_LIBRARY z3 REQUIRED)
find_path(Z3_INCLUDE_DIR z3.h PATH_SUFFIXES z3 REQUIRED)

croq_library(verifier PUBLIC croq_ir PRIVATE ${Z3_LIBRARY} Threads::Threads)
target_include_directories(croq_verifier SYSTEM PRIVATE ${Z3_INCLUDE_DIR})
