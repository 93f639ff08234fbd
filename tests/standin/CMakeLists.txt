# A host-side stand-in for the CUDA runtime, cuBLAS and cuDNN. It serves tests and is never installed.
file(GLOB standin_sources CONFIGURE_DEPENDS library/*.cpp)
add_library(cornu_standin SHARED ${standin_sources})
target_include_directories(cornu_standin PUBLIC ${CORNU_INCLUDE_ROOT}/tests
                                         PRIVATE ${CORNU_INCLUDE_ROOT}/backends)
target_link_libraries(cornu_standin PUBLIC cornu_cuda_headers PRIVATE ${CMAKE_DL_LIBS})
list(FILTER CudaLibraries_LIBRARIES INCLUDE REGEX "libcudnn\\.")
set_source_files_properties(library/real_cudnn.cpp PROPERTIES
                            COMPILE_DEFINITIONS REAL_CUDNN="${CudaLibraries_LIBRARIES}")
target_compile_options(cornu_standin PRIVATE -O1)
set_source_files_properties(library/cublas.cpp PROPERTIES COMPILE_OPTIONS -O3)
set_target_properties(cornu_standin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
