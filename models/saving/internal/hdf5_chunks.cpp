#include <cornu/models/saving/internal/hdf5_chunks.h>

#include <zlib.h>

#include <utility>
#include <vector>

#include <cornu/framework/internal/budget.h>
#include <cornu/models/saving/internal/hdf5_library.h>

namespace cornu::internal::hdf5 {
namespace {

constexpr std::uint64_t kChecksumSize = 4;

/// Undoes the filters from the last to the first. Shuffling keeps the size, so is left undone.
bool unpacks_to(std::vector<Bytef> bytes, const std::vector<H5Z_filter_t>& filters,
                std::uint32_t skipped, std::uint64_t size) {
  bool is_shuffled = false;
  for (std::size_t index = filters.size(); index-- > 0;) {
    if ((skipped >> index & 1U) != 0) continue;
    if (filters[index] == H5Z_FILTER_SHUFFLE) {
      is_shuffled = true;
    } else if (filters[index] == H5Z_FILTER_FLETCHER32) {
      if (bytes.size() < kChecksumSize) return false;
      bytes.resize(bytes.size() - kChecksumSize);
    } else {
      std::vector<Bytef> inflated(size + kChecksumSize);
      uLongf length = inflated.size();
      if (is_shuffled || uncompress(inflated.data(), &length, bytes.data(), bytes.size()) != Z_OK)
        return false;
      inflated.resize(length);
      bytes = std::move(inflated);
    }
  }
  return bytes.size() == size;
}

/// Moves on to the next chunk. False after the last.
bool advance(std::vector<hsize_t>& start, const std::vector<hsize_t>& chunk,
             const std::vector<hsize_t>& sizes) {
  for (std::size_t axis = start.size(); axis-- > 0;) {
    start[axis] += chunk[axis];
    if (start[axis] < sizes[axis]) return true;
    start[axis] = 0;
  }
  return false;
}

}  // namespace

bool has_whole_chunks(hid_t data, std::uint64_t file_size) {
  const Id properties(H5Dget_create_plist(data)), space(H5Dget_space(data));
  const std::vector<H5Z_filter_t> filters = filters_of(properties);
  if (filters.empty()) return true;
  const int rank = check(H5Sget_simple_extent_ndims(space));
  std::vector<hsize_t> sizes(rank), chunk(rank), start(rank, 0);
  check(H5Sget_simple_extent_dims(space, sizes.data(), nullptr));
  check(H5Pget_chunk(properties, rank, chunk.data()));
  std::uint64_t size = H5Tget_size(Id(H5Dget_type(data)));
  for (const hsize_t length : chunk) size *= length;
  do {
    hsize_t stored = 0;
    check(H5Dget_chunk_storage_size(data, start.data(), &stored));
    if (stored == 0 || stored > file_size) return false;
    spend(Cost::operations);
    spend(Cost::bytes, stored);
    std::vector<Bytef> bytes(stored);
    std::uint32_t skipped = 0;
    check(H5Dread_chunk(data, H5P_DEFAULT, start.data(), &skipped, bytes.data()));
    if (!unpacks_to(std::move(bytes), filters, skipped, size)) return false;
  } while (advance(start, chunk, sizes));
  return true;
}

}  // namespace cornu::internal::hdf5
