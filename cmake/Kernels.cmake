# The kernels are compiled once for each instruction set, and one is chosen at run time.
# No CPU that runs oneDNN has SSSE3 without SSE4, so that copy is left out.
target_compile_definitions(cornu_backends PRIVATE HWY_DISABLED_TARGETS=HWY_SSSE3)

# Kernels read neither errno nor the exception flags. Without this, loops that compare floats or
# take roots do not vectorise. No result changes.
target_compile_options(cornu_backends PRIVATE -fno-trapping-math -fno-math-errno)
