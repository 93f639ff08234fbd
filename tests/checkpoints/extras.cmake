set(checkpoints_source ${CMAKE_CURRENT_BINARY_DIR}/checkpoints_folder.cpp)
file(GENERATE OUTPUT ${checkpoints_source}
     CONTENT "extern const char* const checkpoints_folder = R\"(${CMAKE_CURRENT_LIST_DIR}/files)\";\n")
target_sources(${suite} PRIVATE ${checkpoints_source})

add_executable(cornu-write-checkpoints checkpoints/programs/write.cpp)
set_target_properties(cornu-write-checkpoints PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(cornu-write-checkpoints PRIVATE ${CORNU_INCLUDE_ROOT}/tests)
target_link_libraries(cornu-write-checkpoints PRIVATE cornu::cornu)
