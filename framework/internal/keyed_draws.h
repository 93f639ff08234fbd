#pragma once

#include <cstdint>
#include <initializer_list>

namespace cornu::internal {

struct SeedAccess;

/// While it is the innermost on its thread, the draws there that have no seed of the user's
/// choosing depend on `key` and their order alone. They move no other stream.
class KeyedDraws {
 public:
  explicit KeyedDraws(std::initializer_list<std::uint64_t> key);
  KeyedDraws(const KeyedDraws&) = delete;
  KeyedDraws& operator=(const KeyedDraws&) = delete;
  ~KeyedDraws();

 private:
  friend SeedAccess;

  std::uint64_t seed_ = 0;
  std::uint64_t step_ = 0;
  KeyedDraws* outer_;
};

}  // namespace cornu::internal
