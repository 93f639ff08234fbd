# The least of cornu that the tests of the CPU's kernels need, for `scripts/release-check neon` to
# cross-compile: no layers, no models, no oneDNN and no OpenMP.
cmake_minimum_required(VERSION 3.21)
project(cornu_kernels CXX)

cmake_path(SET PROJECT_SOURCE_DIR NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
string(REGEX REPLACE "/$" "" PROJECT_SOURCE_DIR ${PROJECT_SOURCE_DIR})
list(PREPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Settings)
include(Rooms)
foreach(package fmt spdlog hwy GTest rapidcheck)
  find_package(${package} CONFIG REQUIRED)
endforeach()

cornu_add_room(framework LIBRARIES spdlog::spdlog)
target_compile_options(cornu_framework PRIVATE -O0)
set(CORNU_ONEDNN OFF)
include(CpuBackend)

cornu_link_headers(tests ${CORNU_INCLUDE_ROOT}/tests/cornu/tests)
file(GLOB support_sources ${PROJECT_SOURCE_DIR}/tests/support/*.cpp)
add_library(cornu_test_support STATIC umbrella.cpp ${support_sources})
foreach(room tests backends framework)
  target_include_directories(cornu_test_support PUBLIC ${CORNU_INCLUDE_ROOT}/${room})
endforeach()
target_compile_options(cornu_test_support PUBLIC -O0)
target_link_libraries(cornu_test_support PUBLIC GTest::gmock GTest::gtest rapidcheck fmt::fmt
                                         PRIVATE cornu_framework cornu_backends)

enable_testing()
foreach(folder backends/cpu backends/cpu/recurrent)
  string(REPLACE / _ suite ${folder}_test)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${folder}/*.cpp)
  add_executable(${suite} ${sources})
  target_link_libraries(${suite} PRIVATE cornu_test_support)
  include(${PROJECT_SOURCE_DIR}/tests/${folder}/extras.cmake)
  add_test(NAME ${suite} COMMAND ${suite} --gtest_brief=1)
endforeach()
