find_package(SQLite3 REQUIRED)

croq_library(tune PUBLIC croq_difftest PRIVATE SQLite::SQLite3 nlohmann_json::nlohmann_json)
