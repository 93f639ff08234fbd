#include <cornu/framework/internal/recurrent_op.h>

#include <array>
#include <cstddef>
#include <vector>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/op.h>
#include <cornu/framework/internal/plan/hooks.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/ops/creation.h>

namespace cornu::internal {

namespace {

// The op's inputs are the sequence, the mask, and then the operands of each direction.
enum Input : std::size_t { kSequence, kMask, kFirstOperand };
enum Slot : std::size_t {
  kKernel,
  kRecurrentKernel,
  kBias,
  kInitialH,
  kInitialC,
  kInputDropout,
  kRecurrentDropout,
  kSlotCount,
};

constexpr std::size_t input_at(int direction, Slot slot) {
  return kFirstOperand + direction * kSlotCount + slot;
}

class RecurrentOp : public Op {
 public:
  RecurrentOp(Path path, const RecurrentSpec& spec, std::span<const RecurrentOperands> directions)
      : path_(path), spec_(spec), count_(static_cast<int>(directions.size())) {
    for (int d = 0; d < count_; ++d) {
      reverse_[d] = directions[d].reverse;
      flip_[d] = directions[d].flip_output && spec.return_sequences;
    }
  }

  std::string_view name() const override { return "recurrent"; }

  std::vector<Spec> results(const Tensor& x) const {
    const Shape sequence = x.shape().with(2, count_ * spec_.units);
    std::vector<Spec> specs(state_at(count_), {{x.shape()[0], spec_.units}, x.dtype()});
    specs[0].shape = spec_.return_sequences ? sequence : sequence.without(1);
    return specs;
  }

  void run(Forward& call) const override {
    call.saved =
        call.backend.recurrent(describe(call.inputs, call.outputs, call.will_differentiate));
  }

  bool keeps_input(std::size_t /*input*/, const std::vector<bool>& /*wanted*/) const override {
    return true;
  }
  bool keeps_outputs() const override { return true; }

  Tensors gradient(const Backward& call) const override {
    if (is_tracked(call.gradients)) {
      fail<UnsupportedError>(
          "The gradient of a recurrent layer on the {} path cannot be differentiated again. "
          "Set unroll = true on the layer.",
          path_);
    }
    Backend& backend = backend_of(call.inputs[kSequence]);
    Tensors results;
    results.resize(call.inputs.size());
    const auto result_for = [&](std::size_t input) {
      if (!call.wanted[input]) return View();
      const Tensor& like = call.inputs[input];
      results[input] = uninitialized(like.shape(), like.dtype(), backend);
      return view_of(results[input]);
    };

    const Tensors given = readable(call.gradients);
    RecurrentGradients gradients;
    gradients.input = result_for(kSequence);
    for (int d = 0; d < count_; ++d) {
      RecurrentDirectionGradients& direction = gradients.directions[d];
      if (given[0].defined()) direction.output = part_of(given[0], d);
      direction.final_h = view_of(given[state_at(d)]);
      if (has_c()) direction.final_c = view_of(given[state_at(d) + 1]);
      direction.kernel = result_for(input_at(d, kKernel));
      direction.recurrent_kernel = result_for(input_at(d, kRecurrentKernel));
      direction.bias = result_for(input_at(d, kBias));
      direction.initial_h = result_for(input_at(d, kInitialH));
      direction.initial_c = result_for(input_at(d, kInitialC));
    }
    backend.recurrent_gradient(describe(call.inputs, call.outputs, true), *call.saved, gradients);
    return results;
  }

 private:
  bool has_c() const { return spec_.cell == CellKind::lstm; }
  /// Where a direction's states start among the outputs.
  std::size_t state_at(int direction) const { return 1 + direction * (has_c() ? 2 : 1); }

  /// A direction's columns of the joint output, or of its gradient, indexed by the input's step.
  View part_of(const Tensor& joint, int direction) const {
    View view = view_of(joint);
    std::int64_t offset = direction * spec_.units;
    view.shape[-1] = spec_.units;
    if (flip_[direction]) {
      offset += (view.shape[1] - 1) * view.strides[1];
      view.strides[1] = -view.strides[1];
    }
    view.data = view.as<std::byte>() + offset * static_cast<std::int64_t>(size_of(view.dtype));
    return view;
  }

