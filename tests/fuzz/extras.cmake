option(CORNU_FUZZ "Instrument the library, and link cornu-fuzz to libFuzzer" OFF)

# The suite and the fuzzer share all but the suite's own file.
list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
add_library(cornu_fuzz_targets STATIC ${sources} models/every_layer/entries.cpp)
# Not the support itself, whose main would take the place of libFuzzer's.
target_include_directories(cornu_fuzz_targets PUBLIC ${CORNU_INCLUDE_ROOT}/tests)
target_link_libraries(cornu_fuzz_targets PUBLIC cornu_whole fmt::fmt)
set_property(TARGET ${suite} PROPERTY SOURCES fuzz/seeds_test.cpp)
target_link_libraries(${suite} PRIVATE cornu_fuzz_targets)

add_executable(cornu-fuzz fuzz/programs/fuzzer.cpp)
set_target_properties(cornu-fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(cornu-fuzz PRIVATE cornu_fuzz_targets)
if(CORNU_FUZZ)
  include(fuzz/instrument.cmake)
  target_link_options(cornu-fuzz PRIVATE ${fuzz_sanitizers} -fsanitize=fuzzer)
else()
  target_sources(cornu-fuzz PRIVATE fuzz/programs/replay.cpp)
endif()
