#include <cornu/backends/cpu/normalizations.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include <cornu/backends/cpu/copy.h>
#include <cornu/backends/cpu/element_types.h>
#include <cornu/backends/cpu/kernels/normalization.h>
#include <cornu/backends/cpu/parallel.h>

namespace cornu::internal::cpu {
namespace {

/// The fewest values that are worth a thread.
constexpr std::int64_t kGrain = 32768;
/// How many rows are summed in the data's own type, before the sums go on in double.
constexpr std::int64_t kBlock = 64;

/// For so few rows, laying out a table of their columns would take longer than using it.
constexpr std::int64_t kFewRows = 16;

/// The mean and the variance, from sums of the distances to a guess at the mean.
struct Estimate {
  Estimate(const CentredSums& sums, double count)
      : shift(sums.plain / count), variance(std::max(sums.weighted / count - shift * shift, 0.0)) {}

  /// Whether the guess was so far off that the variance lost digits. The shift gives a better one.
  bool is_poor() const { return shift * shift > 16 * variance; }

  double shift, variance;
};

/// Scratch values that start as zeros.
template <class T>
class Zeros {
 public:
  explicit Zeros(std::int64_t count) : buffer_(count * sizeof(T)) {
    std::uninitialized_value_construct_n(data(), count);
  }

  T* data() const { return buffer_.as<T>(); }
  T& operator[](std::int64_t i) const { return data()[i]; }

 private:
  Buffer buffer_;
};

void add_to(CentredSums& total, const CentredSums& more) {
  total.plain += more.plain;
  total.weighted += more.weighted;
}

/// Calls `add(row, plain, weighted)` for each row, which adds it to two sums for each column.
template <class T, class Add>
void sum_rows(std::int64_t begin, std::int64_t end, std::int64_t width, CentredSums* totals,
              const Add& add) {
  const Zeros<T> block(2 * width);
  for (; begin < end; begin += kBlock) {
    for (std::int64_t row = begin; row < std::min(begin + kBlock, end); ++row)
      add(row, block.data(), block.data() + width);
    for (std::int64_t column = 0; column < width; ++column)
      add_to(totals[column], {block[column], block[width + column]});
    std::fill_n(block.data(), 2 * width, T{0});
  }
}

/// Shares `rows` among threads, and adds up the `width` totals that `sum(begin, end, totals)` adds
/// to for each.
template <class Sum>
Zeros<CentredSums> sum_in_parts(std::int64_t rows, std::int64_t row_size, std::int64_t width,
                                const Sum& sum) {
  const std::int64_t count = part_count(rows, kGrain / row_size);
  const std::int64_t stride = (width + 3) / 4 * 4;  // No two threads write to one cache line.
  Zeros<CentredSums> totals(count * stride);
  parallel_tasks(count, [&](std::int64_t part) {
    sum(part_begin(rows, count, part), part_begin(rows, count, part + 1), &totals[part * stride]);
  });
  for (std::int64_t part = 1; part < count; ++part) {
    for (std::int64_t i = 0; i < width; ++i) add_to(totals[i], totals[part * stride + i]);
  }
  return totals;
}

/// An array of shape (outer, channels, inner), cut into rows that are long enough for vector code:
/// runs of one channel if `inner` is large, or else whole samples side by side.
template <class T>
class ChannelRows {
 public:
  explicit ChannelRows(const View& x)
      : x_(x.as<const T>()),
        channels_(x.shape[1]),
        inner_(x.shape[2]),
        size_(x.shape.count()),
        width_(in_runs() ? inner_ : joined_samples(x.shape) * channels_ * inner_),
        rows_((size_ + width_ - 1) / width_) {
    choose_kernels(kernels_);
  }

  /// For each channel.
  Zeros<CentredSums> sums(const T* dy, const T* centres) const {
    if (!in_runs()) return column_sums(dy, centres);
    const auto sum = [&](std::int64_t begin, std::int64_t end, CentredSums* totals) {
      for (std::int64_t row = begin; row < end; ++row) {
        const std::int64_t channel = row % channels_;
        add_to(totals[channel],
               kernels_.sum_run(at(x_, row), at(dy, row), width_, centres[channel]));
      }
    };
    return sum_in_parts(rows_, width_, channels_, sum);
  }

