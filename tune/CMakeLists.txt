find_package(SQLite3 REQUIRED)

croq_library(tune
  PUBLIC croq_difftest
  PRIVATE SQLite::SQLite3 nlohmann_json::nlohmann_json
  HEADERS candidate.h macros.h render.h search.h sources.h space.h tree.h inspect/inspection.h
          inspect/native.h inspect/traffic.h)
croq_build_quickly(tune)
