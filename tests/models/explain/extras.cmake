# These expect the CPU's paths. Those of a GPU are in tests/models/cuda.
set(suite_devices cpu)
