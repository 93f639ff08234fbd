#include <cornu/tests/backends/cpu/arrays.h>

#include <hwy/targets.h>

#include <cmath>

#include <cornu/backends/cpu/backend.h>
#include <cornu/backends/cpu/element_types.h>

namespace cornu::test {

using internal::convert;
using internal::cpu::with_stored_type;

Array::Array(const Shape& sizes, DType type)
    : View{nullptr, type, sizes, row_major(sizes)},
      memory(std::make_shared<std::vector<std::byte>>(sizes.count() * size_of(type),
                                                      std::byte{0x55})) {
  data = memory->data();
}

Array::Array(const Shape& sizes, DType type, const Values& values) : Array(sizes, type) {
  with_stored_type(dtype, [&]<class T>(T) {
    T* next = as<T>();
    for (const double value : values) *next++ = convert<T>(value);
  });
}

Array Array::seen_as(const Shape& sizes, const Shape& steps, std::int64_t offset) const {
  Array other = *this;
  other.data = as<std::byte>() + offset * size_of(dtype);
  other.shape = sizes;
  other.strides = steps;
  return other;
}

Values Array::values() const {
  Values result(shape.count());
  const int rank = shape.rank();
  const std::int64_t *sizes = shape.begin(), *steps = strides.begin();
  with_stored_type(dtype, [&]<class T>(T) {
    std::int64_t position = 0;
    for (double& value : result) {
      std::int64_t offset = 0, rest = position++;
      for (int axis = rank - 1; axis >= 0; rest /= sizes[axis--])
        offset += rest % sizes[axis] * steps[axis];
      value = convert<double>(as<T>()[offset]);
    }
  });
  return result;
}

Values spread(std::int64_t count, double low, double high, int seed) {
  Values values(count);
  std::uint64_t state = 88172645463325252 + seed * 0x9E3779B97F4A7C15;
  for (double& value : values) {
    state = state * 6364136223846793005 + 1442695040888963407;
    value = low + (high - low) * static_cast<double>(state >> 11) * 0x1p-53;
  }
  return values;
}

Array filled(const Shape& shape, DType dtype, double low, double high, int seed) {
  return {shape, dtype, spread(shape.count(), low, high, seed)};
}

double epsilon_of(DType dtype) {
  if (dtype == DType::float16) return 0x1p-10;
  if (dtype == DType::bfloat16) return 0x1p-7;
  return dtype == DType::float32 ? 0x1p-23 : 0x1p-52;
}

::testing::AssertionResult agree(const Values& got, const Values& want, double rtol, double atol) {
  if (got.size() != want.size()) {
    return ::testing::AssertionFailure() << got.size() << " values, not " << want.size();
  }
  for (std::size_t i = 0; i < got.size(); ++i) {
    const double a = got[i], b = want[i];
    if (a == b || (std::isnan(a) && std::isnan(b))) continue;
    if (std::isfinite(b) && std::abs(a - b) <= atol + rtol * std::abs(b)) continue;
    return ::testing::AssertionFailure() << "value " << i << " is " << a << ", not " << b;
  }
  return ::testing::AssertionSuccess();
}

Backend& backend() {
  static const std::unique_ptr<Backend> instance = internal::make_cpu_backend();
  return *instance;
}

void on_every_target(const std::function<void()>& check) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    const std::string description = backend().description();
    SCOPED_TRACE(description);
    EXPECT_NE(description.find(hwy::TargetName(target)), std::string::npos);
    check();
  }
  hwy::SetSupportedTargetsForTest(0);
}

void on_every_setup(const std::function<void()>& check) {
  for (const int threads : {1, 3}) {
    set_num_threads(threads);
    on_every_target(check);
  }
  set_num_threads(0);
}

}  // namespace cornu::test
