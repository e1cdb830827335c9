find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  message(STATUS "Python's headers were not found, so pycroq is left out")
  return()
endif()

croq_library(python PUBLIC croq_api PRIVATE Python::Module nlohmann_json::nlohmann_json)
# The stable ABI, so that one build serves every later Python.
target_compile_definitions(croq_python PUBLIC Py_LIMITED_API=0x030A0000)

# The package stands in the build tree as it does once installed.
set(package lib/python3/dist-packages/pycroq)
add_library(pycroq MODULE native/module_main.cpp)
target_link_libraries(pycroq PRIVATE croq_python Python::Module)
target_link_options(pycroq PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)
set_target_properties(pycroq PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${package})
file(GLOB sources CONFIGURE_DEPENDS pycroq/*.py pycroq/*.pyi pycroq/py.typed)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${package})
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME)
  file(CREATE_LINK ${source} ${PROJECT_BINARY_DIR}/${package}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ../../../croq ${PROJECT_BINARY_DIR}/${package}/support SYMBOLIC)

if(SKBUILD)
  install(TARGETS pycroq LIBRARY DESTINATION pycroq COMPONENT wheel)
  install(TARGETS croq_jit LIBRARY DESTINATION pycroq/support COMPONENT wheel)
  install(DIRECTORY ../runtime/include DESTINATION pycroq/support COMPONENT wheel)
  return()
endif()

# With these, pytest finds the plugin and pip lists the package.
set(metadata ${PROJECT_BINARY_DIR}/${package}-${PROJECT_VERSION}.dist-info)
file(WRITE ${metadata}/METADATA "Metadata-Version: 2.1\nName: pycroq\nVersion: ${PROJECT_VERSION}\n")
file(WRITE ${metadata}/entry_points.txt "[pytest11]\ncroq = pycroq.pytest_plugin\n")
install(TARGETS pycroq LIBRARY DESTINATION ${package})
install(FILES ${sources} ${PROJECT_BINARY_DIR}/${package}/support DESTINATION ${package})
install(DIRECTORY ${metadata} DESTINATION ${package}/..)
