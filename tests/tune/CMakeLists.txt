find_package(SQLite3 REQUIRED)

croq_test(tune croq_tune SQLite::SQLite3)
