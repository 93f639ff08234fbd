target_link_libraries(${suite} PRIVATE HDF5::HDF5)
