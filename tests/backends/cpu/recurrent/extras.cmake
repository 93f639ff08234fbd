target_link_libraries(${suite} PRIVATE hwy::hwy)
# Unlike other tests, these spend their time in their own scalar reference.
target_compile_options(${suite} PRIVATE -O1)
