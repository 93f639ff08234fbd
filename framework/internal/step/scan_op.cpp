#include <cornu/framework/internal/step/scan_op.h>

#include <algorithm>
#include <utility>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/plan/hooks.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/internal/recurrent_op.h>
#include <cornu/framework/ops/arithmetic.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/framework/ops/reductions.h>
#include <cornu/framework/ops/shaping.h>

namespace cornu::internal {

using namespace step;

namespace {

// The op's inputs are these, the states, and then the program's operands.
enum Input : std::size_t { kSequence, kMask, kFirstState };

Tensor columns_of(const Tensor& area, const Binding& binding) {
  const Layout& whole = impl(area).layout;
  return untracked_view(area, {whole.shape.with(-1, binding.width), whole.strides, binding.column});
}

bool writes_output(const Pass& pass) {
  const auto writes = [](const Stage& stage) {
    return std::any_of(stage.instructions.begin(), stage.instructions.end(),
                       [](const Instruction& work) { return work.out.area == Area::output; });
  };
  return writes(pass.loop) || writes(pass.after);
}

/// The row area and the shared area of one pass, filled for its start.
class Areas {
 public:
  /// An undefined state is zero.
  Areas(Backend& backend, const Pass& pass, const Spec& sequence, std::span<const Tensor> states,
        std::span<const Tensor> operands)
      : rows_(uninitialized({sequence.shape[0], pass.row_width}, sequence.dtype, backend)),
        shared_(uninitialized({pass.shared.size()}, sequence.dtype, backend)) {
    backend.fill(0, view_of(rows_));
    const std::vector<float> narrow(pass.shared.begin(), pass.shared.end());
    const void* constants = narrow.data();
    if (sequence.dtype == DType::float64) constants = pass.shared.data();
    if (is_recording_plan() && shared_.size() > 0) {
      // A plan follows copies, and not uploads.
      backend.copy(view_of(Tensor::from_pointer(constants, sequence.dtype, shared_.shape())),
                   view_of(shared_));
    } else if (shared_.size() > 0) {
      backend.upload(constants, view_of(shared_).data, shared_.size() * size_of(sequence.dtype));
    }

    const auto load = [&](const Tensor& area, const std::vector<Binding>& bindings,
                          std::span<const Tensor> values) {
      for (const Binding& binding : bindings) {
        const Tensor& value = values[binding.index];
        if (value.defined()) backend.copy(view_of(value), view_of(columns_of(area, binding)));
      }
    };
    load(rows_, pass.states, states);
    load(rows_, pass.row_operands, operands);
    load(shared_, pass.shared_operands, operands);
  }

  const Tensor& rows() const { return rows_; }
  const Tensor& shared() const { return shared_; }

 private:
  Tensor rows_, shared_;
};

class ScanOp : public Op {
 public:
  ScanOp(std::shared_ptr<const Program> program, std::size_t state_count, bool reverse)
      : program_(std::move(program)), state_count_(state_count), reverse_(reverse) {}

  std::string_view name() const override { return "recurrent"; }

  void run(Forward& call) const override {
    const Pass& pass = program_->forward;
    const Tensor& x = call.inputs[kSequence];
    const Areas areas(call.backend, pass, {x.shape(), x.dtype()},
                      std::span(call.inputs).subspan(kFirstState), operands_in(call.inputs));
    PassCall walk = describe(pass, x.shape(), areas, call.inputs);
    walk.input = view_of(x);
    walk.keeps_tape = call.will_differentiate;
    const std::size_t first_state = call.outputs.size() - state_count_;
    if (first_state > 0) walk.output = view_of(call.outputs[0]);
    call.saved = call.backend.step_engine()->forward(walk);
    for (const Binding& state : pass.states) {
      call.backend.copy(view_of(columns_of(areas.rows(), state)),
                        view_of(call.outputs[first_state + state.index]));
    }
  }

  bool keeps_input(std::size_t input, const std::vector<bool>& /*wanted*/) const override {
    return input == kMask || input >= first_operand();
  }

