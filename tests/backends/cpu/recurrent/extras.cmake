target_link_libraries(${suite} PRIVATE hwy::hwy)
# Unlike other tests, these spend their time in their own scalar reference.
set_source_files_properties(${folder}/reference.cpp PROPERTIES COMPILE_OPTIONS -O2)
