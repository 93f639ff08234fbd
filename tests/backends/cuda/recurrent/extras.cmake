include(backends/cuda/recurrent/support/device_call.cmake)
