include(backends/cuda/support/mirror.cmake)
