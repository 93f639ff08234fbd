add_library(cornu_trainee OBJECT ${folder}/child/trainee.cpp)
target_link_libraries(cornu_trainee PRIVATE cornu_test_support)
add_executable(cornu-doomed-trainee ${folder}/child/doomed.cpp)
set_target_properties(cornu-doomed-trainee PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
                                                      ENABLE_EXPORTS ON)
target_link_libraries(cornu-doomed-trainee PRIVATE cornu_trainee cornu_test_support)
target_link_libraries(${suite} PRIVATE cornu_trainee)
add_dependencies(${suite} cornu-doomed-trainee)