  /// Applies `line_of(channel)`.
  template <class LineOf>
  void map(const T* dy, const LineOf& line_of, T* out) const {
    const std::int64_t count = in_runs() ? channels_ : width_;
    const Buffer table(4 * count * sizeof(T));
    T *centre = table.as<T>(), *slope = centre + count, *offset = slope + count,
      *gain = offset + count;
    for (std::int64_t channel = 0; channel < channels_; ++channel) {
      const CentredLine<double> line = line_of(channel);
      for_each_column(channel, [&](std::int64_t i) {
        centre[i] = static_cast<T>(line.centre);
        slope[i] = static_cast<T>(line.slope);
        offset[i] = static_cast<T>(line.offset);
        gain[i] = static_cast<T>(line.gain);
      });
    }
    parallel_for(rows_, kGrain / width_, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t row = begin; row < end; ++row) {
        if (in_runs()) {
          const std::int64_t i = row % channels_;
          kernels_.map_run(at(x_, row), at(dy, row), width_,
                           {centre[i], slope[i], offset[i], gain[i]}, at(out, row));
        } else {
          kernels_.map_columns(at(x_, row), at(dy, row), length(row), {centre, slope, offset, gain},
                               at(out, row));
        }
      }
    });
  }

 private:
  /// So many that a row is whole vectors, and about 256 values if the data is large.
  static std::int64_t joined_samples(const Shape& shape) {
    const std::int64_t sample = shape[1] * shape[2];
    if (sample >= 256 || shape[0] < 256) return 1;
    std::int64_t samples = 1;
    while (samples * sample < 256 || samples * sample % 16 != 0) samples *= 2;
    return samples;
  }

  bool in_runs() const { return inner_ >= 32; }
  std::int64_t length(std::int64_t row) const { return std::min(width_, size_ - row * width_); }
  template <class P>
  P* at(P* data, std::int64_t row) const {
    return data == nullptr ? nullptr : data + row * width_;
  }
  /// Visits the places of `channel` in a table that has an entry for each column, or for each run.
  template <class Visit>
  void for_each_column(std::int64_t channel, const Visit& visit) const {
    if (in_runs()) return visit(channel);
    for (std::int64_t first = channel * inner_; first < width_; first += channels_ * inner_) {
      for (std::int64_t column = first; column < first + inner_; ++column) visit(column);
    }
  }

  Zeros<CentredSums> column_sums(const T* dy, const T* centres) const {
    const Zeros<T> centre(width_);
    for (std::int64_t channel = 0; channel < channels_; ++channel)
      for_each_column(channel, [&](std::int64_t column) { centre[column] = centres[channel]; });
    const auto sum = [&](std::int64_t begin, std::int64_t end, CentredSums* totals) {
      sum_rows<T>(begin, end, width_, totals, [&](std::int64_t row, T* plain, T* weighted) {
        kernels_.sum_columns(at(x_, row), at(dy, row), length(row), centre.data(), plain, weighted);
      });
    };
    const Zeros<CentredSums> columns = sum_in_parts(rows_, width_, width_, sum);
    Zeros<CentredSums> totals(channels_);
    for (std::int64_t channel = 0; channel < channels_; ++channel)
      for_each_column(channel,
                      [&](std::int64_t column) { add_to(totals[channel], columns[column]); });
    return totals;
  }

  NormalizationKernels<T> kernels_ = {};
  const T* x_;
  std::int64_t channels_, inner_, size_, width_, rows_;
};

double values_per_channel(const View& x) { return static_cast<double>(x.shape[0] * x.shape[2]); }

/// Normalises by `mean` and `slope_of(channel)`, which includes gamma.
template <class T, class SlopeOf>
void scale_channels(const NormalizationCall& call, const T* mean, const SlopeOf& slope_of, T* out) {
  const auto line_of = [&](std::int64_t channel) {
    return CentredLine<double>{mean[channel], slope_of(channel), call.beta.as<T>()[channel], 0};
  };
  ChannelRows<T>(call.x).map(nullptr, line_of, out);
}

