#include <cornu/layers/initializers/variance_scaling.h>

#include <algorithm>
#include <cmath>

namespace cornu::initializers {
namespace {

/// The deviation of a standard normal that is cut at -2 and 2.
constexpr double kTruncatedDeviation = 0.87962566103423978;

struct Fans {
  std::int64_t in = 1;
  std::int64_t out = 1;
};

Fans fans_of(const Shape& shape, const VarianceScalingOptions& options) {
  Fans fans;
  if (options.input_axes && options.output_axes) {
    for (const int axis : *options.input_axes) fans.in *= shape[axis];
    for (const int axis : *options.output_axes) fans.out *= shape[axis];
  } else if (shape.rank() == 1) {
    fans = {shape[0], shape[0]};
  } else if (shape.rank() > 1) {
    fans = {shape.without(-1).count(), shape.without(-2).count()};
  }
  return fans;
}

double variance_for(const Shape& shape, const VarianceScalingOptions& options) {
  const auto [in, out] = fans_of(shape, options);
  double fan = static_cast<double>(in + out) / 2.0;
  if (options.mode != "fan_avg") fan = static_cast<double>(options.mode == "fan_in" ? in : out);
  return options.scale / std::max(1.0, fan);
}

}  // namespace

VarianceScaling::VarianceScaling(const VarianceScalingOptions& options)
    : Implements(options.seed), options_(options) {
  check_options();
}

VarianceScaling::VarianceScaling(double scale, const char* mode, const char* distribution,
                                 const FanOptions& options)
    : Implements(options.seed),
      options_{scale, mode, distribution, options.seed, options.input_axes, options.output_axes},
      is_preset_(true) {}

Tensor VarianceScaling::operator()(const Shape& shape, DType dtype) const {
  const double deviation = std::sqrt(variance_for(shape, options_));
  if (options_.distribution == "uniform") {
    const double limit = std::sqrt(3.0) * deviation;
    return random::uniform(shape, {-limit, limit, dtype, seed()});
  }
  if (options_.distribution == "untruncated_normal") {
    return random::normal(shape, {0.0, deviation, dtype, seed()});
  }
  return random::truncated_normal(shape, {0.0, deviation / kTruncatedDeviation, dtype, seed()});
}

void VarianceScaling::describe(Fields& fields) {
  // Written only when set: older releases of Keras 3 refuse these keys.
  if (fields.loading() || options_.input_axes || options_.output_axes) {
    fields.option("input_axes", options_.input_axes);
    fields.option("output_axes", options_.output_axes);
  }
  if (is_preset_) return;

  fields.option("scale", options_.scale);
  fields.check(options_.scale > 0.0, "scale", "above 0", options_.scale);
  std::string& mode = options_.mode;
  fields.option("mode", mode);
  fields.check(mode == "fan_in" || mode == "fan_out" || mode == "fan_avg", "mode",
               R"("fan_in", "fan_out" or "fan_avg")", mode);
  std::string& kind = options_.distribution;
  fields.option("distribution", kind);
  if (kind == "normal") kind = "truncated_normal";
  fields.check(kind == "truncated_normal" || kind == "untruncated_normal" || kind == "uniform",
               "distribution", R"("truncated_normal", "untruncated_normal" or "uniform")", kind);
}

}  // namespace cornu::initializers
