#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace cornu::internal::cpu::fused {

/// Memory that will be wanted soon. Products fetch it a few lines at a time as they go, so that the
/// wait for it is hidden behind their arithmetic.
class Lookahead {
 public:
  void clear() { size_ = next_ = bursts_ = credit_ = pace_ = 0; }

  /// Ranges beyond its capacity are left out.
  void add(const void* data, std::int64_t bytes) {
    if (size_ == std::ssize(ranges_)) return;
    ranges_[size_++] = {static_cast<const std::byte*>(data), bytes};
    bursts_ += (bytes + kBurst - 1) / kBurst;
  }

  /// Says within how many multiply-adds all that was added should be fetched.
  void spread_over(std::int64_t work) { pace_ = bursts_ * kCreditPerBurst / work + 1; }

  /// Fetches the share of so many multiply-adds. Bursts of one length keep its branches
  /// predictable.
  void advance(std::int64_t work) {
    for (credit_ += work * pace_; credit_ >= kCreditPerBurst && next_ < size_;) {
      const Range range = ranges_[next_];
#pragma GCC unroll 8
      for (std::int64_t at = 0; at < kBurst; at += kLine) {
        __builtin_prefetch(range.data + std::min(at, range.bytes - 1), 0, 2);
      }
      ranges_[next_] = {range.data + std::min(kBurst, range.bytes), range.bytes - kBurst};
      next_ += range.bytes <= kBurst ? 1 : 0;
      credit_ -= kCreditPerBurst;
    }
  }

 private:
  static constexpr std::int64_t kLine = 64;
  static constexpr std::int64_t kBurst = 8 * kLine;
  static constexpr std::int64_t kCreditPerBurst = 1 << 24;

  struct Range {
    const std::byte* data;
    std::int64_t bytes;
  };

  std::array<Range, 160> ranges_;
  std::int64_t size_ = 0, next_ = 0, bursts_ = 0, credit_ = 0, pace_ = 0;
};

}  // namespace cornu::internal::cpu::fused
