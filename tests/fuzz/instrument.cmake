# Makes the library fit for libFuzzer, at the least cost in compile time.

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  message(FATAL_ERROR "CORNU_FUZZ needs Clang. scripts/fuzz sets up such a build.")
endif()

set(fuzz_sanitizers -fsanitize=address,undefined -fno-sanitize=vptr,function,alignment,null,object-size
                    -fno-sanitize-recover=all)
foreach(room framework layers models)
  target_compile_options(cornu_${room} PRIVATE -O0 ${fuzz_sanitizers} -fsanitize=fuzzer-no-link
                                               -fpch-instantiate-templates)
  target_compile_definitions(cornu_${room} PRIVATE _GLIBCXX_ASSERTIONS)
  target_precompile_headers(cornu_${room} PRIVATE <algorithm> <array> <atomic> <cmath> <functional> <map>
      <memory> <mutex> <numeric> <optional> <span> <string> <unordered_map> <vector> <fmt/core.h>)
endforeach()

# These go through their input byte by byte.
file(GLOB parsers ${PROJECT_SOURCE_DIR}/models/data/internal/csv_*.cpp)
list(APPEND parsers ${PROJECT_SOURCE_DIR}/models/saving/internal/json.cpp
                    ${PROJECT_SOURCE_DIR}/framework/config.cpp)
set_source_files_properties(${parsers} TARGET_DIRECTORY cornu_models
                            PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)

# The kernels see no file, and little work.
target_compile_options(cornu_backends PRIVATE -O0 -g0)
target_compile_definitions(cornu_backends PRIVATE HWY_COMPILE_ONLY_STATIC)

# The sanitizers' functions are in the program.
target_link_options(cornu PRIVATE LINKER:-z,undefs)
