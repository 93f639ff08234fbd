#include <cornu/framework/internal/packed_cache.h>

#include <algorithm>
#include <utility>

namespace cornu::internal {

namespace {
// Layouts that depend on the batch size could otherwise pile up.
constexpr std::size_t kMostEntries = 8;
}  // namespace

const PackedCache::Entry* PackedCache::entry_for(std::span<const std::int64_t> key) const {
  for (const Entry& entry : entries_) {
    if (std::equal(entry.key.begin(), entry.key.end(), key.begin(), key.end())) return &entry;
  }
  return nullptr;
}

std::shared_ptr<const void> PackedCache::find(std::uint64_t version,
                                              std::span<const std::int64_t> key) {
  if (shared_ != nullptr) {
    // With no owner, so that threads do not contend for a count.
    if (const Entry* entry = entry_for(key)) return {std::shared_ptr<void>(), entry->packed.get()};
    std::shared_ptr<const void> packed = shared_->find(version, key);
    if (packed) entries_.push_back({Key(key.begin(), key.end()), packed});
    return packed;
  }
  const std::lock_guard lock(mutex_);
  if (version > version_) {
    entries_.clear();
    version_ = version;
  }
  const Entry* entry = version == version_ ? entry_for(key) : nullptr;
  return entry != nullptr ? entry->packed : nullptr;
}

void PackedCache::insert(std::uint64_t version, Key key, std::shared_ptr<const void> packed) {
  if (shared_ != nullptr) {
    entries_.push_back({key, packed});
    return shared_->insert(version, std::move(key), std::move(packed));
  }
  const std::lock_guard lock(mutex_);
  if (version < version_) return;
  if (version > version_) entries_.clear();
  version_ = version;
  if (entries_.size() == kMostEntries) entries_.erase(entries_.begin());
  entries_.push_back({std::move(key), std::move(packed)});
}

}  // namespace cornu::internal
