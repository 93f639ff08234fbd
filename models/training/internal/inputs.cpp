#include <cornu/models/training/internal/inputs.h>

#include <algorithm>
#include <limits>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/ops.h>

namespace cornu::internal {

namespace {

template <class T>
void check_range(const Tensor& data, DType dtype) {
  // Reals are truncated, so the first that does not fit is a whole step beyond the limit.
  const double low = static_cast<double>(std::numeric_limits<T>::min()) - 1;
  const double high = static_cast<double>(std::numeric_limits<T>::max()) + 1;
  for (const double value : {min(data).item(), max(data).item()}) {
    if (value > low && value < high) continue;
    fail("x holds {}, which does not fit the model's {} input. Give the Input a wider dtype.",
         value, dtype);
  }
}

void check_fits(const Tensor& data, DType dtype) {
  const DType given = data.dtype();
  if (!is_integer(dtype) || given == DType::bool_ || data.size() == 0) return;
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

Tensor slice_samples(const Tensor& array, std::int64_t first, std::int64_t last) {
  if (!array.defined() || (first == 0 && last == array.shape().front())) return array;
  Tensor samples = array[Slice{first, last}];
  const Tensor mask = array.mask();
  if (!mask.defined() || mask.rank() == 0) return samples;
  return samples.with_mask(mask[Slice{first, last}]);
}

Tensors slice_samples(const Tensors& arrays, std::int64_t first, std::int64_t last) {
  Tensors slices;
  for (const Tensor& array : arrays) slices.push_back(slice_samples(array, first, last));
  return slices;
}

Tensors placeholders_for(const Tensors& x, std::int64_t samples) {
  Tensors stand_ins;
  for (const Tensor& array : x) {
    stand_ins.push_back(placeholder(array.shape().with(0, samples), array.dtype()));
  }
  return stand_ins;
}

void prepare_for(const Model& model, const Tensors& x, std::int64_t batch_size) {
  if (!model.built()) {
    const std::int64_t samples = std::clamp<std::int64_t>(x.front().shape().front(), 1, batch_size);
    model.outputs(placeholders_for(x, samples), {.training = false});
  }
  const Tensors inputs = model.input_tensors();
  if (x.size() != inputs.size()) {
    fail("x must hold one tensor for each input of the model \"{}\", which has {}, but holds {}.",
         model.name(), inputs.size(), x.size());
  }
  for (std::size_t i = 0; i < x.size(); ++i) check_fits(x[i], inputs[i].dtype());
}

}  // namespace cornu::internal
