#pragma once

// What a model file may ask of its reader. All lie far above real use.

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace cornu::internal {

/// Levels of JSON, or of HDF5 groups.
inline constexpr std::size_t kMaxNesting = 100;
inline constexpr std::size_t kMaxJsonBytes = std::size_t{32} << 20;
inline constexpr std::size_t kMaxJsonValues = 2'000'000;
/// Keys in one JSON object.
inline constexpr std::size_t kMaxJsonKeys = 4096;
/// Groups and data sets in one file.
inline constexpr std::size_t kMaxHdf5Objects = 200'000;

/// How many bytes may come out of `stored` compressed ones.
constexpr std::uint64_t max_expanded_size(std::uint64_t stored) {
  return std::max(std::uint64_t{256} << 20, stored * 100);
}

}  // namespace cornu::internal