  /// The outputs' gradients, copied only where the backend could not read them as they lie.
  static Tensors readable(Tensors gradients) {
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      Tensor& gradient = gradients[i];
      if (!gradient.defined() || (i == 0 && gradient.strides().back() == 1)) continue;
      gradient = contiguous(gradient);
    }
    return gradients;
  }

  RecurrentCall describe(const Tensors& inputs, const Tensors& outputs,
                         bool will_differentiate) const {
    RecurrentCall call;
    call.path = path_;
    call.spec = spec_;
    call.input = view_of(inputs[kSequence]);
    call.mask = view_of(inputs[kMask]);
    call.direction_count = count_;
    call.will_differentiate = will_differentiate;
    for (int d = 0; d < count_; ++d) {
      const auto operand = [&](Slot slot) { return view_of(inputs[input_at(d, slot)]); };
      call.directions[d] = {
          .reverse = reverse_[d],
          .kernel = operand(kKernel),
          .recurrent_kernel = operand(kRecurrentKernel),
          .bias = operand(kBias),
          .initial_h = operand(kInitialH),
          .initial_c = operand(kInitialC),
          .input_dropout = operand(kInputDropout),
          .recurrent_dropout = operand(kRecurrentDropout),
          .output = part_of(outputs[0], d),
          .final_h = view_of(outputs[state_at(d)]),
          .final_c = has_c() ? view_of(outputs[state_at(d) + 1]) : View(),
      };
    }
    return call;
  }

  Path path_;
  RecurrentSpec spec_;
  int count_;
  std::array<bool, 2> reverse_ = {}, flip_ = {};
};

Tensor as_kernel_input(const Tensor& tensor, DType dtype) {
  return tensor.defined() ? contiguous(cast(tensor, dtype)) : Tensor();
}

/// Keeps the widened copy of a half weight, so that what a backend packs from it is kept too.
Tensor as_kernel_weight(const Tensor& weight, DType dtype) {
  const bool is_widened = weight.defined() && weight.dtype() != dtype && !is_placeholder(weight);
  const View view = is_widened && !is_tracked(weight) ? view_of(weight) : View();
  if (view.cache == nullptr || !weight.is_contiguous()) return as_kernel_input(weight, dtype);

  plan_depends_on(weight);
  const ContextScope made_once(&ThreadContext::recording, nullptr);
  const PackedCache::Key key = {-2, static_cast<std::int64_t>(impl(weight).id)};
  std::shared_ptr<const void> kept = view.cache->find(view.version, key);
  if (!kept) {
    kept = std::make_shared<const Tensor>(as_kernel_input(weight, dtype));
    view.cache->insert(view.version, key, kept);
  }
  return *static_cast<const Tensor*>(kept.get());
}

}  // namespace

DType recurrent_kernel_dtype(DType dtype) {
  return dtype == DType::float64 ? DType::float64 : DType::float32;
}

Tensors recurrent(Path path, const RecurrentSpec& spec, const Tensor& x, const Tensor& mask,
                  std::span<const RecurrentOperands> directions) {
  if (x.rank() != 3 || x.size() == 0) {
    fail<ShapeError>("The {} path needs a (batch, steps, features) that is not empty, but got {}.",
                     path, x.shape());
  }
  const DType dtype = recurrent_kernel_dtype(x.dtype());
  Tensors inputs;
  inputs.reserve(kFirstOperand + directions.size() * kSlotCount);
  inputs.push_back(as_kernel_input(x, dtype));
  inputs.push_back(as_kernel_input(mask, DType::bool_));
  for (const RecurrentOperands& d : directions) {
    for (const Tensor* weight : {&d.kernel, &d.recurrent_kernel, &d.bias}) {
      inputs.push_back(as_kernel_weight(*weight, dtype));
    }
    for (const Tensor* operand :
         {&d.initial_h, &d.initial_c, &d.input_dropout, &d.recurrent_dropout}) {
      inputs.push_back(as_kernel_input(*operand, dtype));
    }
  }
  const RecurrentOp op(path, spec, directions);
  Tensors outputs = apply_many(op, inputs, op.results(inputs[kSequence]));
  for (Tensor& output : outputs) output = cast(output, x.dtype());
  return outputs;
}

}  // namespace cornu::internal
