#include <algorithm>
#include <cmath>

#include <cornu/tests/backends/cpu/arrays.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

/// `units` times the dtype's epsilon; for the half types, which are rounded once, one epsilon.
double slack(DType dtype, double units) {
  return epsilon_of(dtype) * (size_of(dtype) == 2 ? 1 : units);
}

Values plain_log_softmax(const Array& x) {
  Values values = x.values();
  const std::int64_t n = x.shape[1];
  for (auto row = values.begin(); row != values.end(); row += n) {
    long double total = 0;
    for (std::int64_t i = 0; i < n; ++i) total += std::exp(static_cast<long double>(row[i]));
    const long double shift = std::log(total);
    for (std::int64_t i = 0; i < n; ++i) row[i] = static_cast<double>(row[i] - shift);
  }
  return values;
}

TEST(CpuSoftmax, GivesProbabilitiesTheLossAndItsGradient) {
  for (const DType dtype : kFloatingDTypes) {
    for (const Shape& shape : {Shape{3, 1}, Shape{1300, 3}, Shape{5, 37}, Shape{2, 20011}}) {
      SCOPED_TRACE(to_string(dtype) + to_string(shape));
      const std::int64_t rows = shape[0], n = shape[1];
      const Array x = filled(shape, dtype, 990, 1000), weights = filled({rows}, dtype, -1, 1, 1);
      const Array labels = filled({rows}, n == 3 ? DType::int64 : DType::int32, 0, n, 2);
      const Values logs = plain_log_softmax(x), classes = labels.values(),
                   factors = weights.values();
      Values probabilities, losses, gradients;
      for (std::int64_t i = 0; i < rows * n; ++i) {
        const bool is_label = classes[i / n] == static_cast<double>(i % n);
        probabilities.push_back(std::exp(logs[i]));
        gradients.push_back((probabilities[i] - (is_label ? 1 : 0)) * factors[i / n]);
        if (is_label) losses.push_back(-logs[i]);
      }
      const double tolerance = slack(dtype, 16);
      on_every_setup([&] {
        const Array out(shape, dtype), loss({rows}, dtype);
        backend().softmax(x, false, out);
        EXPECT_TRUE(
            agree(out.values(), probabilities, tolerance, dtype == DType::float16 ? 0x1p-24 : 0));
        backend().softmax(x, true, out);
        EXPECT_TRUE(agree(out.values(), logs, tolerance, tolerance));
        backend().softmax_loss(x, labels, loss);
        EXPECT_TRUE(agree(loss.values(), losses, tolerance, tolerance));
        backend().softmax_loss_gradient(x, labels, weights, out);
        EXPECT_TRUE(agree(out.values(), gradients, 0, tolerance));
      });
    }
  }
}

TEST(CpuSoftmax, GivesMinusInfinityNoShareAndSpreadsNaN) {
  Values values(40, -kInf), want(40, 0);
  values[3] = values[19] = values[25] = 7;
  want[3] = want[19] = 0.5;
  values[21] = kNaN;
  std::fill_n(want.begin() + 20, 20, kNaN);
  on_every_target([&] {
    const Array out({2, 20}, DType::float32);
    backend().softmax(Array(out.shape, out.dtype, values), false, out);
    EXPECT_TRUE(agree(out.values(), want));
  });
}

TEST(CpuSoftmax, RefusesALabelOutOfRange) {
  const Array x = filled({1, 4}, DType::float32, 0, 1), loss({1}, DType::float32);
  const auto loss_for = [&](double label) {
    backend().softmax_loss(x, Array({1}, DType::int32, {label}), loss);
  };
  EXPECT_TRUE(throws<IndexError>([&] { loss_for(4); }, {"got 4", "[0, 4)"}));
  EXPECT_TRUE(throws<IndexError>([&] { loss_for(-1); }, {"got -1", "[0, 4)"}));
}

