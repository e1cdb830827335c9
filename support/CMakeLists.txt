croq_library(support
  PUBLIC fmt::fmt Threads::Threads
  PRIVATE nlohmann_json::nlohmann_json
  HEADERS cancellation.h edits.h error.h finding.h heat_map.h id.h invariant.h overloaded.h
          progress.h ranges.h report.h scenario.h source.h status.h text.h codes/fault.h
          codes/language.h render/render.h system/descriptor.h system/files.h
          system/installation.h system/messages.h system/overwrite.h system/parallel.h
          system/process.h
          codes/fault.def codes/language.def codes/performance.def codes/performance.h)
target_compile_definitions(croq_support PUBLIC CROQ_VERSION="${PROJECT_VERSION}")
