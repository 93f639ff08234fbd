#pragma once

#include <concepts>
#include <cstdint>
#include <optional>

namespace cornu {

/// How often a callback acts: "epoch", "batch", or a number of batches, counted across epochs.
class Frequency {
 public:
  Frequency(const char* name);
  template <std::integral T>
  Frequency(T batches) : batches_(checked(static_cast<std::int64_t>(batches))) {}

  /// Nothing for "epoch".
  std::optional<std::int64_t> batches() const { return batches_; }

 private:
  static std::int64_t checked(std::int64_t batches);

  std::optional<std::int64_t> batches_;
};

}  // namespace cornu
