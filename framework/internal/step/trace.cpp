#include <cornu/framework/internal/step/trace.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include <cornu/framework/internal/broadcast.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops/arithmetic.h>
#include <cornu/framework/ops/reductions.h>
#include <cornu/framework/ops/shaping.h>

namespace cornu::internal {

using step::Code;
using step::Fold;
using Form = StepBuilder::Form;

namespace {

thread_local StepTrace* running = nullptr;

/// Thrown and caught within this file.
struct Refusal {
  std::string deed;
};

constexpr const char* kMixesRows = "mixes the rows of the batch, or moves them off the first axis";
constexpr std::int64_t kWidestValue = 1 << 20;
/// A product that is not by one fixed matrix is spelt out in multiplications, up to so many a row.
constexpr std::int64_t kMostTerms = 1 << 14;

struct Axis {
  std::int64_t size, stride;
};

/// The fewest axes that visit the same elements in the same order.
std::vector<Axis> merged_axes(const Layout& layout) {
  std::vector<Axis> axes;
  for (int i = 0; i < layout.shape.rank(); ++i) {
    const Axis axis{layout.shape[i], layout.strides[i]};
    if (axis.size == 1) continue;
    if (!axes.empty() && axes.back().stride == axis.size * axis.stride) {
      axes.back() = {axes.back().size * axis.size, axis.stride};
    } else {
      axes.push_back(axis);
    }
  }
  if (axes.empty()) axes.push_back({1, 1});
  return axes;
}

std::vector<int> offsets_along(const std::vector<Axis>& axes, std::int64_t first) {
  std::vector<int> offsets = {static_cast<int>(first)}, longer;
  for (const Axis& axis : axes) {
    longer.clear();
    longer.reserve(offsets.size() * axis.size);
    for (const int offset : offsets) {
      for (std::int64_t i = 0; i < axis.size; ++i) longer.push_back(offset + i * axis.stride);
    }
    offsets.swap(longer);
  }
  return offsets;
}

/// What a tensor of `dtype` makes of `number`.
double held_in(DType dtype, double number) {
  if (dtype == DType::bool_) return number != 0 ? 1 : 0;
  return is_floating(dtype) ? number : std::trunc(number);
}

bool is_traced(const Tensor& x) { return x.defined() && is_placeholder(x); }

}  // namespace

StepTrace::StepTrace(std::int64_t batch, DType dtype)
    : batch_(batch), dtype_(dtype), enclosing_(std::exchange(running, this)) {}

StepTrace::~StepTrace() { running = enclosing_; }

StepTrace::Pause::Pause() : paused_(std::exchange(running, nullptr)) {}
StepTrace::Pause::~Pause() { running = paused_; }

StepTrace* StepTrace::active() { return running; }

bool StepTrace::refuse(std::string_view deed) {
  if (running != nullptr && !running->refusal_) running->refusal_ = deed;
  return running != nullptr;
}

void StepTrace::note_stop_gradient(const Tensor& x, const Tensor& result) {
  if (running == nullptr) return;
  const auto found = running->values_.find(impl(x).id);
  if (found == running->values_.end()) return;
  step::Graph& graph = running->graph_;
  const Value whole = found->second;
  running->values_[impl(result).id] = graph.add({Code::stop_gradient, graph.width(whole), {whole}});
}

Tensor StepTrace::source(Code code, std::int64_t width, int index) {
  Tensor result = placeholder({batch_, width}, dtype_);
  if (width < 1 || width > kWidestValue) refuse(text("has an input or a state of width {}", width));
  values_[impl(result).id] = graph_.add({code, static_cast<int>(width), {}, index});
  return result;
}

void StepTrace::sink(Code code, const Tensor& result, int index) try {
  if (!refusal_) graph_.sink(code, value_of(result), index);
} catch (const Refusal& refusal) {
  refuse(refusal.deed);
}

void StepTrace::add(const Op& op, const Tensors& inputs, const Tensors& outputs) try {
  if (refusal_) return;
  StepBuilder lowered;
  const bool is_known = op.lower(lowered);
  if (lowered.form() == Form::draw) {
    throw Refusal{"draws random numbers anew at each step, as sequence_dropout does not"};
  }
  if (std::none_of(inputs.begin(), inputs.end(), is_traced)) {
    return note_constant(lowered, inputs, outputs);
  }
  if (!is_known) throw Refusal{text("uses {}", op.name())};
  if (lowered.form() == Form::view) {
    const auto found = values_.find(impl(inputs[0]).id);
    if (found == values_.end()) return;
    const Value whole = found->second;
    for (const Tensor& output : outputs) values_[impl(output).id] = whole;
    return;
  }
  check_dtypes(lowered, inputs, outputs[0].dtype());
  const Value value = lower(lowered, inputs, outputs[0]);
  values_[impl(outputs[0]).id] = value;
} catch (const Refusal& refusal) {
  refuse(refusal.deed);
}

// Numbers go into the program, so that a call need not hand them over one by one.
void StepTrace::note_constant(const StepBuilder& lowered, const Tensors& inputs,
                              const Tensors& outputs) {
  if (lowered.form() == Form::fill && outputs[0].dtype() == dtype_) {
    constants_[impl(outputs[0]).id] = lowered.value();
  }
  if (lowered.form() != Form::view || !constants_.contains(impl(inputs[0]).id)) return;
  const double number = constants_[impl(inputs[0]).id];
  for (const Tensor& output : outputs) constants_[impl(output).id] = number;
}

// A program has one dtype, so it cannot follow a step that changes its precision on purpose.
void StepTrace::check_dtypes(const StepBuilder& lowered, const Tensors& inputs, DType dtype) const {
  if (dtype == dtype_ || dtype == DType::bool_) return;
  const bool is_widened = dtype == DType::float32 && dtype_ != DType::float64;
  // Truth, and whole numbers that are counted from it, are exact in any dtype.
  const auto is_real = [](const Tensor& x) { return x.defined() && is_floating(x.dtype()); };
  const bool divides = lowered.form() == Form::binary && lowered.detail<Binary>() > Binary::minimum;
  const bool is_whole =
      dtype != DType::uint8 && !divides && std::none_of(inputs.begin(), inputs.end(), is_real);
  if (!is_widened && !is_whole) {
    throw Refusal{text("computes in {}, in a cell of dtype {}", dtype, dtype_)};
  }
}

step::Value StepTrace::lower(const StepBuilder& lowered, const Tensors& inputs,
                             const Tensor& output) {
  const Shape& shape = output.shape();
  std::vector<Value> x;
  if (lowered.form() >= Form::unary && lowered.form() <= Form::select) {
    x.reserve(inputs.size());
    for (const Tensor& input : inputs) x.push_back(value_of(input, shape));
  }
  switch (lowered.form()) {
    case Form::copy:
      if (output.dtype() != DType::bool_ || inputs[0].dtype() == DType::bool_)
        return value_of(inputs[0]);
      x.push_back(value_of(inputs[0]));
      return graph_.compare(Comparison::not_equal, x[0], graph_.constant(0));
    case Form::fill:
      return graph_.constant(held_in(output.dtype(), lowered.value()), per_row(shape.count()));
    case Form::unary:
      return graph_.unary(lowered.detail<Unary>(), x[0]);
    case Form::binary:
      if (lowered.detail<Binary>() > Binary::divide) throw Refusal{"takes a gradient"};
      return graph_.binary(lowered.detail<Binary>(), x[0], x[1]);
    case Form::compare:
      return graph_.compare(lowered.detail<Comparison>(), x[0], x[1]);
    case Form::select:
      return graph_.select(x[0], x[1], x[2]);
    case Form::concatenate:
      return lower_concatenation(lowered.detail<int>(), inputs, shape);
    case Form::product:
      x.push_back(lower_product(inputs[0], inputs[1], shape));
      if (!inputs[2].defined()) return x[0];
      return graph_.binary(Binary::add, x[0], value_of(inputs[2], shape));
    default:
      return lower_fold(lowered, inputs[0]);
  }
}

step::Value StepTrace::lower_fold(const StepBuilder& lowered, const Tensor& x) {
  Fold kind = Fold::sum_so_far;
  if (lowered.form() == Form::reduce) {
    const auto reduction = lowered.detail<Reduction>();
    if (reduction == Reduction::prod) throw Refusal{"uses prod"};
    if (reduction > Reduction::min) throw Refusal{"uses argmax or argmin"};
    kind = reduction == Reduction::max ? Fold::max : Fold::min;
    if (reduction == Reduction::sum) kind = Fold::sum;
  }
  if (x.shape()[1] > 1) per_row(x.shape()[0]);
  return graph_.fold(kind, value_of(x), static_cast<int>(x.shape()[1]),
                     static_cast<int>(x.shape()[2]));
}

step::Value StepTrace::lower_concatenation(int axis, const Tensors& parts, const Shape& shape) {
  per_row(shape.count());
  const int rounds = per_row(shape.sub(0, shape.position(axis)).count());
  std::vector<Value> values;
  for (const Tensor& part : parts) {
    if (part.size() > 0) values.push_back(value_of(part));
  }
  const Value joined = graph_.concatenate(values);
  if (rounds == 1) return joined;
  std::vector<int> columns;
  for (int round = 0; round < rounds; ++round) {
    int start = 0;
    for (const Value value : values) {
      const int size = graph_.width(value) / rounds;
      for (int i = 0; i < size; ++i) columns.push_back(start + round * size + i);
      start += graph_.width(value);
    }
  }
  return graph_.pick(joined, columns);
}

step::Value StepTrace::lower_product(const Tensor& a, const Tensor& b, const Shape& shape) {
  per_row(shape.count());
  if (a.rank() == 2 && !is_traced(b)) {
    const int depth = static_cast<int>(b.shape()[0]), width = static_cast<int>(b.shape()[1]);
    std::vector<Value> parts(per_row(a.shape()[0]));
    const Value left = value_of(a);
    const std::int64_t matrix = add_source(b, b.shape(), b.shape());
    for (int i = 0; i < std::ssize(parts); ++i) {
      parts[i] = graph_.product(graph_.slice(left, i * depth, depth), matrix, width);
    }
    return graph_.concatenate(parts);
  }
  if (per_row(shape.count()) * a.shape().back() > kMostTerms) {
    throw Refusal{
        text("has a matrix for each row, in a product of more than {} terms", kMostTerms)};
  }
  // The trace hears of these ops too.
  const Tensor spelt_out = sum(expand_dims(a, -1) * expand_dims(b, -3), -2);
  return value_of(spelt_out);
}

int StepTrace::per_row(std::int64_t count) const {
  if (count == 0) throw Refusal{"computes an empty tensor"};
  if (count % batch_ != 0) throw Refusal{kMixesRows};
  if (count / batch_ > kWidestValue) {
    throw Refusal{text("computes a tensor with more than {} elements a row", kWidestValue)};
  }
  return static_cast<int>(count / batch_);
}

step::Value StepTrace::value_of(const Tensor& x, const Shape& shape) {
  const int width = per_row(shape.count());
  if (!is_traced(x)) {
    const auto number = constants_.find(impl(x).id);
    if (number != constants_.end()) return graph_.constant(number->second, width);
    return graph_.spread(operand(x, shape), width);
  }
  const auto found = values_.find(impl(x).id);
  if (found == values_.end()) throw Refusal{"uses a tensor that no op made of its arguments"};
  return view(found->second,
              {shape, broadcast_strides(x.shape(), x.strides(), shape), impl(x).layout.offset});
}

// The view stays within rows if each row's elements lie one row of `whole` after those of the row
// before it, and the first row's lie in the first.
step::Value StepTrace::view(Value whole, const Layout& layout) {
  std::vector<Axis> axes = merged_axes(layout);
  const int width = graph_.width(whole);
  axes[0].size = per_row(axes[0].size);
  if (batch_ > 1 && axes[0].size * axes[0].stride != width) throw Refusal{kMixesRows};
  std::int64_t lowest = layout.offset, highest = layout.offset;
  for (const auto [size, stride] : axes) (stride < 0 ? lowest : highest) += (size - 1) * stride;
  if (lowest < 0 || highest >= width) throw Refusal{kMixesRows};

  std::erase_if(axes, [](const Axis& axis) { return axis.size == 1; });
  const Axis last = axes.empty() ? Axis{1, 1} : axes.back();
  if (axes.size() > 1 || (last.stride != 0 && last.stride != 1)) {
    return graph_.pick(whole, offsets_along(axes, layout.offset));
  }
  const Value read =
      graph_.slice(whole, static_cast<int>(lowest), static_cast<int>(highest - lowest + 1));
  return graph_.spread(read, static_cast<int>(last.size));
}

step::Value StepTrace::operand(const Tensor& x, const Shape& shape) {
  if (x.size() == 1) return graph_.add({Code::shared, 1, {}, add_source(x, x.shape(), {1})});
  const int width = per_row(shape.count());
  const bool repeats_by_row = x.rank() < shape.rank() || x.shape()[0] == 1 || batch_ == 1;
  if (!repeats_by_row || shape[0] % batch_ != 0) {
    return graph_.add({Code::row, width, {}, add_source(x, shape, {batch_, width})});
  }
  const Shape one_row = shape.with(0, shape[0] / batch_);
  return graph_.add({Code::shared, width, {}, add_source(x, one_row, {width})});
}

std::int64_t StepTrace::add_source(const Tensor& x, const Shape& shape, const Shape& flat) {
  for (std::int64_t i = 0; i < std::ssize(origins_); ++i) {
    const Origin& origin = origins_[i];
    if (origin.id == impl(x).id && origin.shape == shape && origin.flat == flat) return i;
  }
  const Pause pause;
  const Tensor whole = x.size() == shape.count() ? x : broadcast_to(x, shape);
  sources_.push_back(whole.shape() == flat ? whole : reshape(whole, flat));
  origins_.push_back({impl(x).id, shape, flat});
  return std::ssize(sources_) - 1;
}

}  // namespace cornu::internal
