target_link_libraries(${suite} PRIVATE hwy::hwy cornu_openmp)
# So that the tests list the instruction sets that the library was compiled for.
target_compile_definitions(${suite} PRIVATE $<TARGET_PROPERTY:cornu_backends,COMPILE_DEFINITIONS>)
