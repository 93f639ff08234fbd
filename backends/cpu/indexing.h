#pragma once

#include <cstdint>

#include <cornu/framework/internal/view.h>

namespace cornu::internal::cpu {

/// The int32 or int64 that lies `offset` elements into `indices`.
inline std::int64_t index_at(const View& indices, std::int64_t offset) {
  return indices.dtype == DType::int32 ? indices.as<std::int32_t>()[offset]
                                       : indices.as<std::int64_t>()[offset];
}

// As `Backend` describes them.

void gather(const View& x, const View& indices, bool from_end, const View& out);
/// Adds in the order of the indices, so the bits do not depend on the thread count.
void scatter_add(const View& x, const View& indices, const View& out);

}  // namespace cornu::internal::cpu
