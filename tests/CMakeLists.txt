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
target_link_libraries(cornu_test_support PUBLIC cornu::cornu GTest::gmock GTest::gtest_main
                                                rapidcheck fmt::fmt)

# One program for each folder that holds *_test.cpp files: layers/core gives layers_core_test.
# A folder that needs more says so in an `extras.cmake`, where ${suite} is its target.
file(GLOB_RECURSE test_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
list(TRANSFORM test_files REPLACE "/[^/]*$" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder ${folders})
  string(REPLACE / _ suite ${folder}_test)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${suite} ${sources})
  set_target_properties(${suite} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${suite} PRIVATE cornu_test_support)
  include(${folder}/extras.cmake OPTIONAL)
  gtest_discover_tests(${suite} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES TIMEOUT 300)
endforeach()
