#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <functional>
#include <limits>
#include <memory>
#include <vector>

#include <cornu/framework/internal/backend.h>

namespace cornu::test {

using internal::View;
using Values = std::vector<double>;

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr DType kFloatingDTypes[] = {DType::float32, DType::float64, DType::float16,
                                     DType::bfloat16};
constexpr DType kAllDTypes[] = {DType::float32, DType::float64, DType::float16, DType::bfloat16,
                                DType::int32,   DType::int64,   DType::uint8,   DType::bool_};

/// A view that owns its memory. Copies share it.
struct Array : View {
  /// Contiguous, and holding junk.
  Array(const Shape& sizes, DType type);
  Array(const Shape& sizes, DType type, const Values& values);

  /// Another view of the same memory, `offset` elements in.
  Array seen_as(const Shape& sizes, const Shape& steps, std::int64_t offset = 0) const;
  /// In row-major order.
  Values values() const;

  std::shared_ptr<std::vector<std::byte>> memory;
};

inline Array list_of(const Values& values, DType dtype) { return {{values.size()}, dtype, values}; }
/// Values spread over [low, high), which depend on the arguments alone.
Values spread(std::int64_t count, double low, double high, int seed = 0);
Array filled(const Shape& shape, DType dtype, double low, double high, int seed = 0);

/// The gap between 1 and the next number of a floating dtype.
double epsilon_of(DType dtype);

/// |got - want| <= atol + rtol * |want| everywhere. NaN and the infinities match only themselves.
::testing::AssertionResult agree(const Values& got, const Values& want, double rtol = 0,
                                 double atol = 0);

Backend& backend();
/// Runs `check` with each instruction set that this CPU has.
void on_every_target(const std::function<void()>& check);
/// The same, with one thread and with three, which split work unevenly.
void on_every_setup(const std::function<void()>& check);

}  // namespace cornu::test
