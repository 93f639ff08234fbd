#include <cmath>
#include <vector>

#include <cornu/framework/internal/normalizations.h>
#include <cornu/tests/backends/cpu/arrays.h>

namespace cornu::test {
namespace {

using internal::NormalizationKind;

constexpr double kEpsilon = 1e-3;

struct Results {
  Values y, dx, dgamma, dbeta;
};

Results by_the_formulas(NormalizationKind kind, const Shape& shape, const Values& x,
                        const Values& gamma, const Values& dy) {
  const std::size_t channels = shape[1], inner = shape[2];
  const bool is_batch = kind == NormalizationKind::batch, centres = kind != NormalizationKind::rms;
  const auto channel = [&](std::size_t i) { return i / inner % channels; };
  std::vector<std::vector<std::size_t>> groups(is_batch ? channels : shape[0]);
  for (std::size_t i = 0; i < x.size(); ++i)
    groups[is_batch ? channel(i) : i / channels].push_back(i);
  Results want{x, x, Values(channels), Values(channels)};
  for (const auto& group : groups) {
    const auto mean_of = [&](const auto& term) {
      double sum = 0;
      for (const std::size_t i : group) sum += term(i);
      return sum / static_cast<double>(group.size());
    };
    const double mean = centres ? mean_of([&](std::size_t i) { return x[i]; }) : 0;
    const double deviation =
        std::sqrt(mean_of([&](std::size_t i) { return (x[i] - mean) * (x[i] - mean); }) + kEpsilon);
    const auto z = [&](std::size_t i) { return (x[i] - mean) / deviation; };
    const auto dz = [&](std::size_t i) { return dy[i] * gamma[channel(i)]; };
    const double shift = centres ? mean_of(dz) : 0;
    const double slope = mean_of([&](std::size_t i) { return dz(i) * z(i); });
    for (const std::size_t i : group) {
      want.y[i] = (z(i) + 1) * gamma[channel(i)];  // beta is gamma.
      want.dx[i] = (dz(i) - shift - z(i) * slope) / deviation;
      want.dgamma[channel(i)] += dy[i] * z(i);
      want.dbeta[channel(i)] += dy[i];
    }
  }
  return want;
}

TEST(CpuNormalizations, FollowTheirFormulas) {
  struct Case {
    NormalizationKind kind;
    Shape shape;
  };
  const Case cases[] = {{NormalizationKind::batch, {300, 7, 1}},
                        {NormalizationKind::batch, {1900, 37, 1}},
                        {NormalizationKind::batch, {9, 3, 45}},
                        {NormalizationKind::layer, {70, 37, 1}},
                        {NormalizationKind::rms, {5, 300, 1}}};
  for (const DType dtype : {DType::float32, DType::float64}) {
    for (const Case& c : cases) {
      SCOPED_TRACE(to_string(dtype) + to_string(c.shape));
      const Array x = filled(c.shape, dtype, 2, 5), dy = filled(c.shape, dtype, -1, 1, 1);
      const Array gamma = filled({c.shape[1]}, dtype, 1, 2, 2);
      const Results want =
          by_the_formulas(c.kind, c.shape, x.values(), gamma.values(), dy.values());
      const double error = 32 * epsilon_of(dtype), sum_error = error * c.shape[0] * c.shape[2];
      on_every_setup([&] {
        const Shape groups{c.shape[c.kind == NormalizationKind::batch ? 1 : 0]};
        const Array mean(groups, dtype), inverse(groups, dtype), y(c.shape, dtype);
        const Array dx(c.shape, dtype), dgamma(gamma.shape, dtype), dbeta(gamma.shape, dtype);
        internal::Normalizations& calls = *backend().normalizations();
        calls.normalize({c.kind, x, gamma, gamma, kEpsilon}, {mean, inverse}, y);
        calls.gradient({c.kind, x, gamma, {}, kEpsilon}, {mean, inverse}, dy, {dx, dgamma, dbeta});
        EXPECT_TRUE(agree(y.values(), want.y, error, 4 * error));
        EXPECT_TRUE(agree(dx.values(), want.dx, error, 4 * error));
        EXPECT_TRUE(agree(dgamma.values(), want.dgamma, 0, sum_error));
        EXPECT_TRUE(agree(dbeta.values(), want.dbeta, 0, sum_error));
      });
    }
  }
}

TEST(CpuNormalizations, ApplyKnownStatisticsWithTheSameBitsInAnyBatch) {
  const Array x = filled({40, 37, 1}, DType::float32, -3, 3),
              mean = filled({37}, x.dtype, -1, 1, 1);
  const Array variance = filled({37}, x.dtype, 1, 4, 2), gamma = filled({37}, x.dtype, 1, 2, 3);
  const Values means = mean.values(), variances = variance.values(), gammas = gamma.values();
  Values want = x.values();
  for (std::size_t i = 0; i < want.size(); ++i)
    want[i] =
        ((want[i] - means[i % 37]) / std::sqrt(variances[i % 37] + kEpsilon) + 1) * gammas[i % 37];
  on_every_target([&] {
    const Array all(x.shape, x.dtype), few({2, 37, 1}, x.dtype);
    for (const Array* out : {&all, &few}) {
      backend().normalizations()->normalize_with(
          {NormalizationKind::batch, x.seen_as(out->shape, x.strides), gamma, gamma, kEpsilon},
          mean, variance, *out);
    }
    EXPECT_TRUE(agree(all.values(), want, 0, 16 * epsilon_of(x.dtype)));
    EXPECT_TRUE(agree(few.values(), all.seen_as(few.shape, all.strides).values()));
  });
}

}  // namespace
}  // namespace cornu::test
