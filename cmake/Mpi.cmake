# The MPI plug-in, for training on several processes. The library itself never links to MPI.

option(CORNU_MPI "Build the MPI plug-in, if MPI is found" ON)

set(CORNU_HAVE_MPI OFF)
if(CORNU_MPI)
  find_package(MPI QUIET COMPONENTS C)
endif()
if(NOT CORNU_MPI OR NOT MPI_C_FOUND)
  message(STATUS "cornu: no MPI plug-in, because MPI was not found or CORNU_MPI was switched off")
  return()
endif()
set(CORNU_HAVE_MPI ON)

# MPI's C interface alone.
add_library(cornu_mpi_library INTERFACE)
target_link_libraries(cornu_mpi_library INTERFACE MPI::MPI_C)
target_compile_definitions(cornu_mpi_library INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)

add_library(cornu_mpi MODULE ${PROJECT_SOURCE_DIR}/backends/mpi/communicator.cpp)
target_include_directories(cornu_mpi PRIVATE ${CORNU_INCLUDE_ROOT}/framework)
target_link_libraries(cornu_mpi PRIVATE cornu_mpi_library)
