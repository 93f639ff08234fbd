#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>

#include <cornu/framework/internal/packed_cache.h>
#include <cornu/framework/internal/view.h>

namespace cornu::internal::cpu {

/// The first number of a cache key.
enum class WeightForm : std::int64_t { strips = 0x726e6e00, transposed_strips, onednn };

/// What `make` returns, kept in the view's cache, if it has one, until its values change.
/// `details` are whatever else than the view's place and shape decides the result.
template <class Make>
auto cached_copy(const View& view, WeightForm form, std::initializer_list<std::int64_t> details,
                 const Make& make) {
  using Copy = decltype(make());
  if (view.cache == nullptr) return std::make_shared<const Copy>(make());

  thread_local PackedCache::Key key;  // Kept, so that a hit allocates nothing.
  key = {static_cast<std::int64_t>(form), reinterpret_cast<std::intptr_t>(view.data)};
  key.insert(key.end(), view.shape.begin(), view.shape.end());
  key.insert(key.end(), details);
  if (const auto found = view.cache->find(view.version, key)) {
    return std::static_pointer_cast<const Copy>(found);
  }
  auto copy = std::make_shared<const Copy>(make());
  view.cache->insert(view.version, key, copy);
  return copy;
}

}  // namespace cornu::internal::cpu
