#include <cornu/layers/core/dropout.h>

namespace cornu {

Dropout::Dropout(double rate, const DropoutOptions& options)
    : LayerOf(LayerOptions::from(options)), rate_(rate), options_(options) {
  check_options();
}

void Dropout::describe(Fields& fields) {
  fields.required("rate", rate_);
  fields.check(rate_ >= 0.0 && rate_ <= 1.0, "rate", "between 0 and 1", rate_);
  fields.option("seed", options_.seed);
  fields.option<std::optional<Shape>>("noise_shape", options_.noise_shape);
  for (const std::int64_t size : options_.noise_shape.value_or(Shape())) {
    fields.check(size > 0 || size == kAnySize, "each size in noise_shape",
                 "at least 1, or kAnySize", size);
  }
}

void Dropout::configured() { draws_ = SeedGenerator(options_.seed); }

Tensor Dropout::call(const Tensor& x) const {
  if (!training() || rate_ == 0.0) return x;
  return random::dropout(x, rate_, {.noise_shape = options_.noise_shape, .seed = draws_});
}

}  // namespace cornu
