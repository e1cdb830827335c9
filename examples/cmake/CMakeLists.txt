cmake_minimum_required(VERSION 3.25)
project(scale LANGUAGES C)

find_package(Croq 0.1 REQUIRED)

add_executable(app app.c)
croq_target_kernels(app SOURCES scale.co OPTIONS -t cpu)

enable_testing()
croq_add_verify_test(kernels SOURCES scale.co OPTIONS --strict --require-proof)
add_test(NAME app COMMAND app)
