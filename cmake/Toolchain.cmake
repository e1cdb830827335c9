if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

find_program(CROQ_CCACHE ccache)
if(CROQ_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Without this setting, ccache passes over every file that uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${CROQ_CCACHE})
endif()

find_program(CROQ_MOLD ld.mold)
if(CROQ_MOLD)
  add_link_options(-fuse-ld=mold)
endif()

# Results must not depend on whether the host compiler fuses a multiply and an add.
add_compile_options(-ffp-contract=off -fno-semantic-interposition)
add_compile_options(-Wall -Wextra -Wshadow -Werror -Wno-missing-field-initializers
                    -Wno-sign-compare)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 raises these inside libstdc++ on correct uses of std::string and std::optional.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized -Wno-array-bounds
                      -Wno-stringop-overflow -Wno-stringop-overread)
  # GCC 13 raises this for any function that returns a reference and is passed a temporary.
  add_compile_options(-Wno-dangling-reference)
  # Up to 1 GB, the compiler spends no time on collecting its garbage.
  add_compile_options(--param=ggc-min-heapsize=1048576)
else()
  # Clang blames the caller of std::stable_sort for what libstdc++ 12 uses inside it.
  add_compile_options(-Wno-deprecated-declarations)
  # A cached precompiled header must not depend on when its inputs were written.
  add_compile_options("SHELL:-Xclang -fno-pch-timestamp")
endif()

set(CROQ_SANITIZE "" CACHE STRING "Clang's -fsanitize= list; see scripts/sanitize")
if(CROQ_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only")
  add_compile_options(-fsanitize=${CROQ_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${CROQ_SANITIZE})
endif()
