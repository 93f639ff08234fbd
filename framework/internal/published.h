#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

namespace cornu::internal {

/// A value that many threads read and that seldom changes. Reading takes no lock and never waits:
/// a change is made to a copy, which then takes the value's place.
template <class T>
class Published {
 public:
  Published() = default;
  Published(const Published&) = delete;
  Published& operator=(const Published&) = delete;
  ~Published() { delete current_.load(std::memory_order_relaxed); }

  /// What `reader(const T&)` returns, which must not point into the value.
  template <class Reader>
  auto read(const Reader& reader) const {
    const Visit visit(readers_);
    const T* const value = current_.load();
    return value != nullptr ? reader(*value) : reader(T());
  }

  /// Calls `change(T&)`, for one thread at a time.
  template <class Change>
  void update(const Change& change) {
    const std::lock_guard lock(mutex_);
    const T* const old = current_.load();
    auto next = old != nullptr ? std::make_unique<T>(*old) : std::make_unique<T>();
    change(*next);
    retired_.emplace_back().reset(current_.exchange(next.release()));
    // A reader that comes from now on finds the new value.
    if (readers_ == 0) retired_.clear();
  }

 private:
  struct Visit {
    explicit Visit(std::atomic<int>& count) : readers(count) { ++readers; }
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit() { --readers; }

    std::atomic<int>& readers;
  };

  std::atomic<const T*> current_ = nullptr;
  mutable std::atomic<int> readers_ = 0;
  std::mutex mutex_;
  /// Earlier values that a reader may still be in.
  std::vector<std::unique_ptr<const T>> retired_;
};

}  // namespace cornu::internal
