#include <cornu/layers/internal/symbolic_call.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include <cornu/framework/internal/message.h>
#include <cornu/layers/convolution/window_layer.h>
#include <cornu/layers/internal/keywords.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/node.h>

namespace cornu::internal {

namespace {

/// Open sizes are found by calling twice, with other sizes in their place.
struct Guess {
  std::array<std::int64_t, 2> open_sizes;
  /// Whether a size that another argument has on that axis comes first.
  bool borrows;
};

// The first are large enough to pass through pooling, and prime, so that no reshape fits by luck.
// The last are for layers that halve a size several times, and then double it again.
constexpr std::array<Guess, 3> kGuesses = {
    {{{83, 89}, false}, {{83, 89}, true}, {{960, 1920}, true}}};

/// How many times larger the guesses must be for the windows in `layer` to fit in them, and for
/// their strides to leave the two apart.
std::int64_t window_scale(const Layer& layer, const Tensors& inputs) {
  const auto has_open_axis = [](const Tensor& x) {
    return x.rank() > 2 && std::count(x.shape().begin() + 1, x.shape().end(), kAnySize) > 0;
  };
  if (std::none_of(inputs.begin(), inputs.end(), has_open_axis)) return 1;
  // Layers side by side count as if they were in a row, so their product is bounded.
  constexpr std::int64_t kMostProduct = 256, kCellsToAWindow = 32;
  std::int64_t product = 1, largest = 1;
  for_each_layer(layer, [&](const Layer& inner) {
    const auto* windows = dynamic_cast<const detail::WindowLayer*>(&inner);
    std::int64_t scale = 1;
    for (int axis = 0; windows != nullptr && axis < windows->strides().rank(); ++axis) {
      scale = std::max({scale, windows->strides()[axis], windows->extent(axis) / kCellsToAWindow});
    }
    largest = std::max(largest, scale);
    product = std::min(product * scale, kMostProduct);
  });
  return std::max(product, largest);
}

/// One call on placeholders.
class Trial {
 public:
  Trial(const Tensors& inputs, const CallOptions& options, const Guess& guess, bool second,
        const Probe& probe)
      : open_size_(guess.open_sizes[second ? 1 : 0]) {
    if (guess.borrows) {
      // A state's axes are not those of the inputs, except for the batch.
      for (const Tensor& input : inputs) lenders_.push_back(input.shape());
      for_each_tensor(options, [&](const Tensor& tensor) {
        if (tensor.rank() > 0) lenders_.push_back(tensor.shape().sub(0, 1));
      });
    }
    Tensors stand_ins = inputs;
    for (Tensor& input : stand_ins) input = stand_in(input);
    CallOptions probed = options;
    for_each_tensor(probed, [&](Tensor& tensor) { tensor = stand_in(tensor); });
    // One of the two trains, so that sublayers which only training uses are found too.
    results_ = probe(stand_ins, probed, second);
  }

  const Tensors& results() const { return results_; }

  /// The argument, or the mask of one, that `tensor` stood in for. Undefined if there is none.
  Tensor original_of(const Tensor& tensor) const {
    for (const auto& [copy, original] : originals_) {
      if (&impl(copy) == &impl(tensor)) return original;
    }
    return {};
  }

 private:
  std::int64_t size_for(int axis) const {
    for (const Shape& shape : lenders_) {
      if (axis < shape.rank() && shape[axis] != kAnySize && shape[axis] != 1) return shape[axis];
    }
    return open_size_;
  }

  Tensor stand_in(const Tensor& original) {
    Shape shape = original.shape();
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] == kAnySize) shape[axis] = size_for(axis);
    }
    Tensor result = placeholder(shape, original.dtype());
    originals_.emplace_back(result, original);
    if (const Tensor mask = original.mask(); mask.defined()) {
      impl(result).mask = placeholder(shape.sub(0, mask.rank()), DType::bool_);
      originals_.emplace_back(result.mask(), mask);
    }
    return result;
  }

  std::int64_t open_size_;
  std::vector<Shape> lenders_;
  std::vector<std::pair<Tensor, Tensor>> originals_;
  Tensors results_;
};

/// What the two trials agree on. The rest is open.
Spec common_spec(const Tensor& a, const Tensor& b) {
  if (a.rank() != b.rank()) {
    fail<ShapeError>(
        "the rank of a result must not depend on open sizes or on training, but got both {} and "
        "{}.",
        a.shape(), b.shape());
  }
  Spec spec{a.shape(), a.dtype()};
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.shape()[axis] != b.shape()[axis]) spec.shape[axis] = kAnySize;
  }
  return spec;
}

Tensors add_node(const Layer& layer, const Tensors& inputs, const CallOptions& options, Guess guess,
                 const Probe& probe) {
  const std::int64_t scale = window_scale(layer, inputs);
  for (std::int64_t& size : guess.open_sizes) size *= scale;
  const Trial first(inputs, options, guess, false, probe);
  const Trial second(inputs, options, guess, true, probe);
  Tensors results = first.results();  // A copy keeps their names and description.
  if (results.size() != second.results().size())
    fail<StateError>("the number of results must not depend on open sizes or on training.");

  Node node{layer, inputs, options, {}};
  node.inputs.set_names({});
  for (std::size_t i = 0; i < results.size(); ++i) {
    node.results.push_back(common_spec(results[i], second.results()[i]));
    ResultMask& record = node.masks.emplace_back();
    if (const Tensor mask = results[i].mask(); mask.defined()) {
      record.passed = first.original_of(mask);
      if (!record.passed.defined()) record.own_rank = mask.rank();
    }
  }
  const Tensors symbols = symbols_for(std::move(node));
  std::copy(symbols.begin(), symbols.end(), results.begin());
  return results;
}

}  // namespace

Tensors symbolic_call(const Layer& layer, const Tensors& inputs, const CallOptions& options,
                      const Probe& probe) {
  try {
    return add_node(layer, inputs, options, kGuesses[0], probe);
  } catch (const ShapeError&) {
    for (std::size_t i = 1; i < kGuesses.size(); ++i) {
      try {
        return add_node(layer, inputs, options, kGuesses[i], probe);
      } catch (const ShapeError&) {
        continue;  // The first error is the one to report.
      }
    }
    throw;
  }
}

}  // namespace cornu::internal
