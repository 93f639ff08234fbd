#include <cornu/backends/cpu/kernels/softmax.h>

#include <algorithm>
#include <cmath>

#include <cornu/backends/common/index_errors.h>
#include <cornu/backends/cpu/copy.h>
#include <cornu/backends/cpu/indexing.h>
#include <cornu/backends/cpu/parallel.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cornu/backends/cpu/kernels/softmax.cpp"
#include <hwy/foreach_target.h>

#include <cornu/backends/cpu/kernels/loops-inl.h>
#include <cornu/backends/cpu/kernels/vector_math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace cornu::internal::cpu::HWY_NAMESPACE {
namespace {

/// May or may not be NaN if the row holds one; the sum of exponentials will be.
template <class T>
T row_max(const T* x, std::int64_t n) {
  const hn::ScalableTag<T> d;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
  if (n < lanes) return *std::max_element(x, x + n);
  auto largest = hn::LoadU(d, x + n - lanes);
  for (std::int64_t i = 0; i + lanes < n; i += lanes)
    largest = hn::Max(largest, hn::LoadU(d, x + i));
  return hn::GetLane(hn::MaxOfLanes(d, largest));
}

/// The sum of exp(x - shift). The terms go to `terms`, unless that is null.
template <class T>
double sum_of_exponentials(const T* x, std::int64_t n, T shift, T* terms) {
  const auto term = [=](auto d, std::int64_t i) HWY_ATTR {
    const auto e = ExpOfNegative(d, hn::Sub(hn::LoadU(d, x + i), hn::Set(d, shift)));
    if (terms != nullptr) hn::StoreU(e, d, terms + i);
    return e;
  };
  const hn::ScalableTag<T> d;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
  double total = 0;
  std::int64_t i = 0;
  while (i + lanes <= n) {
    auto sum = hn::Zero(d);  // Kept short, so that long rows lose no digits.
    for (int k = 0; k < 32 && i + lanes <= n; ++k, i += lanes) sum = hn::Add(sum, term(d, i));
    total += hn::GetLane(hn::SumOfLanes(d, sum));
  }
  for (; i < n; ++i) total += hn::GetLane(term(hn::CappedTag<T, 1>(), i));
  return total;
}

/// out = softmax(x) * factor
template <class T>
void scaled_softmax(const T* x, std::int64_t n, T factor, T* out) {
  const auto scale = static_cast<T>(factor / sum_of_exponentials(x, n, row_max(x, n), out));
  write_elements(out, n, [=](std::int64_t i) HWY_ATTR { return out[i] * scale; });
}

/// out = log_softmax(x)[first : first + count]
template <class T>
void log_softmax(const T* x, std::int64_t n, std::int64_t first, std::int64_t count, T* out) {
  const T shift = row_max(x, n);
  const auto log_total = static_cast<T>(std::log(sum_of_exponentials<T>(x, n, shift, nullptr)));
  write_elements(out, count,
                 [=](std::int64_t i) HWY_ATTR { return x[first + i] - shift - log_total; });
}

/// Calls `function(row, values of the row, n)` for every row of `x`.
template <class Function>
void for_each_row(const View& x, const Function& function) {
  const std::int64_t n = x.shape[1];
  with_real_type(x.dtype, [&]<class T>(T) {
    parallel_for(x.shape[0], 16384 / (n + 32), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t row = begin; row < end; ++row) function(row, x.as<const T>() + row * n, n);
    });
  });
}

std::int64_t label_of(const View& labels, std::int64_t row, std::int64_t classes) {
  const std::int64_t label = index_at(labels, row);
  if (label < 0 || label >= classes) refuse_label(label, classes);
  return label;
}

void softmax_rows(const View& x, bool logarithm, const View& out) {
  for_each_row(x, [&]<class T>(std::int64_t row, const T* values, std::int64_t n) {
    if (logarithm) return log_softmax(values, n, 0, n, out.as<T>() + row * n);
    scaled_softmax(values, n, T{1}, out.as<T>() + row * n);
  });
}

void loss_rows(const View& logits, const View& labels, const View& loss) {
  for_each_row(logits, [&]<class T>(std::int64_t row, const T* values, std::int64_t n) {
    T log_probability = 0;
    log_softmax(values, n, label_of(labels, row, n), 1, &log_probability);
    loss.as<T>()[row] = 0 - log_probability;
  });
}

void gradient_rows(const View& logits, const View& labels, const View& loss_gradient,
                   const View& out) {
  for_each_row(logits, [&]<class T>(std::int64_t row, const T* values, std::int64_t n) {
    const T factor = loss_gradient.as<const T>()[row];
    scaled_softmax(values, n, factor, out.as<T>() + row * n);
    out.as<T>()[row * n + label_of(labels, row, n)] -= factor;
  });
}

}  // namespace
}  // namespace cornu::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::internal::cpu {

HWY_EXPORT(softmax_rows);
void softmax(const View& x, bool logarithm, const View& out) {
  const Widened result = Widened::blank(out);
  HWY_DYNAMIC_DISPATCH(softmax_rows)(*Widened(x), logarithm, *result);
  result.store();
}

HWY_EXPORT(loss_rows);
void softmax_loss(const View& logits, const View& labels, const View& loss) {
  const Widened result = Widened::blank(loss);
  HWY_DYNAMIC_DISPATCH(loss_rows)(*Widened(logits), labels, *result);
  result.store();
}

HWY_EXPORT(gradient_rows);
void softmax_loss_gradient(const View& logits, const View& labels, const View& loss_gradient,
                           const View& out) {
  const Widened result = Widened::blank(out);
  HWY_DYNAMIC_DISPATCH(gradient_rows)(*Widened(logits), labels, *Widened(loss_gradient), *result);
  result.store();
}

}  // namespace cornu::internal::cpu
#endif
