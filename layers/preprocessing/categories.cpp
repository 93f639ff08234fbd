#include <cornu/layers/preprocessing/categories.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_state.h>
#include <cornu/layers/preprocessing/internal/encoding.h>

namespace cornu {

using namespace internal;

namespace {

/// Stands for `weight` values of the data, of which `value` is the largest.
struct Landmark {
  double value, weight;
};
/// In rising order. Keras's way to find quantiles in one pass, followed so as to find the same.
using Sketch = std::vector<Landmark>;

Sketch sketch_of(std::vector<float> values, double epsilon) {
  std::sort(values.begin(), values.end());
  const double step = std::max(static_cast<double>(values.size()) / (1 / epsilon), 1.0);
  Sketch sketch;
  for (auto i = static_cast<std::size_t>(step - 1); i < values.size();
       i += static_cast<std::size_t>(step)) {
    sketch.push_back({values[i], static_cast<float>(step)});
  }
  return sketch;
}

/// `parts` landmarks, at each multiple of `share` of the whole weight.
Sketch thinned(const Sketch& sketch, double share, std::int64_t parts) {
  if (static_cast<double>(sketch.size()) * share < 1) return sketch;
  std::vector<double> running;
  running.reserve(sketch.size());
  for (const Landmark& mark : sketch) {
    running.push_back(mark.weight + (running.empty() ? 0 : running.back()));
  }
  Sketch thin;
  double before = 0;
  for (std::int64_t part = 1; part <= parts; ++part) {
    const double at = std::clamp(share * static_cast<double>(part) * running.back(),
                                 running.front(), running.back());
    const auto above = std::lower_bound(running.begin(), running.end(), at) - running.begin();
    double value = sketch[above].value;
    if (above > 0) {
      value -= (value - sketch[above - 1].value) * (running[above] - at) / sketch[above].weight;
    }
    thin.push_back({static_cast<float>(value), at - std::exchange(before, at)});
  }
  return thin;
}

}  // namespace

CategoryEncoding::CategoryEncoding(Integer num_tokens, const CategoryEncodingOptions& options)
    : LayerOf(LayerOptions::from(options)), num_tokens_(num_tokens), mode_(options.output_mode) {
  check_options();
}

void CategoryEncoding::describe(Fields& fields) {
  fields.required("num_tokens", num_tokens_);
  fields.check(num_tokens_ > 0, "num_tokens", "at least 1", num_tokens_);
  describe_output_mode(fields, mode_, {"one_hot", "multi_hot", "count"});
}

Tensor CategoryEncoding::call(const Tensor& x) const {
  return encode_categories(x, mode_, num_tokens_, compute_dtype()).to(device());
}

Discretization::Discretization(const DiscretizationOptions& options)
    : LayerOf(LayerOptions{.name = options.name, .dtype = options.dtype}),
      num_bins_(options.num_bins),
      epsilon_(options.epsilon),
      mode_(options.output_mode) {
  if (!options.bin_boundaries.empty()) *boundaries_ = options.bin_boundaries;
  check_options();
  if (num_bins_ && *boundaries_) fail("{} takes bin_boundaries or num_bins, not both.", label());
}

// Keras refuses `trainable` here.
void Discretization::describe_family(Fields& fields) {
  describe_name(*this, fields);
  fields.harmless("trainable");
  Config dtype = dtype_policy().to_config();
  fields.option("dtype", dtype);
  // Keras 2 wrote the dtype of the bins' numbers.
  if (fields.loading() && dtype != Config("int64") && dtype != Config("int32")) {
    LayerAccess::state(*this).dtype = DTypePolicy::from_config(dtype);
  }
}

void Discretization::describe(Fields& fields) {
  fields.option("bin_boundaries", *boundaries_);
  const std::vector<double> bounds = bin_boundaries();
  const auto falls = [](double a, double b) { return !(a <= b); };
  fields.check(std::adjacent_find(bounds.begin(), bounds.end(), falls) == bounds.end(),
               "bin_boundaries", "in rising order",
               ConfigCodec<std::vector<double>>::write(bounds));
  fields.option("num_bins", num_bins_);
  fields.check(*boundaries_ || num_bins_.value_or(0) > 0, "num_bins",
               "at least 1 unless there are bin_boundaries",
               ConfigCodec<std::optional<std::int64_t>>::write(num_bins_));
  fields.option("epsilon", epsilon_);
  fields.check(epsilon_ > 0 && epsilon_ <= 1, "epsilon", "above 0 and at most 1", epsilon_);
  describe_output_mode(fields, mode_, {"int", "one_hot", "multi_hot", "count"});
}

std::vector<double> Discretization::bin_boundaries() const {
  return boundaries_->value_or(std::vector<double>());
}

void Discretization::adapt(const AdaptData& data) const {
  in_name_of(*this, [&] {
    const std::int64_t bins = num_bins_.value_or(0);
    if (bins < 1) fail<StateError>("it needs num_bins to adapt, and was given bin_boundaries.");
    Sketch sketch;
    data.for_each([&](const Tensor& batch) {
      std::vector<float> values = batch.to_vector<float>();
      if (!std::all_of(values.begin(), values.end(), [](float x) { return std::isfinite(x); })) {
        fail("adapt found NaN or infinity in its data.");
      }
      const Sketch more = sketch_of(std::move(values), epsilon_);
      sketch.insert(sketch.begin(), more.begin(), more.end());
      std::stable_sort(sketch.begin(), sketch.end(),
                       [](const Landmark& a, const Landmark& b) { return a.value < b.value; });
      sketch = thinned(sketch, epsilon_, Scalar(std::ceil(1 / epsilon_)).as_integer());
    });
    if (sketch.empty()) fail("adapt needs values, but got none.");
    std::vector<double> bounds;
    for (const Landmark& mark : thinned(sketch, 1.0 / static_cast<double>(bins), bins)) {
      bounds.push_back(mark.value);
    }
    bounds.pop_back();
    if (built() && mode_ != "int" && bounds.size() != bin_boundaries().size() && *boundaries_) {
      fail<StateError>("its output is {} wide, and cannot change to the {} bins of this data.",
                       bin_boundaries().size() + 1, bounds.size() + 1);
    }
    *boundaries_ = std::move(bounds);
    ++*LayerAccess::state(*this).revision;
  });
}

Tensor Discretization::call(const Tensor& x) const {
  if (!*boundaries_ && !is_placeholder(x)) {
    fail<StateError>("it has no bin_boundaries yet. Call adapt first.");
  }
  const std::vector<double> bounds = bin_boundaries();
  const std::int64_t bins = *boundaries_ ? std::ssize(bounds) + 1 : num_bins_.value_or(1);
  const Tensor values =
      cast(x, compute_dtype() == DType::float64 ? DType::float64 : DType::float32);
  // Counted from the top, so that NaN falls in the last bin, as it does in Keras.
  const Tensor above = expand_dims(values, -1) < cast(Tensor(bounds), values.dtype());
  Tensor numbers = cast(std::ssize(bounds) - sum(above, -1), DType::int32);
  return mode_ == "int" ? numbers : encode_categories(numbers, mode_, bins, compute_dtype());
}

}  // namespace cornu