template <class T>
void normalize_by(const NormalizationCall& call, const T* mean, const T* variance, T* out) {
  NormalizationKernels<T> kernels = {};
  choose_kernels(kernels);
  const std::int64_t rows = call.x.shape[0], channels = call.x.shape[1];
  const Buffer buffer(channels * sizeof(T));
  T* const slopes = buffer.as<T>();
  kernels.slopes(variance, call.gamma.as<T>(), channels, call.epsilon, slopes);
  if (call.x.shape[2] > 1 || rows > kFewRows) {
    return scale_channels(
        call, mean, [=](std::int64_t channel) { return slopes[channel]; }, out);
  }
  for (std::int64_t first = 0; first < rows * channels; first += channels) {
    kernels.map_columns(call.x.as<T>() + first, nullptr, channels,
                        {mean, slopes, call.beta.as<T>(), nullptr}, out + first);
  }
}

template <class T>
void normalize_channels(const NormalizationCall& call, T* mean, T* inverse, T* out) {
  const std::int64_t channels = call.x.shape[1];
  for (std::int64_t channel = 0; channel < channels; ++channel)
    mean[channel] = call.x.as<T>()[channel * call.x.shape[2]];
  // Measured from each channel's first value, one pass is nearly always enough.
  bool is_poor = true;
  for (int pass = 0; pass < 2 && is_poor; ++pass) {
    const Zeros<CentredSums> sums = ChannelRows<T>(call.x).sums(nullptr, mean);
    is_poor = false;
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      const Estimate estimate(sums[channel], values_per_channel(call.x));
      mean[channel] = static_cast<T>(mean[channel] + estimate.shift);
      inverse[channel] = static_cast<T>(1 / std::sqrt(estimate.variance + call.epsilon));
      is_poor = is_poor || estimate.is_poor();
    }
  }
  const auto slope_of = [&](std::int64_t channel) {
    return static_cast<double>(inverse[channel]) * call.gamma.as<T>()[channel];
  };
  scale_channels(call, mean, slope_of, out);
}

template <class T>
void channel_gradients(const NormalizationCall& call, const T* mean, const T* inverse, const T* dy,
                       const NormalizationGradients& gradients) {
  const ChannelRows<T> rows(call.x);
  const Zeros<CentredSums> sums = rows.sums(dy, mean);
  const auto line_of = [&](std::int64_t channel) {
    const double scale = inverse[channel], gain = scale * call.gamma.as<T>()[channel];
    const double share = -gain / values_per_channel(call.x);
    return CentredLine<double>{mean[channel], share * sums[channel].weighted * scale * scale,
                               share * sums[channel].plain, gain};
  };
  rows.map(dy, line_of, gradients.x.as<T>());
  for (std::int64_t channel = 0; channel < call.x.shape[1]; ++channel) {
    gradients.gamma.as<T>()[channel] = static_cast<T>(sums[channel].weighted * inverse[channel]);
    gradients.beta.as<T>()[channel] = static_cast<T>(sums[channel].plain);
  }
}

template <class T>
void normalize_rows(const NormalizationCall& call, T* mean, T* inverse, T* out) {
  NormalizationKernels<T> kernels = {};
  choose_kernels(kernels);
  const std::int64_t n = call.x.shape[1];
  const auto count = static_cast<double>(n);
  const auto measure = [&](std::int64_t row) {
    const T* x = call.x.as<const T>() + row * n;
    if (call.kind == NormalizationKind::rms) {
      mean[row] = 0;
      return kernels.sum_run(x, nullptr, n, 0).weighted / count;
    }
    T centre = x[0];
    Estimate estimate(kernels.sum_run(x, nullptr, n, centre), count);
    if (estimate.is_poor()) {
      centre = static_cast<T>(centre + estimate.shift);
      estimate = Estimate(kernels.sum_run(x, nullptr, n, centre), count);
    }
    mean[row] = static_cast<T>(centre + estimate.shift);
    return estimate.variance;
  };
  // A few rows are measured before any is scaled, so that their roots overlap in time.
  const std::int64_t group = std::clamp<std::int64_t>(2048 / n, 1, 16);
  parallel_for(call.x.shape[0], kGrain / (n + 32), [&](std::int64_t begin, std::int64_t end) {
    for (; begin < end; begin += group) {
      const std::int64_t last = std::min(begin + group, end);
      for (std::int64_t row = begin; row < last; ++row)
        inverse[row] = 1 / std::sqrt(static_cast<T>(measure(row) + call.epsilon));
      for (std::int64_t row = begin; row < last; ++row) {
        kernels.scale_row(call.x.as<const T>() + row * n, n,
                          {mean[row], inverse[row], call.gamma.as<const T>()},
                          call.beta.as<const T>(), out + row * n);
      }
    }
  });
}

