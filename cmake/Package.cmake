# Debian packages: cornu, and one for each plug-in, so that nobody has to install what they need.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The cornu authors" CACHE STRING "The maintainer of the Debian packages")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_ALL cornu ${CORNU_PLUGINS})
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)

set(CPACK_DEBIAN_CORNU_PACKAGE_NAME cornu)
set(CPACK_DEBIAN_CORNU_DESCRIPTION "The library, its headers, and the cornu command.")
set(CPACK_DEBIAN_CORNU_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_CORNU_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/package/triggers)
file(WRITE ${CPACK_DEBIAN_CORNU_PACKAGE_CONTROL_EXTRA} "activate-noawait ldconfig\n")

set(CPACK_DEBIAN_CUDA_DESCRIPTION "The plug-in for NVIDIA GPUs. It needs CUDA 13 and cuDNN 9, which Debian lacks.")
set(CPACK_DEBIAN_CUDA_PACKAGE_DEPENDS "cornu (= ${PROJECT_VERSION})")

set(CPACK_DEBIAN_MPI_DESCRIPTION "The plug-in for training on several machines.")
set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "cornu (= ${PROJECT_VERSION}), mpi-default-bin")
set(CPACK_DEBIAN_MPI_PACKAGE_SHLIBDEPS ON)

set(CPACK_SOURCE_GENERATOR "")
include(CPack)
