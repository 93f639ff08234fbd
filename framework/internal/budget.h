#pragma once

// A few bytes of a stranger's file can ask for any amount of memory and work. While one is read,
// whatever grows with a number in it says so here first.

#include <cstdint>
#include <utility>

namespace cornu::internal {

enum class Cost : std::uint8_t {
  bytes,
  layers,
  /// Tensors made, and layers called.
  operations,
  /// Turns of a loop that does little more than compare.
  glances,
};

class Budget {
 public:
  virtual ~Budget() = default;
  /// Throws if `count` times `each` is more than is left.
  virtual void spend(Cost cost, std::uint64_t count, std::uint64_t each) = 0;

  /// This thread's, or null.
  static Budget*& current() {
    thread_local Budget* budget = nullptr;
    return budget;
  }
};

/// Gives this thread a budget, or none, while it lives.
class BudgetScope {
 public:
  explicit BudgetScope(Budget* budget) : outer_(std::exchange(Budget::current(), budget)) {}
  BudgetScope(const BudgetScope&) = delete;
  BudgetScope& operator=(const BudgetScope&) = delete;
  ~BudgetScope() { Budget::current() = outer_; }

 private:
  Budget* outer_;
};

/// Does nothing unless a file is being read.
inline void spend(Cost cost, std::uint64_t count = 1, std::uint64_t each = 1) {
  if (Budget* budget = Budget::current()) budget->spend(cost, count, each);
}

}  // namespace cornu::internal
