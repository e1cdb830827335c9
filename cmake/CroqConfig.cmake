# The package of `find_package(Croq)`.

get_filename_component(croq_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
if(NOT TARGET Croq::croq)
  add_executable(Croq::croq IMPORTED GLOBAL)
  set_target_properties(Croq::croq PROPERTIES IMPORTED_LOCATION "${croq_prefix}/bin/croq")
endif()
unset(croq_prefix)

# croq_target_kernels(TARGET SOURCES a.co... [OPTIONS croq-build-options...] [DEPENDS files...])
#
# Builds each NAME.co into a shared library and links TARGET to it. TARGET's sources can then
# include NAME.h, which declares the kernels' C functions.
function(croq_target_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "SOURCES;OPTIONS;DEPENDS")
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}_kernels")
  file(MAKE_DIRECTORY "${folder}")
  foreach(source IN LISTS ARG_SOURCES)
    get_filename_component(source "${source}" ABSOLUTE)
    get_filename_component(name "${source}" NAME_WLE)
    set(library "${folder}/lib${name}.so")
    set(header "${folder}/${name}.h")
    add_custom_command(
      OUTPUT "${library}" "${header}"
      COMMAND Croq::croq build "${source}" --emit shared -o "${library}" --header "${header}"
              ${ARG_OPTIONS}
      DEPENDS "${source}" ${ARG_DEPENDS}
      VERBATIM)
    target_sources(${target} PRIVATE "${header}")
    target_link_libraries(${target} PRIVATE "${library}")
  endforeach()
  target_include_directories(${target} PRIVATE "${folder}")
endfunction()

# croq_add_verify_test(NAME SOURCES a.co... [OPTIONS croq-verify-options...])
function(croq_add_verify_test name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "SOURCES;OPTIONS")
  add_test(NAME ${name} COMMAND Croq::croq verify ${ARG_SOURCES} ${ARG_OPTIONS}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
endfunction()
