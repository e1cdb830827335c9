find_package(Boost REQUIRED COMPONENTS context)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

croq_library(host
  PUBLIC croq_interp
  PRIVATE Boost::context ${CMAKE_DL_LIBS}
  EXCLUDE "/jit/[^/]*$"
  HEADERS cache.h compiler.h cpp_source.h device_functions.h jit.h kernel_calls.h messages.h program.h)

# Everything that needs LLVM is a plugin, so that `croq` starts quickly and runs without it.
find_package(LLVM 19.1 REQUIRED CONFIG HINTS /usr/lib/llvm-19)
file(GLOB plugin_sources CONFIGURE_DEPENDS jit/*.cpp)
add_library(croq_jit MODULE ${plugin_sources})
target_include_directories(croq_jit PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(croq_jit SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(croq_jit PRIVATE LLVM ${CMAKE_DL_LIBS})
set_target_properties(croq_jit PROPERTIES CXX_VISIBILITY_PRESET hidden
                                          INSTALL_RPATH_USE_LINK_PATH ON)
add_dependencies(croq_host croq_jit)
install(TARGETS croq_jit LIBRARY DESTINATION lib/croq)
