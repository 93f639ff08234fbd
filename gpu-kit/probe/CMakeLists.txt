add_library(cornu_probe_objects OBJECT main.cpp questions.cpp rnn.cpp)
target_include_directories(cornu_probe_objects PRIVATE ${CORNU_INCLUDE_ROOT}/backends)
target_link_libraries(cornu_probe_objects PUBLIC cornu_cuda_headers)
# It spends its time in cuDNN.
target_compile_options(cornu_probe_objects PRIVATE -O0)

add_executable(cornu-probe)
target_link_libraries(cornu-probe PRIVATE cornu_probe_objects ${CudaLibraries_LIBRARIES})

# The stand-in's answers say nothing about cuDNN. They show that the probe asks properly.
add_executable(cornu-probe-standin)
target_link_libraries(cornu-probe-standin PRIVATE cornu_probe_objects cornu_standin ${CudaLibraries_LIBRARIES})
set_target_properties(cornu-probe-standin PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
function(cornu_probe_test question answer)
  add_test(NAME standin.probe.${question} COMMAND cornu-probe-standin ${question})
  set_tests_properties(standin.probe.${question} PROPERTIES LABELS standin PASS_REGULAR_EXPRESSION "${answer}")
endfunction()
cornu_probe_test(short_row_states "forward: equal.*backward: equal")
cornu_probe_test(rule_short_workspace "cudnnRNNForward gives 2")
