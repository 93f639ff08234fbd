include_guard()

# Lets `suite` run the targets named after it. For cornu-cli, it defines `cornu_cli_path`. The paths
# have a source file to themselves, so that the tests compile the same in every checkout.
function(cornu_test_runs suite)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${suite}_paths.cpp)
  set(content "")
  foreach(program ${ARGN})
    string(MAKE_C_IDENTIFIER ${program}_path name)
    string(APPEND content "extern const char* const ${name} = R\"($<TARGET_FILE:${program}>)\";\n")
  endforeach()
  file(GENERATE OUTPUT ${source} CONTENT "${content}")
  target_sources(${suite} PRIVATE ${source})
  add_dependencies(${suite} ${ARGN})
endfunction()

# A test that is a user's program: it is linked to cornu::cornu alone, runs in an empty folder, and
# passes by returning 0.
function(cornu_test_program name)
  string(MAKE_C_IDENTIFIER ${name} target)
  add_executable(${target} ${ARGN})
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${target} PRIVATE cornu::cornu)
  add_test(NAME ${name} COMMAND sh -c [[rm -rf "$1" && mkdir "$1" && cd "$1" && exec "$0"]]
                                $<TARGET_FILE:${target}> ${CMAKE_CURRENT_BINARY_DIR}/${target}_scratch)
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 ENVIRONMENT CORNU_DEVICE=cpu)
endfunction()
