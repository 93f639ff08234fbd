find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# Tests spend their time in the library, and compile three times faster like this.
add_compile_options(-O0)

cornu_link_headers(tests ${CORNU_INCLUDE_ROOT}/tests/cornu/tests)
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(cornu_test_support STATIC ${support_sources})
target_include_directories(cornu_test_support PUBLIC ${CORNU_INCLUDE_ROOT}/tests
                                                     ${CORNU_INCLUDE_ROOT}/backends)
target_link_libraries(cornu_test_support PUBLIC cornu_whole GTest::gmock GTest::gtest
                                                rapidcheck fmt::fmt)

if(CORNU_HAVE_CUDA AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/standin/CMakeLists.txt)
  add_subdirectory(standin)
endif()

# One program for each folder that holds *_test.cpp files: layers/core gives layers_core_test.
# A folder that needs more says so in an `extras.cmake`, where ${suite} is its target.
# ${suite_devices} says where ctest runs it: on the `cpu`, on the CUDA `standin`, or on both.
# ${suite_unsanitized} names tests that cannot run under a sanitizer, as a GoogleTest filter does.
file(GLOB_RECURSE test_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
list(TRANSFORM test_files REPLACE "/[^/]*$" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
if(NOT CORNU_HAVE_CUDA)
  list(FILTER folders EXCLUDE REGEX "(^|/)(cuda|standin)(/|$)")
endif()

foreach(folder ${folders})
  string(REPLACE / _ suite ${folder}_test)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${suite} ${sources})
  set_target_properties(${suite} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${suite} PRIVATE cornu_test_support)

  set(suite_devices cpu)
  set(suite_unsanitized "")
  set(on_device CORNU_DEVICE=cuda)
  if(folder MATCHES "^(framework|layers|models)/")
    list(APPEND suite_devices standin)
  endif()
  # Models get their data from the host, as in real use. Ops and layers get it on the device.
  if(folder MATCHES "^(framework|layers)/")
    list(APPEND on_device CORNU_TEST_DATA_ON_DEVICE=1)
  endif()
  include(${folder}/extras.cmake OPTIONAL)

  if(cpu IN_LIST suite_devices AND CORNU_SANITIZERS)
    # One process for them all, as each is slow to start and to search for leaks.
    add_test(NAME ${suite} COMMAND ${suite} --gtest_brief=1 --gtest_filter=-${suite_unsanitized})
    set_tests_properties(${suite} PROPERTIES TIMEOUT 1800 ENVIRONMENT CORNU_DEVICE=cpu)
  elseif(cpu IN_LIST suite_devices)
    gtest_discover_tests(${suite} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                         PROPERTIES TIMEOUT 300 ENVIRONMENT CORNU_DEVICE=cpu)
  endif()
  if(standin IN_LIST suite_devices AND CORNU_HAVE_CUDA)
    add_test(NAME standin.${suite} COMMAND ${suite} --gtest_brief=1)
    set_tests_properties(standin.${suite} PROPERTIES TIMEOUT 900 LABELS standin ENVIRONMENT
                         "${on_device};CORNU_CUDA_PLUGIN=${CMAKE_CURRENT_BINARY_DIR}/libcornu_cuda_standin.so")
  endif()
endforeach()

include(support/programs.cmake)
add_subdirectory(api)
add_subdirectory(docs)

# What keras/catalog.py makes the table in docs/keras.md from.
add_executable(cornu-classes keras/classes.cpp)
set_target_properties(cornu-classes PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(cornu-classes PRIVATE cornu_whole)

# Only other builds compile these. They are listed here for clang-tidy.
add_library(cornu_outside_sources OBJECT EXCLUDE_FROM_ALL install/train.cpp neon/umbrella.cpp
                                                          ../backends/cpu/own_kernels_only.cpp)
target_link_libraries(cornu_outside_sources PRIVATE cornu_test_support)
