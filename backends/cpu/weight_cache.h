#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

#include <cornu/framework/internal/packed_cache.h>
#include <cornu/framework/internal/view.h>

namespace cornu::internal::cpu {

/// The first number of a cache key.
enum class WeightForm : std::int64_t {
  strips = 0x726e6e00,
  transposed_strips,
  onednn,
  product,
  convolution
};

/// What `make` returns, kept in the view's cache, if it has one, until its values change.
/// `details` are whatever else than the view's place and shape decides the result.
/// In a plan, finding it again takes no lock and allocates nothing.
template <std::size_t kDetails, class Make>
auto cached_copy(const View& view, WeightForm form, const std::int64_t (&details)[kDetails],
                 const Make& make) {
  using Copy = decltype(make());
  if (view.cache == nullptr) return std::make_shared<const Copy>(make());

  std::array<std::int64_t, 2 + kDetails + Shape::kMaxRank> numbers{
      static_cast<std::int64_t>(form), reinterpret_cast<std::intptr_t>(view.data)};
  auto end = std::copy_n(details, kDetails, numbers.begin() + 2);
  end = std::copy(view.shape.begin(), view.shape.end(), end);
  if (const auto found = view.cache->find(view.version, {numbers.begin(), end})) {
    return std::static_pointer_cast<const Copy>(found);
  }
  auto copy = std::make_shared<const Copy>(make());
  view.cache->insert(view.version, {numbers.begin(), end}, copy);
  return copy;
}

}  // namespace cornu::internal::cpu
