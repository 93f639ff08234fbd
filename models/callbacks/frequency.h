#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>

namespace cornu {

/// How often a callback acts: "epoch", "batch", or a number of batches, counted across epochs.
class Frequency {
 public:
  Frequency(const char* name);
  Frequency(const std::string& name) : Frequency(name.c_str()) {}
  template <std::integral T>
  Frequency(T batches) : batches_(checked(static_cast<std::int64_t>(batches))) {}

  /// Nothing for "epoch".
  std::optional<std::int64_t> batches() const { return batches_; }

 private:
  static std::int64_t checked(std::int64_t batches);

  std::optional<std::int64_t> batches_;
};

}  // namespace cornu
