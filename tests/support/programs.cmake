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