  Tensors gradient(const Backward& call) const override {
    if (is_tracked(call.gradients)) {
      fail<UnsupportedError>(
          "The gradient of a recurrent layer on the fused path cannot be differentiated again. "
          "Set unroll = true on the layer.");
    }
    Backend& backend = current_backend();
    const Pass& pass = program_->backward;
    const Spec& sequence = call.input_specs[kSequence];
    const Areas areas(backend, pass, sequence, std::span(call.gradients).last(state_count_),
                      operands_in(call.inputs));
    PassCall walk = describe(pass, sequence.shape, areas, call.inputs);
    const Tensor incoming = call.gradients.size() > state_count_ ? output_gradient(call) : Tensor();
    walk.input = view_of(incoming);

    Tensors results;
    results.resize(call.inputs.size());
    if (writes_output(pass)) {
      results[kSequence] = uninitialized(sequence.shape, sequence.dtype, backend);
      walk.output = view_of(results[kSequence]);
    }
    walk.matrix_gradients.resize(walk.matrices.size());
    for (const Instruction& work : pass.after.instructions) {
      if (work.code != Code::outer || walk.matrix_gradients[work.index].present()) continue;
      Tensor& result = results[first_operand() + work.index];
      result = zeros({work.count, work.width}, sequence.dtype);
      walk.matrix_gradients[work.index] = view_of(result);
    }
    backend.step_engine()->backward(walk, *call.saved);

    for (const Binding& state : pass.states) {
      results[kFirstState + state.index] = columns_of(areas.rows(), state);
    }
    for (const Binding& sums : pass.gradients) {
      const std::size_t input = first_operand() + sums.index;
      const Tensor by_row = columns_of(areas.rows(), sums);
      const Tensor own = call.input_specs[input].shape.rank() == 1 ? sum(by_row, 0) : by_row;
      // An operand with a row for each of the batch may be a matrix too.
      results[input] = results[input].defined() ? results[input] + own : own;
    }
    return results;
  }

 private:
  std::size_t first_operand() const { return kFirstState + state_count_; }
  std::span<const Tensor> operands_in(const Tensors& inputs) const {
    return std::span(inputs).subspan(first_operand());
  }

  /// Copied only if the engine could not read it as it lies.
  static Tensor output_gradient(const Backward& call) {
    const auto& [shape, dtype] = call.output_specs[0];
    const Tensor& given = call.gradients[0];
    if (!given.defined()) return broadcast_to(zeros({shape.back()}, dtype), shape);
    return given.strides().back() == 1 ? given : contiguous(given);
  }

  PassCall describe(const Pass& pass, const Shape& sequence, const Areas& areas,
                    const Tensors& inputs) const {
    PassCall call{.pass = pass,
                  .batch = sequence[0],
                  .steps = sequence[1],
                  .reverse = reverse_,
                  .mask = view_of(inputs[kMask]),
                  .rows = view_of(areas.rows()),
                  .shared = view_of(areas.shared()),
                  .program = program_};
    for (const Tensor& operand : operands_in(inputs)) call.matrices.push_back(view_of(operand));
    return call;
  }

  std::shared_ptr<const Program> program_;
  std::size_t state_count_;
  bool reverse_;
};

// Made with ops, so that the tape takes each piece's gradient back to its weight.
Tensor make_operand(const Recipe& recipe, const Tensors& sources, DType dtype) {
  if (recipe.empty()) return {};
  Tensors pieces;
  for (const auto& [source, first_row, rows] : recipe) {
    const Tensor& whole = sources[source];
    pieces.push_back(rows == 0 ? whole : whole[Slice{first_row, first_row + rows}]);
  }
  return contiguous(cast(pieces.size() == 1 ? pieces[0] : concatenate(pieces, 1), dtype));
}

}  // namespace

Tensors scan(const TracedStep& traced, ProgramCache& programs, const ScanArguments& arguments) {
  const Tensor& x = arguments.x;
  const DType dtype = recurrent_kernel_dtype(x.dtype());
  Request request{.tuning = backend_of(x).step_engine()->tuning(), .wants_input = is_tracked(x)};
  request.differentiates =
      request.wants_input || is_tracked(arguments.states) || is_tracked(traced.sources);
  for (const Tensor& source : traced.sources) request.wants_source.push_back(is_tracked(source));
  const std::shared_ptr<const Program> program = programs.program_for(traced.graph, request);

  Tensors inputs = {cast(x, dtype), arguments.mask};
  if (x.strides().back() != 1) inputs[kSequence] = contiguous(inputs[kSequence]);
  if (arguments.mask.defined()) inputs[kMask] = contiguous(arguments.mask);
  std::vector<Spec> results;
  for (Value value = 0; value < traced.graph.size(); ++value) {
    const Node& node = traced.graph[value];
    if (node.code == Code::write) results.push_back({x.shape().with(2, node.width), dtype});
  }
  for (const Tensor& state : arguments.states) {
    inputs.push_back(cast(state, dtype));
    results.push_back({state.shape(), dtype});
  }
  for (const Recipe& recipe : program->operands) {
    inputs.push_back(make_operand(recipe, traced.sources, dtype));
  }
  return apply_many(ScanOp(program, arguments.states.size(), arguments.reverse), inputs, results);
}

}  // namespace cornu::internal
