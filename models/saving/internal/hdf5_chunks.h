#pragma once

#include <hdf5.h>

#include <cstdint>

namespace cornu::internal::hdf5 {

/// Whether each chunk of `data` that holds values unpacks to just the size of a chunk. The library
/// would inflate one without end, and read past the end of a short one.
bool has_whole_chunks(hid_t data, std::uint64_t file_size);

}  // namespace cornu::internal::hdf5
