#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <cornu/framework/internal/published.h>

namespace cornu::internal {

/// Rearranged copies of one storage's values, such as weights packed for a kernel. They are
/// immutable, die with the storage, and are dropped when its version moves on. Finding one takes no
/// lock.
class PackedCache {
 public:
  /// Whatever tells one copy from another: who made it, from which view, in which layout.
  using Key = std::vector<std::int64_t>;

  PackedCache() = default;
  /// A front of `shared`, for one thread and one version. It keeps all that passes through it, and
  /// finds that again with no write to shared memory. What it returns lasts only as long as it
  /// does.
  explicit PackedCache(PackedCache* shared) : shared_(shared) {}

  std::shared_ptr<const void> find(std::uint64_t version, std::span<const std::int64_t> key);
  void insert(std::uint64_t version, Key key, std::shared_ptr<const void> packed);

 private:
  struct Entry {
    Key key;
    std::shared_ptr<const void> packed;
  };

  struct Copies {
    std::uint64_t version = 0;
    std::vector<Entry> entries = {};

    void advance_to(std::uint64_t later);
  };

  static const Entry* entry_for(const std::vector<Entry>& entries,
                                std::span<const std::int64_t> key);

  Published<Copies> copies_;
  // Of a front.
  PackedCache* shared_ = nullptr;
  std::vector<Entry> seen_;
};

}  // namespace cornu::internal