/// Checks `step` on five arrays against `formula` on their elements, with `options` 0 to 3.
void expect_step(void (*step)(const Array* arrays, int options),
                 void (*formula)(double* values, int options)) {
  for (const DType dtype : {DType::float32, DType::float64, DType::bfloat16}) {
    for (int options = 0; options < 4; ++options) {
      const std::int64_t count = dtype == DType::float32 && options == 3 ? 50003 : 43;
      const auto start = [&] {
        std::vector<Array> arrays;
        arrays.reserve(5);
        for (int i = 0; i < 5; ++i)
          arrays.push_back(
              filled({count}, dtype, i == 2 ? 1 : -0.5, i == 2 ? 2 : (i == 3 ? 2.5 : 0.5), i));
        return arrays;
      };
      std::vector<Values> want;
      for (const Array& array : start()) want.push_back(array.values());
      for (std::int64_t i = 0; i < count; ++i) {
        double values[] = {want[0][i], want[1][i], want[2][i], want[3][i], want[4][i]};
        formula(values, options);
        for (int k = 0; k < 5; ++k) want[k][i] = values[k];
      }
      on_every_setup([&] {
        const std::vector<Array> arrays = start();
        step(arrays.data(), options);
        for (int k = 0; k < 5; ++k) {
          EXPECT_TRUE(agree(arrays[k].values(), want[k], slack(dtype, 4), slack(dtype, 4)))
              << dtype << ", options " << options << ", array " << k;
        }
      });
    }
  }
}

View only_if(bool wanted, const View& view) { return wanted ? view : View{}; }

TEST(CpuOptimizers, SgdFollowsItsEquations) {
  expect_step(
      [](const Array* a, int options) {
        backend().sgd_step({a[0], a[1], only_if(options >= 2, a[2]), 0.1, 0.9, options % 2 == 1});
      },
      [](double* x, int options) {
        double &w = x[0], g = x[1], &m = x[2];
        if (options >= 2) m = 0.9 * m - 0.1 * g;
        w += options < 2 ? -0.1 * g : (options == 3 ? 0.9 * m - 0.1 * g : m);
      });
}

TEST(CpuOptimizers, RmspropFollowsItsEquations) {
  expect_step(
      [](const Array* a, int options) {
        backend().rmsprop_step({a[0], a[1], a[2], only_if(options >= 2, a[3]),
                                only_if(options % 2 == 1, a[4]), 0.1, 0.9, 0.8, 0.01});
      },
      [](double* x, int options) {
        double &w = x[0], g = x[1], &v = x[2], &m = x[3], &a = x[4];
        v = 0.9 * v + 0.1 * g * g;
        if (options % 2 == 1) a = 0.9 * a + 0.1 * g;
        const double d = 0.1 * g / std::sqrt(v - (options % 2 == 1 ? a * a : 0) + 0.01);
        if (options >= 2) m = 0.8 * m + d;
        w -= options >= 2 ? m : d;
      });
}

TEST(CpuOptimizers, AdamFollowsItsEquations) {
  expect_step(
      [](const Array* a, int options) {
        backend().adam_step(
            {a[0], a[1], a[4], a[2], only_if(options >= 2, a[3]), 0.1, 0.9, 0.99, 0.01});
      },
      [](double* x, int options) {
        double &w = x[0], g = x[1], &v = x[2], &largest = x[3], &m = x[4];
        m += (g - m) * 0.1;
        v += (g * g - v) * 0.01;
        if (options >= 2) largest = std::max(largest, v);
        w -= 0.1 * m / (std::sqrt(options >= 2 ? largest : v) + 0.01);
      });
}

TEST(CpuOptimizers, FlushSubnormalsInsideTheStepOnly) {
  const std::int64_t count = 70000;
  const Array tiny = list_of(Values(count, 1e-40), DType::float32),
              zeros = list_of(Values(count, 0), DType::float32);
  on_every_setup([&] {
    const Array weight = list_of(Values(count, 1), DType::float32),
                velocity = list_of(Values(count, 1e-40), DType::float32);
    backend().sgd_step({weight, zeros, velocity, 0.1, 0.9});
    EXPECT_TRUE(agree(velocity.values(), zeros.values()));
    backend().binary(internal::Binary::add, tiny, zeros, velocity);
    EXPECT_TRUE(agree(velocity.values(), Values(count, 1e-40), 1e-4));
  });
}

}  // namespace
}  // namespace cornu::test
