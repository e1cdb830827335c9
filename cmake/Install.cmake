include(CMakePackageConfigHelpers)

add_custom_target(programs DEPENDS croq croq-gpu $<TARGET_NAME_IF_EXISTS:pycroq>)

install(TARGETS croq croq-gpu RUNTIME DESTINATION bin)
install(FILES $<TARGET_FILE_DIR:croq>/croq-verify DESTINATION bin)
install(FILES LICENSE README.md DESTINATION share/doc/croq)
install(DIRECTORY docs corpus examples DESTINATION share/doc/croq)

# Neovim loads what is here when the prefix is /usr or /usr/local.
install(FILES editors/neovim/croq.lua DESTINATION share/nvim/site/plugin)
# It needs npm and the network, so only cpack and `ninja vsix` make it.
set(vsix ${PROJECT_BINARY_DIR}/croq.vsix)
add_custom_target(vsix COMMAND ${PROJECT_SOURCE_DIR}/scripts/package-extension ${vsix})
install(FILES ${vsix} DESTINATION share/croq OPTIONAL)
set(CPACK_INSTALL_SCRIPTS ${PROJECT_BINARY_DIR}/package_extension.cmake)
file(WRITE ${CPACK_INSTALL_SCRIPTS}
     "execute_process(COMMAND \"${PROJECT_SOURCE_DIR}/scripts/package-extension\" \"${vsix}\"
                      COMMAND_ERROR_IS_FATAL ANY)")

write_basic_package_version_file(CroqConfigVersion.cmake COMPATIBILITY AnyNewerVersion
                                 ARCH_INDEPENDENT)
install(FILES cmake/CroqConfig.cmake ${PROJECT_BINARY_DIR}/CroqConfigVersion.cmake
        DESTINATION lib/cmake/Croq)

set(completion ${PROJECT_BINARY_DIR}/completion.bash)
install(CODE "execute_process(COMMAND \"$<TARGET_FILE:croq>\" completion bash -o \"${completion}\"
                              COMMAND_ERROR_IS_FATAL ANY)")
foreach(name croq croq-verify)
  install(FILES ${completion} DESTINATION share/bash-completion/completions RENAME ${name})
endforeach()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The Croq project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Verifier, interpreter and compiler for CroqTile GPU kernels")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# `croq run` compiles a file's C++ with this program.
set(CPACK_DEBIAN_PACKAGE_DEPENDS clang-19)
include(CPack)