template <class T>
void row_gradients(const NormalizationCall& call, const T* mean, const T* inverse, const T* dy,
                   const NormalizationGradients& gradients) {
  NormalizationKernels<T> kernels = {};
  choose_kernels(kernels);
  const std::int64_t n = call.x.shape[1];
  const auto sum = [&](std::int64_t begin, std::int64_t end, CentredSums* part) {
    sum_rows<T>(begin, end, n, part, [&](std::int64_t row, T* dbeta, T* dgamma) {
      kernels.row_gradient(call.x.as<const T>() + row * n, dy + row * n, n,
                           {mean[row], inverse[row], call.gamma.as<const T>()},
                           call.kind == NormalizationKind::layer, gradients.x.as<T>() + row * n,
                           dgamma, dbeta);
    });
  };
  const Zeros<CentredSums> totals = sum_in_parts(call.x.shape[0], n, n, sum);
  for (std::int64_t i = 0; i < n; ++i) {
    gradients.gamma.as<T>()[i] = static_cast<T>(totals[i].weighted);
    gradients.beta.as<T>()[i] = static_cast<T>(totals[i].plain);
  }
}

/// Calls `function(zero, call, out)` with `x` and `out` in the type of `zero`, float or double.
template <class Function>
void in_wide_type(const NormalizationCall& call, const View& out, const Function& function) {
  if (!is_half(out.dtype)) {
    return with_real_type(out.dtype, [&](auto zero) { function(zero, call, out); });
  }
  const Widened x(call.x), result = Widened::blank(out);
  NormalizationCall wide = call;
  wide.x = *x;
  function(float{}, wide, *result);
  result.store();
}

class CpuNormalizations final : public Normalizations {
 public:
  std::optional<std::string> declines(NormalizationKind /*kind*/, DType /*dtype*/,
                                      const Shape& /*shape*/) const override {
    return std::nullopt;
  }

  void normalize(const NormalizationCall& call, const NormalizationStatistics& statistics,
                 const View& out) override {
    in_wide_type(call, out, [&]<class T>(T, const NormalizationCall& wide, const View& y) {
      const auto run =
          call.kind == NormalizationKind::batch ? normalize_channels<T> : normalize_rows<T>;
      run(wide, statistics.mean.as<T>(), statistics.inverse_deviation.as<T>(), y.as<T>());
    });
  }

  void gradient(const NormalizationCall& call, const NormalizationStatistics& statistics,
                const View& out_gradient, const NormalizationGradients& gradients) override {
    const Widened dy(out_gradient);
    in_wide_type(call, gradients.x, [&]<class T>(T, const NormalizationCall& wide, const View& dx) {
      const auto run =
          call.kind == NormalizationKind::batch ? channel_gradients<T> : row_gradients<T>;
      run(wide, statistics.mean.as<T>(), statistics.inverse_deviation.as<T>(), dy->as<T>(),
          {dx, gradients.gamma, gradients.beta});
    });
  }

  void normalize_with(const NormalizationCall& call, const View& mean, const View& variance,
                      const View& out) override {
    in_wide_type(call, out, [&]<class T>(T, const NormalizationCall& wide, const View& y) {
      normalize_by(wide, mean.as<const T>(), variance.as<const T>(), y.as<T>());
    });
  }
};

}  // namespace

Normalizations& normalizations() {
  static auto* const instance = new CpuNormalizations;  // It outlives every static tensor.
  return *instance;
}

}  // namespace cornu::internal::cpu
