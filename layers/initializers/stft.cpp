#include <cornu/layers/initializers/stft.h>

#include <algorithm>
#include <numbers>
#include <string_view>
#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/one_or_more.h>

namespace cornu::initializers {

namespace {

/// a0 - a1 * cos(angle) + a2 * cos(2 * angle), as the angle goes round once.
struct CosineWindow {
  std::string_view name;
  double a0, a1, a2;
};

constexpr CosineWindow kWindows[] = {{"blackman", 0.42, 0.5, 0.08},
                                     {"boxcar", 1, 0, 0},
                                     {"hamming", 0.54, 0.46, 0},
                                     {"hann", 0.5, 0.5, 0}};

const CosineWindow& window_named(std::string_view name) {
  for (const CosineWindow& window : kWindows) {
    if (window.name == name) return window;
  }
  internal::fail<UnsupportedError>(
      "The window must be blackman, boxcar, hamming or hann, but is \"{}\". Give any other as "
      "window_values.",
      name);
}

/// 0, 1, 2... turns, divided by `period`.
Tensor angles(std::int64_t count, std::int64_t period) {
  const auto divisor = static_cast<double>(std::max<std::int64_t>(period, 1));
  return arange(0, count, 1, DType::float64) * (2 * std::numbers::pi / divisor);
}

}  // namespace

STFT::STFT(const STFTOptions& options) : options_(options) { check_options(); }

void STFT::describe_window(Fields& fields) {
  using Name = ConfigCodec<std::optional<std::string>>;
  using Values = ConfigCodec<std::vector<double>>;
  Config given = options_.window_values.empty() ? Name::write(options_.window)
                                                : Values::write(options_.window_values);
  fields.option("window", given);
  if (given.is_list() || given.is_map()) {
    options_.window_values = Values::read(detail::listed_numbers(given));
  } else {
    options_.window = Name::read(given);
    if (given.is_string()) window_named(given.as_string());
  }
}

void STFT::describe(Fields& fields) {
  fields.option("side", options_.side);
  fields.check(options_.side == "real" || options_.side == "imag", "side", R"("real" or "imag")",
               options_.side);
  describe_window(fields);
  fields.option("periodic", options_.periodic);
  fields.option("scaling", options_.scaling);
  const std::string scaling = options_.scaling.value_or("density");
  fields.check(scaling == "density" || scaling == "spectrum", "scaling",
               R"("density", "spectrum" or none)", scaling);
}

/// Undefined if there is none.
Tensor STFT::window(std::int64_t length) const {
  if (const std::vector<double>& values = options_.window_values; !values.empty()) {
    if (std::cmp_equal(values.size(), length)) return Tensor(values);
    internal::fail<ShapeError>("STFT has a window of {} values, but the frames are {} long.",
                               values.size(), length);
  }
  if (!options_.window) return {};
  if (length == 1) return ones({1}, DType::float64);
  const CosineWindow& w = window_named(*options_.window);
  const Tensor angle = angles(length, options_.periodic ? length : length - 1);
  return w.a0 - w.a1 * cos(angle) + w.a2 * cos(2 * angle);
}

Tensor STFT::operator()(const Shape& shape, DType dtype) const {
  if (shape.rank() != 3 || shape[1] != 1) {
    internal::fail<ShapeError>(
        "STFT makes kernels of shape (frame length, 1, frequencies), but got {}.", shape);
  }
  const Tensor times = reshape(arange(0, shape[0], 1, DType::float64), {shape[0], 1, 1});
  const Tensor phases = -times * angles(shape[2], 2 * (shape[2] - 1));
  Tensor kernel = options_.side == "real" ? cos(phases) : sin(phases);
  if (const Tensor weights = window(shape[0]); weights.defined()) {
    kernel *= reshape(weights, times.shape());
    if (options_.scaling == "density") kernel /= sqrt(sum(square(weights)));
    if (options_.scaling == "spectrum") kernel /= sum(abs(weights));
  }
  return cast(kernel, dtype);
}

}  // namespace cornu::initializers
