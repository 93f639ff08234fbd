# Settings for cornu's own targets. They are directory-scoped, so none reaches a parent project.

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  # Programs need no new link when only the library's insides change.
  set(CMAKE_LINK_DEPENDS_NO_SHARED ON)
else()
  # A parent's habits that would break the library, or rename its plug-ins.
  if(CMAKE_CXX_VISIBILITY_PRESET)
    set(CMAKE_CXX_VISIBILITY_PRESET default)
  endif()
  set(CMAKE_UNITY_BUILD OFF)
  set(CMAKE_DEBUG_POSTFIX "")
  # CMake lends our version to a parent that has none.
  if(NOT ${CMAKE_PROJECT_NAME}_VERSION AND CMAKE_PROJECT_VERSION STREQUAL PROJECT_VERSION)
    foreach(part "" _MAJOR _MINOR _PATCH _TWEAK)
      unset(CMAKE_PROJECT_VERSION${part} CACHE)
    endforeach()
  endif()
endif()

find_program(CORNU_CCACHE ccache)
mark_as_advanced(CORNU_CCACHE)
if(CORNU_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With paths made relative, every checkout shares one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CORNU_CCACHE})
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_compile_options(-Wall -Wextra -Wpedantic -fno-semantic-interposition)
if(CORNU_WARNINGS_AS_ERRORS)
  add_compile_options(-Werror)
endif()
# Outside the kernels, -O3 costs compile time and gains nothing. A parent project gets an optimised
# cornu whatever its build type, as it would from an install.
add_compile_options($<$<OR:$<CONFIG:Release>,$<NOT:$<BOOL:${PROJECT_IS_TOP_LEVEL}>>>:-O2>)
