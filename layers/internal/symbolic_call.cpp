#include <cornu/layers/internal/symbolic_call.h>

#include <algorithm>
#include <cstdint>
#include <exception>
#include <utility>
#include <vector>

#include <cornu/framework/internal/message.h>
#include <cornu/layers/internal/keywords.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_state.h>
#include <cornu/layers/internal/node.h>
#include <cornu/layers/internal/open_sizes.h>

namespace cornu::internal {

namespace {

/// One call on placeholders.
class Trial {
 public:
  Trial(const Layer& layer, const Tensors& inputs, const CallOptions& options, const Guess& guess,
        bool second, const Probe& probe)
      : open_size_(guess.open_sizes[second ? 1 : 0]),
        guess_(guess),
        lenders_(lenders_for(guess, layer, inputs, options)) {
    // A model may have been made for fixed sizes where its inputs now have open ones.
    const LayerState& state = LayerAccess::state(layer);
    const bool recalls =
        !lenders_.empty() && state.is_model && state.built_shapes.size() == inputs.size();
    Tensors stand_ins = inputs;
    for (std::size_t i = 0; i < inputs.size(); ++i)
      stand_ins[i] = stand_in(inputs[i], recalls ? state.built_shapes[i] : Shape());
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
  std::int64_t size_for(int axis, int rank) const {
    const bool from_back = guess_.borrows == Guess::Borrows::from_back;
    for (const Shape& shape : lenders_) {
      const int place = from_back ? axis - rank + shape.rank() : axis;
      if (place >= 0 && place < shape.rank() && shape[place] != kAnySize && shape[place] != 1)
        return shape[place];
    }
    return open_size_ * (axis == 0 ? guess_.batch_scale : guess_.scale);
  }

  Tensor stand_in(const Tensor& original, const Shape& known = {}) {
    Shape shape = original.shape();
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] == kAnySize && known.rank() == shape.rank()) shape[axis] = known[axis];
      if (shape[axis] == kAnySize) shape[axis] = size_for(axis, shape.rank());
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
  Guess guess_;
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

Tensors add_node(const Layer& layer, const Tensors& inputs, const CallOptions& options,
                 const Guess& guess, const Probe& probe) {
  const Trial first(layer, inputs, options, guess, false, probe);
  const Trial second(layer, inputs, options, guess, true, probe);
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
  std::exception_ptr plainest;  // The error of the guess that borrows nothing.
  for (const Guess& guess : guesses_for(layer, inputs)) {
    try {
      return add_node(layer, inputs, options, guess, probe);
    } catch (const ValueError& error) {
      if (guess.borrows != Guess::Borrows::nothing) continue;
      const bool is_of_size = dynamic_cast<const ShapeError*>(&error) != nullptr ||
                              dynamic_cast<const IndexError*>(&error) != nullptr;
      if (!is_of_size) throw;
      plainest = std::current_exception();
    }
  }
  std::rethrow_exception(plainest);
}

}  // namespace cornu::internal
