#pragma once

#include <string_view>

namespace cornu::internal::hdf5 {

/// The library believes the sizes and addresses in a file, and so crashes or loops on damaged ones.
/// This follows them first, and throws a FileError unless they are in bounds, agree with each other
/// and form a tree. It does not enter the indices of HDF5's newer format, which have checksums.
void check_structure(std::string_view image);

}  // namespace cornu::internal::hdf5
