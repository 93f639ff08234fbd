#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

namespace cornu::internal::cuda {

/// What a library has prepared for the problems that came last. Not thread-safe.
template <class Plan>
class RecentPlans {
 public:
  /// Enough for all three passes of every layer of a large network.
  static constexpr std::size_t kMostPlans = 512;

  /// The plan for `key`, from `make` if it is new. It is valid until the next call.
  template <class Make>
  const Plan& get(std::vector<std::int64_t> key, const Make& make) {
    auto found = entries_.find(key);
    if (found == entries_.end()) {
      if (entries_.size() == kMostPlans) {
        entries_.erase(std::min_element(entries_.begin(), entries_.end(), used_earlier));
      }
      found = entries_.emplace(std::move(key), Entry{make()}).first;
    }
    found->second.last_used = ++clock_;
    return found->second.plan;
  }

  std::size_t size() const { return entries_.size(); }

 private:
  struct Entry {
    Plan plan;
    std::uint64_t last_used = 0;
  };
  using Entries = std::map<std::vector<std::int64_t>, Entry>;

  static bool used_earlier(const typename Entries::value_type& a,
                           const typename Entries::value_type& b) {
    return a.second.last_used < b.second.last_used;
  }

  Entries entries_;
  std::uint64_t clock_ = 0;
};

}  // namespace cornu::internal::cuda
