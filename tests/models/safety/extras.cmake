set(suite_devices cpu)
# A sanitizer needs far more address space and stack than these leave.
set(suite_unsanitized "*UnderACap*:*DeeperThanTheStack")
target_link_libraries(${suite} PRIVATE HDF5::HDF5 LibZip::zip ZLIB::ZLIB)
include(support/programs.cmake)
cornu_test_runs(${suite} cornu-cli)
