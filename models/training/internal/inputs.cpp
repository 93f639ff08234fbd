#include <cornu/models/training/internal/inputs.h>

#include <algorithm>
#include <limits>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/plan/hooks.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/internal/layer_access.h>

namespace cornu::internal {

namespace {

template <class T>
void check_range(const Tensor& data, DType dtype) {
  // Reals are truncated, so the first that does not fit is a whole step beyond the limit.
  const double low = static_cast<double>(std::numeric_limits<T>::min()) - 1;
  const double high = static_cast<double>(std::numeric_limits<T>::max()) + 1;
  const auto check = [=](const View& extreme, const View& /*out*/) {
    const double value = *extreme.as<double>();
    if (value > low && value < high) return;
    fail("x holds {}, which does not fit the model's {} input. Give the Input a wider dtype.",
         value, dtype);
  };
  for (const Tensor& extreme : {min(data), max(data)}) {
    run_on_host(cast(extreme, DType::float64).to(Device()), {}, check);
  }
}

void check_fits(const Tensor& data, DType dtype) {
  const DType given = data.dtype();
  if (!is_integer(dtype) || !(is_integer(given) || is_floating(given)) || data.size() == 0) return;
  if (is_integer(given) && size_of(given) <= size_of(dtype)) return;
  if (dtype == DType::uint8) return check_range<std::uint8_t>(data, dtype);
  if (dtype == DType::int32) return check_range<std::int32_t>(data, dtype);
  check_range<std::int64_t>(data, dtype);
}

}  // namespace

std::int64_t count_samples(const Tensors& arrays, std::string_view role) {
  if (arrays.empty()) fail("{} must hold at least one tensor, but holds none.", role);
  for (const Tensor& array : arrays) {
    if (!array.defined() || array.is_symbolic()) {
      fail("{} must hold values, but is {}.", role, array.defined() ? "symbolic" : "undefined");
    }
    if (array.rank() == 0) {
      fail<ShapeError>("{} must have its samples along the first axis, but is a scalar.", role);
    }
    if (array.shape().front() != arrays.front().shape().front()) {
      fail<ShapeError>("The tensors of {} must have as many samples each, but have {} and {}.",
                       role, arrays.front().shape().front(), array.shape().front());
    }
  }
  return arrays.front().shape().front();
}

void check_positive(std::int64_t value, std::string_view option) {
  if (value < 1) fail("{} must be at least 1, but is {}.", option, value);
}

Batch checked_batch(Batch batch, std::string_view prefix) {
  const std::int64_t samples = count_samples(batch.x, text("{}x", prefix));
  const auto check_count = [&](Tensors& arrays, std::string_view name) {
    if (arrays.size() == 1 && !arrays.front().defined()) arrays = Tensors();
    for (const Tensor& array : arrays) {
      if (!array.defined()) continue;
      const std::int64_t count = count_samples(array, text("{}{}", prefix, name));
      if (count == samples) continue;
      fail<ShapeError>("{0}x and {0}{1} must have as many samples each, but have {2} and {3}.",
                       prefix, name, samples, count);
    }
  };
  check_count(batch.y, "y");
  check_count(batch.sample_weight, "sample_weight");
  if (samples == 0) fail("{}x must hold at least one sample, but holds none.", prefix);
  return batch;
}

Tensors map_samples(Tensors arrays, const std::function<Tensor(const Tensor&)>& change) {
  for (Tensor& array : arrays) {
    if (!array.defined()) continue;
    const Tensor mask = array.mask();
    array = change(array);
    if (mask.defined() && mask.rank() > 0) array = array.with_mask(change(mask));
  }
  return arrays;
}

Batch map_samples(const Batch& batch, const std::function<Tensor(const Tensor&)>& change) {
  return {map_samples(batch.x, change), map_samples(batch.y, change),
          map_samples(batch.sample_weight, change)};
}

Tensors slice_samples(const Tensors& arrays, std::int64_t first, std::int64_t last) {
  return map_samples(arrays, [&](const Tensor& array) {
    return first == 0 && last == array.shape().front() ? array : array[Slice{first, last}];
  });
}

Batch slice_samples(const Batch& batch, std::int64_t first, std::int64_t last) {
  return {slice_samples(batch.x, first, last), slice_samples(batch.y, first, last),
          slice_samples(batch.sample_weight, first, last)};
}

Tensors placeholders_for(const Tensors& x, std::int64_t samples) {
  return map_samples(x, [&](const Tensor& array) {
    return placeholder(array.shape().with(0, samples), array.dtype());
  });
}

void build_for(const Model& model, const Tensors& x, std::int64_t batch_size) {
  if (model.built()) return;
  const std::int64_t samples = std::clamp<std::int64_t>(x.front().shape().front(), 1, batch_size);
  // A training pass finds the layers that only training uses.
  const RandomStreamScope frozen(true);
  model.outputs(placeholders_for(x, samples), {.training = true});
}

Tensor declared_input(const Model& model, const Tensors& x, std::size_t index) {
  const Tensors inputs = model.input_tensors();
  if (!x.names().empty() && !inputs.empty()) {
    const std::vector<std::string>& names = model.input_names();
    index = std::find(names.begin(), names.end(), x.names()[index]) - names.begin();
  }
  return index < inputs.size() ? inputs[index] : Tensor();
}

void check_values_fit(const Model& model, const Tensors& x) {
  for (std::size_t i = 0; i < x.size(); ++i) {
    const Tensor input = declared_input(model, x, i);
    if (input.defined()) check_fits(x[i], input.dtype());
  }
}

}  // namespace cornu::internal
