#include <cornu/backends/cuda/kernels/softmax.h>

#include <cornu_launch_reduce.h>

#include <cmath>
#include <limits>

#include <cornu/backends/cuda/index_checks.h>
#include <cornu/backends/cuda/kernels/elements.h>
#include <cornu/backends/cuda/primitives.h>

namespace cornu::internal::cuda {
namespace {

/// The largest of some logits, and the sum of exp(logit - largest).
template <class T>
struct Normalizer {
  T largest;
  double sum;
};

template <class T>
struct Logits {
  CORNU_PORTABLE T log_probability(std::int64_t row, std::int64_t column) const {
    const Normalizer<T> scale = normalizers[row];
    return values.load<T>(row * n + column) - scale.largest - std::log(static_cast<T>(scale.sum));
  }
  CORNU_PORTABLE T probability(std::int64_t row, std::int64_t column) const {
    const Normalizer<T> scale = normalizers[row];
    return std::exp(values.load<T>(row * n + column) - scale.largest) / static_cast<T>(scale.sum);
  }

  Elements values;
  std::int64_t n;
  Normalizer<T>* normalizers;  ///< One for each row.
};

template <class T>
struct Normalize {
  CORNU_PORTABLE Normalizer<T> share(std::int64_t row, int lane) const {
    const std::int64_t first = row * x.n + lane, end = (row + 1) * x.n;
    // Not -infinity, so that a lane whose logits are all masked out adds 0 and not NaN.
    Normalizer<T> total{std::numeric_limits<T>::lowest(), 0};
    for (std::int64_t i = first; i < end; i += kLanes) {
      total.largest = std::fmax(total.largest, x.values.template load<T>(i));
    }
    for (std::int64_t i = first; i < end; i += kLanes) {
      total.sum += std::exp(x.values.template load<T>(i) - total.largest);
    }
    return total;
  }
  CORNU_PORTABLE Normalizer<T> combine(Normalizer<T> a, Normalizer<T> b) const {
    const T largest = std::fmax(a.largest, b.largest);
    return {largest, a.sum * std::exp(a.largest - largest) + b.sum * std::exp(b.largest - largest)};
  }
  CORNU_PORTABLE void finish(std::int64_t row, Normalizer<T> total) const {
    x.normalizers[row] = total;
  }

  Logits<T> x;
};

template <class T>
struct Softmax {
  CORNU_PORTABLE void operator()(std::int64_t i) const {
    const auto [row, column] = divide(i, x.n);
    out.store(i, logarithm ? x.log_probability(row, column) : x.probability(row, column));
  }

  Logits<T> x;
  bool logarithm;
  Elements out;
};

template <class T>
struct Loss {
  CORNU_PORTABLE void operator()(std::int64_t row) const {
    out.store(row, 0 - x.log_probability(row, labels.load<std::int64_t>(row)));
  }

  Logits<T> x;
  Elements labels, out;
};

template <class T>
struct LossGradient {
  CORNU_PORTABLE void operator()(std::int64_t i) const {
    const auto [row, column] = divide(i, x.n);
    const T hot = labels.load<std::int64_t>(row) == column ? 1 : 0;
    out.store(i, (x.probability(row, column) - hot) * loss_gradient.load<T>(row));
  }

  Logits<T> x;
  Elements labels, loss_gradient, out;
};

/// Normalizes each row of `x`, and then runs a `Functor` of the logits and `rest` `count` times.
template <template <class> class Functor, class... Rest>
void use_logits(Context& context, const View& x, std::int64_t count, const Rest&... rest) {
  with_real_type(x.dtype, [&]<class T>(T) {
    const Buffer normalizers = context.buffer(x.shape[0] * sizeof(Normalizer<T>));
    const Logits<T> logits{x, x.shape[1], normalizers.as<Normalizer<T>>()};
    reduce_segments(context.stream(), x.shape[0], Normalize<T>{logits});
    for_each(context.stream(), count, Functor<T>{logits, rest...});
  });
}

}  // namespace

void softmax_by_kernel(Context& context, const View& x, bool logarithm, const View& out) {
  use_logits<Softmax>(context, x, x.shape.count(), logarithm, out);
}

void softmax_loss(Context& context, const View& logits, const View& labels, const View& loss) {
  check_labels(context, labels, logits.shape[1]);
  use_logits<Loss>(context, logits, logits.shape[0], labels, loss);
}

// The loss has checked the labels, and here they are only compared.
void softmax_loss_gradient(Context& context, const View& logits, const View& labels,
                           const View& loss_gradient, const View& out) {
  use_logits<LossGradient>(context, logits, logits.shape.count(), labels, loss_gradient, out);
}

}  // namespace cornu::internal::cuda
