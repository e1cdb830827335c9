# Programs find the headers at ../lib/croq/include, in the build tree as once installed.
file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/include ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/include
     SYMBOLIC)
install(DIRECTORY include DESTINATION lib/croq)
