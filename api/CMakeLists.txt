croq_library(api
  PUBLIC croq_codegen croq_debugger croq_tune
  PRIVATE croq_host croq_verdict ${CMAKE_DL_LIBS}
  HEADERS abilities.h api.h build.h expect.h library.h load.h options.h report.h run.h verify.h
          debug/debuggee.h debug/expecting.h debug/pictures.h diff/diff.h tune/inspect.h tune/study.h tune/tuner.h
          tune/tuning.h)
croq_build_quickly(api)
