# The kernels are compiled once for each instruction set, and one is chosen at run time.
# No CPU that runs oneDNN has SSSE3 without SSE4, so that copy is left out.
target_compile_definitions(cornu_backends PRIVATE HWY_DISABLED_TARGETS=HWY_SSSE3)
