# What builds cornu and its tests, for conda users. See docs/install.md.
name: cornu
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc_linux-64=12
  - gxx_linux-64=12
  - cmake>=3.21
  - ninja
  - cli11
  - fmt=10
  - hdf5=1.14
  - libhwy=1.1
  - libzip
  - nlohmann_json
  - onednn=3.*=omp*
  - spdlog>=1.12
  - zlib
  - gmock
  - gtest
  - rapidcheck
