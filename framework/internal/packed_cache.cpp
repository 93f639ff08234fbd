#include <cornu/framework/internal/packed_cache.h>

#include <algorithm>
#include <utility>

namespace cornu::internal {

namespace {
// Layouts that depend on the batch size could otherwise pile up.
constexpr std::size_t kMostEntries = 8;
}  // namespace

const PackedCache::Entry* PackedCache::entry_for(const std::vector<Entry>& entries,
                                                 std::span<const std::int64_t> key) {
  for (const Entry& entry : entries) {
    if (std::equal(entry.key.begin(), entry.key.end(), key.begin(), key.end())) return &entry;
  }
  return nullptr;
}

std::shared_ptr<const void> PackedCache::find(std::uint64_t version,
                                              std::span<const std::int64_t> key) {
  if (shared_ != nullptr) {
    // With no owner, so that threads do not contend for a count.
    if (const Entry* entry = entry_for(seen_, key))
      return {std::shared_ptr<void>(), entry->packed.get()};
    std::shared_ptr<const void> packed = shared_->find(version, key);
    if (packed) seen_.push_back({Key(key.begin(), key.end()), packed});
    return packed;
  }
  bool is_stale = false;
  std::shared_ptr<const void> packed = copies_.read([&](const Copies& copies) {
    is_stale = copies.version < version && !copies.entries.empty();
    const Entry* entry = copies.version == version ? entry_for(copies.entries, key) : nullptr;
    return entry != nullptr ? entry->packed : nullptr;
  });
  // Now, so that the new copy can have the memory of the old.
  if (is_stale) copies_.update([&](Copies& copies) { copies.advance_to(version); });
  return packed;
}

void PackedCache::insert(std::uint64_t version, Key key, std::shared_ptr<const void> packed) {
  if (shared_ != nullptr) {
    seen_.push_back({key, packed});
    return shared_->insert(version, std::move(key), std::move(packed));
  }
  copies_.update([&](Copies& copies) {
    copies.advance_to(version);
    if (copies.version != version) return;
    if (copies.entries.size() == kMostEntries) copies.entries.erase(copies.entries.begin());
    copies.entries.push_back({std::move(key), std::move(packed)});
  });
}

void PackedCache::Copies::advance_to(std::uint64_t later) {
  if (later > version) *this = {later, {}};
}

}  // namespace cornu::internal
