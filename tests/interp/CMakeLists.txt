croq_test(interp croq_interp)
set_source_files_properties(oracle.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
