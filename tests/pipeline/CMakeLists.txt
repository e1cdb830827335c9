croq_test(pipeline croq_difftest nlohmann_json::nlohmann_json)
add_dependencies(pipeline_test croq croq-gpu)
