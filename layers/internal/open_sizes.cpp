#include <cornu/layers/internal/open_sizes.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <cornu/layers/convolution/window_layer.h>
#include <cornu/layers/internal/keywords.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/operations/internal/operation.h>
#include <cornu/layers/reshaping/reshape.h>

namespace cornu::internal {

namespace {

using Borrows = Guess::Borrows;

// The first are large enough to pass through pooling, and prime, so that no reshape fits by luck.
// Then come those for layers that halve a size several times and double it again, and last those
// for layers with a longest input, such as the length of a table of positions.
constexpr std::array<Guess, 6> kGuesses = {{{{83, 89}, Borrows::nothing},
                                            {{83, 89}, Borrows::from_front},
                                            {{83, 89}, Borrows::from_back},
                                            {{960, 1920}, Borrows::from_front},
                                            {{12, 24}, Borrows::from_front},
                                            {{2, 3}, Borrows::from_front}}};

/// For each factor of a scale, so that their product cannot overflow.
constexpr std::int64_t kLargestFactor = 1 << 24;

/// What an open size of `input` must be a multiple of, for the -1 in `target` to be whole.
std::int64_t reshape_scale(const Config& target, const Shape& input) {
  Shape wanted, known;
  if (!target.is_list()) return 1;
  for (const Config& size : target.as_list()) {
    if (size.is_number() && size.as_integer() > 0) wanted.push_back(size.as_integer());
  }
  if (wanted.rank() == std::ssize(target.as_list())) return 1;
  for (const std::int64_t size : input) {
    if (size > 0) known.push_back(size);
  }
  return std::min(wanted.count() / std::gcd(wanted.count(), known.count()), kLargestFactor);
}

/// How many times larger the guesses must be for the windows and reshapes in `layer` to fit in
/// them, and for the strides to leave the two apart.
std::int64_t layer_scale(const Layer& layer) {
  // Layers side by side count as if they were in a row, so their product is bounded.
  constexpr std::int64_t kMostProduct = 256, kCellsToAWindow = 32;
  std::int64_t product = 1, largest = 1, multiple = 1;
  for_each_layer(layer, [&](const Layer& inner) {
    const auto* windows = dynamic_cast<const detail::WindowLayer*>(&inner);
    std::int64_t scale = 1;
    for (int axis = 0; windows != nullptr && axis < windows->strides().rank(); ++axis) {
      scale = std::max(
          {scale, windows->strides()[axis], window_extent(*windows, axis) / kCellsToAWindow});
    }
    largest = std::clamp(scale, largest, kLargestFactor);
    product = std::min(product * scale, kMostProduct);
    if (dynamic_cast<const Reshape*>(&inner) == nullptr || !inner.built()) return;
    const Shape& input = LayerAccess::built_shapes(inner).front();
    const std::int64_t factor =
        reshape_scale(inner.get_config().at("target_shape"), input.without(0));
    multiple = std::min(std::lcm(multiple, factor), kLargestFactor);
  });
  return std::max(product, largest) * multiple;
}

/// The largest magnitude of an integer in `value`, at any depth, and at least 1.
std::int64_t largest_in(const Config& value) {
  std::int64_t largest = 1;
  if (value.kind() == Config::Kind::integer) {
    largest = std::abs(std::clamp(value.as_integer(), -kLargestFactor, kLargestFactor));
  } else if (value.is_list()) {
    for (const Config& item : value.as_list()) largest = std::max(largest, largest_in(item));
  } else if (value.is_map()) {
    for (const std::string& key : value.keys())
      largest = std::max(largest, largest_in(value.at(key)));
  }
  return std::max<std::int64_t>(largest, 1);
}

/// The same as `layer_scale`, from the strides and positions that an operation is given.
std::int64_t operation_scale(const Operation& operation, const Tensors& inputs) {
  const Config& attributes = operation.attributes();
  if (const Config* target = attributes.find("newshape"))
    return reshape_scale(*target, inputs.front().shape());
  std::int64_t scale = 1;
  for (const char* key : {"strides", "pool_size", "size", "block_size", "shape",
                          "indices_or_sections", "sequence_length", "sequence_stride"}) {
    if (const Config* value = attributes.find(key)) scale = std::max(scale, largest_in(*value));
  }
  const bool subscripts = operation.rule().steps == Steps::subscript;
  for (const Argument& operand : operation.operands(inputs)) {
    if (subscripts || operand.value.is_list()) scale = std::max(scale, largest_in(operand.value));
  }
  return scale;
}

}  // namespace

std::vector<Guess> guesses_for(const Layer& layer, const Tensors& inputs) {
  std::int64_t open_axes = 0;
  bool only_batch = true;
  for (const Tensor& input : inputs) {
    const Shape& shape = input.shape();
    const std::int64_t open = std::count(shape.begin(), shape.end(), kAnySize);
    open_axes = std::max(open_axes, open);
    only_batch = only_batch && (open == 0 || (open == 1 && shape.front() == kAnySize));
  }
  const auto* operation = dynamic_cast<const Operation*>(&layer);
  std::int64_t scale = operation != nullptr ? operation_scale(*operation, inputs)
                       : only_batch         ? 1
                                            : layer_scale(layer);
  // The cells of a placeholder must be countable, whatever its channels.
  const std::int64_t usual = kGuesses.front().open_sizes.back();
  while (scale > 1 && std::log2(usual * scale) * static_cast<double>(open_axes) > 48) scale /= 2;

  std::vector<Guess> guesses(kGuesses.begin(), kGuesses.end());
  for (Guess& guess : guesses) {
    guess.batch_scale = operation != nullptr ? scale : 1;
    guess.scale = scale;
  }
  // A slice of an open axis is open, as the axis may end before the slice does.
  if (operation != nullptr && operation->rule().steps == Steps::subscript && !only_batch)
    guesses.insert(guesses.begin(), {{1, usual * scale}, Borrows::nothing});
  return guesses;
}

std::vector<Shape> lenders_for(const Guess& guess, const Layer& layer, const Tensors& inputs,
                               const CallOptions& options) {
  std::vector<Shape> lenders;
  if (guess.borrows == Borrows::nothing) return lenders;
  for (const Tensor& input : inputs) lenders.push_back(input.shape());
  const bool from_front = guess.borrows == Borrows::from_front;
  // A state's axes are not those of the inputs, except for the batch.
  for_each_tensor(options, [&](const Tensor& tensor) {
    if (tensor.rank() > 0) lenders.push_back(tensor.shape().sub(0, from_front ? 1 : tensor.rank()));
  });
  const auto* operation = dynamic_cast<const Operation*>(&layer);
  if (operation == nullptr || from_front) return lenders;
  for (const Argument& operand : operation->operands(inputs)) {
    if (operand.tensor.defined()) lenders.push_back(operand.tensor.shape());
  }
  return lenders;
}

}  // namespace cornu::internal
