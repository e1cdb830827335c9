cmake_minimum_required(VERSION 3.25)
project(croq VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/croq)

option(CROQ_TESTS "Build the tests" ON)

include(cmake/Toolchain.cmake)

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

include(cmake/Targets.cmake)

# One library a folder; each names what it may depend on.
file(GLOB components CONFIGURE_DEPENDS */CMakeLists.txt)
list(FILTER components EXCLUDE REGEX "/(tests|examples)/CMakeLists.txt$")
foreach(component IN LISTS components)
  get_filename_component(folder ${component} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

include(cmake/Install.cmake)

if(CROQ_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
