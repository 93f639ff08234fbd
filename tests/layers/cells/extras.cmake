target_sources(${suite} PRIVATE ${CMAKE_CURRENT_LIST_DIR}/../recurrent/fixtures.cpp)
target_link_libraries(${suite} PRIVATE hwy::hwy)
