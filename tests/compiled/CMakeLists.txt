croq_test(compiled croq_driver nlohmann_json::nlohmann_json)
add_dependencies(compiled_test croq croq-gpu)
