# Fetches cornu from FETCH_FROM into FETCH_TO, and fails if anything of it reaches this project.

include(FetchContent)
enable_testing()
set(CMAKE_CXX_VISIBILITY_PRESET ${VISIBILITY})

function(describe_settings out)
  foreach(name BUILD_SHARED_LIBS BUILD_TESTING CMAKE_BUILD_TYPE CMAKE_CXX_COMPILER_LAUNCHER CMAKE_CXX_FLAGS
          CMAKE_CXX_STANDARD CMAKE_EXE_LINKER_FLAGS CMAKE_EXPORT_COMPILE_COMMANDS CMAKE_INSTALL_LIBDIR
          CMAKE_MODULE_PATH CMAKE_POSITION_INDEPENDENT_CODE CMAKE_PROJECT_VERSION
          CMAKE_RUNTIME_OUTPUT_DIRECTORY CPACK_PACKAGE_CONTACT)
    string(APPEND text "${name}=${${name}}\n")
  endforeach()
  foreach(name COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES LINK_OPTIONS)
    get_directory_property(value ${name})
    string(APPEND text "${name}=${value}\n")
  endforeach()
  set(${out} "${text}" PARENT_SCOPE)
endfunction()

describe_settings(before)
FetchContent_Declare(cornu GIT_REPOSITORY ${FETCH_FROM} GIT_TAG main
                     SOURCE_DIR ${FETCH_TO} BINARY_DIR ${FETCH_TO}/build
                     PATCH_COMMAND ${CMAKE_COMMAND} -E make_directory build) # Cloning removed it.
FetchContent_MakeAvailable(cornu)
describe_settings(after)
if(NOT before STREQUAL after)
  message(FATAL_ERROR "cornu changed its parent's settings from\n${before}to\n${after}")
endif()

get_directory_property(folders DIRECTORY ${FETCH_TO} SUBDIRECTORIES)
get_directory_property(targets DIRECTORY ${FETCH_TO} BUILDSYSTEM_TARGETS)
list(FILTER targets EXCLUDE REGEX "^cornu")
if(folders OR targets)
  message(FATAL_ERROR "cornu gave its parent these: ${folders} ${targets}")
endif()
