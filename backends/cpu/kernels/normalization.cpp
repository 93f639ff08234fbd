#include <cornu/backends/cpu/kernels/normalization.h>

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cornu/backends/cpu/kernels/normalization.cpp"
#include <hwy/foreach_target.h>

#include <cornu/backends/cpu/kernels/loops-inl.h>

HWY_BEFORE_NAMESPACE();
namespace cornu::internal::cpu::HWY_NAMESPACE {
namespace {

/// The sums of w and of w * (x - centre), where w is `weight(d, i, x - centre)`.
template <class T, class Weight>
HWY_INLINE HWY_FLATTEN CentredSums sum_with(const T* x, std::int64_t n, T centre,
                                            const Weight& weight) {
  const auto add = [&](auto d, std::int64_t i, auto& plain, auto& weighted) HWY_ATTR {
    const auto centred = hn::Sub(hn::LoadU(d, x + i), hn::Set(d, centre));
    const auto w = weight(d, i, centred);
    plain = hn::Add(plain, w);
    weighted = hn::MulAdd(w, centred, weighted);
  };
  CentredSums sums;
  std::int64_t i = 0;
  const auto sweep = [&](auto d) HWY_ATTR {
    const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
    while (i + lanes <= n) {
      auto plain = hn::Zero(d), weighted = hn::Zero(d);  // Kept short, so that no digits are lost.
      for (int k = 0; k < 32 && i + lanes <= n; ++k, i += lanes) add(d, i, plain, weighted);
      sums.plain += hn::GetLane(hn::SumOfLanes(d, plain));
      sums.weighted += hn::GetLane(hn::SumOfLanes(d, weighted));
    }
  };
  sweep(hn::ScalableTag<T>());
  sweep(hn::CappedTag<T, 1>());
  return sums;
}

template <class T>
CentredSums sum_run(const T* x, const T* dy, std::int64_t n, T centre) {
  if (dy == nullptr)
    return sum_with(x, n, centre,
                    [](auto, std::int64_t, auto centred) HWY_ATTR { return centred; });
  return sum_with(x, n, centre,
                  [=](auto d, std::int64_t i, auto) HWY_ATTR { return hn::LoadU(d, dy + i); });
}

template <class T>
void sum_columns(const T* x, const T* dy, std::int64_t n, const T* centre, T* plain, T* weighted) {
  for_each_vector<T>(0, n, [=](auto d, std::int64_t i) HWY_ATTR {
    const auto centred = hn::Sub(hn::LoadU(d, x + i), hn::LoadU(d, centre + i));
    const auto w = dy == nullptr ? centred : hn::LoadU(d, dy + i);
    hn::StoreU(hn::Add(hn::LoadU(d, plain + i), w), d, plain + i);
    hn::StoreU(hn::MulAdd(w, centred, hn::LoadU(d, weighted + i)), d, weighted + i);
  });
}

/// `V` is a number for all of the values, or else points to one for each.
template <class T, class V>
void map_line(const T* x, const T* dy, std::int64_t n, CentredLine<V> line, T* out) {
  for_each_vector<T>(0, n, [=](auto d, std::int64_t i) HWY_ATTR {
    const auto get = [=](V source) HWY_ATTR {
      if constexpr (std::is_pointer_v<V>) {
        return hn::LoadU(d, source + i);
      } else {
        return hn::Set(d, source);
      }
    };
    const auto centred = hn::Sub(hn::LoadU(d, x + i), get(line.centre));
    const auto y = hn::MulAdd(centred, get(line.slope), get(line.offset));
    hn::StoreU(dy == nullptr ? y : hn::MulAdd(hn::LoadU(d, dy + i), get(line.gain), y), d, out + i);
  });
}

template <class T>
void slopes(const T* variance, const T* gamma, std::int64_t n, double epsilon, T* out) {
  write_elements(out, n, [=](std::int64_t i) HWY_ATTR {
    return static_cast<T>(gamma[i] / std::sqrt(variance[i] + epsilon));
  });
}

template <class T, class D>
HWY_INLINE auto standardized(D d, const T* x, const RowScaling<T>& row) {
  return hn::Mul(hn::Sub(hn::LoadU(d, x), hn::Set(d, row.mean)), hn::Set(d, row.inverse_deviation));
}

template <class T>
void scale_row(const T* x, std::int64_t n, RowScaling<T> row, const T* beta, T* out) {
  for_each_vector<T>(0, n, [=](auto d, std::int64_t i) HWY_ATTR {
    const auto y = standardized(d, x + i, row);
    hn::StoreU(hn::MulAdd(y, hn::LoadU(d, row.gamma + i), hn::LoadU(d, beta + i)), d, out + i);
  });
}

template <class T>
void row_gradient(const T* x, const T* dy, std::int64_t n, RowScaling<T> row, bool centres, T* dx,
                  T* dgamma, T* dbeta) {
  const CentredSums sums = sum_with(x, n, row.mean, [=](auto d, std::int64_t i, auto) HWY_ATTR {
    return hn::Mul(hn::LoadU(d, dy + i), hn::LoadU(d, row.gamma + i));
  });
  const double share = 1.0 / static_cast<double>(n);
  const auto along_mean = static_cast<T>(centres ? sums.plain * share : 0.0);
  const auto along_y = static_cast<T>(sums.weighted * row.inverse_deviation * share);
  for_each_vector<T>(0, n, [=](auto d, std::int64_t i) HWY_ATTR {
    const auto y = standardized(d, x + i, row), g = hn::LoadU(d, dy + i);
    const auto shared = hn::MulAdd(y, hn::Set(d, along_y), hn::Set(d, along_mean));
    const auto own = hn::MulSub(g, hn::LoadU(d, row.gamma + i), shared);
    hn::StoreU(hn::Mul(own, hn::Set(d, row.inverse_deviation)), d, dx + i);
    hn::StoreU(hn::MulAdd(g, y, hn::LoadU(d, dgamma + i)), d, dgamma + i);
    hn::StoreU(hn::Add(g, hn::LoadU(d, dbeta + i)), d, dbeta + i);
  });
}

template <class T>
constexpr NormalizationKernels<T> kKernels = {
    sum_run<T>, sum_columns<T>, map_line<T, T>, map_line<T, const T*>,
    slopes<T>,  scale_row<T>,   row_gradient<T>};

void float_kernels(NormalizationKernels<float>& kernels) { kernels = kKernels<float>; }
void double_kernels(NormalizationKernels<double>& kernels) { kernels = kKernels<double>; }

}  // namespace
}  // namespace cornu::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::internal::cpu {

HWY_EXPORT(float_kernels);
void choose_kernels(NormalizationKernels<float>& kernels) {
  HWY_DYNAMIC_DISPATCH(float_kernels)(kernels);
}

HWY_EXPORT(double_kernels);
void choose_kernels(NormalizationKernels<double>& kernels) {
  HWY_DYNAMIC_DISPATCH(double_kernels)(kernels);
}

}  // namespace cornu::internal::cpu
#endif
