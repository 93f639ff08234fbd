#include <cornu/framework/internal/packed_cache.h>

#include <utility>

namespace cornu::internal {

namespace {
// Layouts that depend on the batch size could otherwise pile up.
constexpr std::size_t kMostEntries = 8;
}  // namespace

std::shared_ptr<const void> PackedCache::find(std::uint64_t version, const Key& key) {
  const std::lock_guard lock(mutex_);
  if (version > version_) {
    entries_.clear();
    version_ = version;
  }
  for (const Entry& entry : entries_) {
    if (version == version_ && entry.key == key) return entry.packed;
  }
  return nullptr;
}

void PackedCache::insert(std::uint64_t version, Key key, std::shared_ptr<const void> packed) {
  const std::lock_guard lock(mutex_);
  if (version < version_) return;
  if (version > version_) entries_.clear();
  version_ = version;
  if (entries_.size() == kMostEntries) entries_.erase(entries_.begin());
  entries_.push_back({std::move(key), std::move(packed)});
}

}  // namespace cornu::internal
