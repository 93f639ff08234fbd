#pragma once

#include <gtest/gtest.h>

#include <functional>

namespace cornu::test {

/// What all threads did while something ran. A program gets the counters by including costs.cmake.
struct Costs {
  long allocations = 0;  ///< Of the heap, or of tensor memory that was not cached.
  long frees = 0;
  long locks = 0;
};

Costs costs_of(const std::function<void()>& action);
/// Whether `action` allocates, frees and locks nothing.
::testing::AssertionResult is_free(const std::function<void()>& action);

}  // namespace cornu::test
