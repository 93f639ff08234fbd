set(suite_devices standin)
target_link_libraries(${suite} PRIVATE cornu_standin)
target_sources(${suite} PRIVATE ${CMAKE_CURRENT_LIST_DIR}/../designs.cpp
                                ${CMAKE_CURRENT_LIST_DIR}/../../recurrent/fixtures.cpp)
