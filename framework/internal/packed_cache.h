#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

namespace cornu::internal {

/// Rearranged copies of one storage's values, such as weights packed for a kernel. They are
/// immutable, die with the storage, and are dropped when its version moves on.
class PackedCache {
 public:
  /// Whatever tells one copy from another: who made it, from which view, in which layout.
  using Key = std::vector<std::int64_t>;

  PackedCache() = default;
  /// A front of `shared`, for one thread and one version. It keeps all that passes through it, and
  /// finds that again with no lock. What it returns lasts only as long as it does.
  explicit PackedCache(PackedCache* shared) : shared_(shared) {}

  std::shared_ptr<const void> find(std::uint64_t version, std::span<const std::int64_t> key);
  void insert(std::uint64_t version, Key key, std::shared_ptr<const void> packed);

 private:
  struct Entry {
    Key key;
    std::shared_ptr<const void> packed;
  };

  const Entry* entry_for(std::span<const std::int64_t> key) const;

  PackedCache* shared_ = nullptr;
  std::mutex mutex_;
  std::uint64_t version_ = 0;
  std::vector<Entry> entries_;
};

}  // namespace cornu::internal
