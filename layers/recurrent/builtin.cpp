#include <cornu/layers/recurrent/builtin.h>

#include <utility>

#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/ops/arithmetic.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/framework/ops/shaping.h>
#include <cornu/layers/internal/option_rules.h>
#include <cornu/layers/recurrent/internal/recurrent_access.h>
#include <cornu/layers/recurrent/internal/sequence_masks.h>
#include <cornu/layers/recurrent/internal/unit_forget_bias.h>

namespace cornu::detail {

using internal::CellKind;

namespace {

void describe_initializer(Fields& fields, const char* key, AnyInitializer& initializer) {
  fields.option(key, initializer);
  fields.check(initializer.has_value(), key, "an initializer or the name of one", Config());
}

const char* cell_name(CellKind kind) {
  if (kind == CellKind::lstm) return "lstm_cell";
  return kind == CellKind::gru ? "gru_cell" : "simple_rnn_cell";
}

}  // namespace

void CellSettings::describe(Fields& fields) {
  // Beyond this the size of the recurrent kernel would overflow.
  constexpr std::int64_t kMaxUnits = 1 << 28;
  fields.required("units", units);
  fields.check(units > 0, "units", "at least 1", units);
  fields.check(units <= kMaxUnits, "units", "at most 2^28", units);
  fields.option("activation", activation);
  if (kind != CellKind::simple_rnn) fields.option("recurrent_activation", recurrent_activation);
  fields.option("use_bias", use_bias);
  describe_initializer(fields, "kernel_initializer", kernel_initializer);
  describe_initializer(fields, "recurrent_initializer", recurrent_initializer);
  describe_initializer(fields, "bias_initializer", bias_initializer);
  if (kind == CellKind::lstm) fields.option("unit_forget_bias", unit_forget_bias);
  fields.option("kernel_regularizer", kernel_regularizer);
  fields.option("recurrent_regularizer", recurrent_regularizer);
  fields.option("bias_regularizer", bias_regularizer);
  fields.option("kernel_constraint", kernel_constraint);
  fields.option("recurrent_constraint", recurrent_constraint);
  fields.option("bias_constraint", bias_constraint);
  internal::describe_rate(fields, "dropout", dropout);
  internal::describe_rate(fields, "recurrent_dropout", recurrent_dropout);
  if (kind == CellKind::gru) fields.option("reset_after", reset_after);
  fields.option("seed", seed);
}

BuiltinCell::BuiltinCell(CellSettings settings, const LayerOptions& options)
    : Cell(options), settings_(std::move(settings)) {}

std::vector<std::int64_t> BuiltinCell::state_size() const {
  std::vector<std::int64_t> widths(settings_.kind == CellKind::lstm ? 2 : 1, units());
  return widths;
}

BuiltinCell::DropoutMasks BuiltinCell::dropout_masks(std::int64_t batch_size) const {
  if (!training()) return {};
  // As in Keras, the gates share one input mask unless there is recurrent dropout too.
  const int sets = settings_.recurrent_dropout > 0 ? gate_count(settings_.kind) : 1;
  const auto mask = [&](double rate, std::int64_t width) {
    if (rate == 0.0) return Tensor();
    return internal::SequenceMasks::next({sets, batch_size, width}, compute_dtype(), rate,
                                         **generator_, 1);
  };
  return {mask(settings_.dropout, kernel_.shape().front()),
          mask(settings_.recurrent_dropout, units())};
}

Tensors BuiltinCell::project(const Tensor& x, const Tensor& masks, const Tensor& kernel,
                             const Tensor& bias) const {
  const std::int64_t gates = kernel.shape().back() / units();
  if (!masks.defined() || masks.shape().front() == 1) {
    return split(internal::affine(masks.defined() ? x * masks[0] : x, kernel, bias), gates, -1);
  }
  Tensors products = split(kernel, gates, -1);
  const Tensors biases = bias.defined() ? split(bias, gates) : Tensors();
  for (std::int64_t gate = 0; gate < gates; ++gate) {
    products[gate] =
        internal::affine(x * masks[gate], products[gate], bias.defined() ? biases[gate] : Tensor());
  }
  return products;
}

void BuiltinCell::describe(Fields& fields) { settings_.describe(fields); }

void BuiltinCell::configured() { generator_->emplace(settings_.seed); }

void BuiltinCell::build(const Shape& input) const {
  const std::int64_t width = gate_count(settings_.kind) * units();
  add_weight(kernel_, "kernel", {input.back(), width},
             {.initializer = settings_.kernel_initializer,
              .regularizer = settings_.kernel_regularizer,
              .constraint = settings_.kernel_constraint});
  add_weight(recurrent_kernel_, "recurrent_kernel", {units(), width},
             {.initializer = settings_.recurrent_initializer,
              .regularizer = settings_.recurrent_regularizer,
              .constraint = settings_.recurrent_constraint});
  if (!settings_.use_bias) return;

  AnyInitializer initializer = settings_.bias_initializer;
  if (settings_.kind == CellKind::lstm && settings_.unit_forget_bias) {
    initializer = internal::UnitForgetBias(initializer);
  }
  const bool has_recurrent_bias = settings_.kind == CellKind::gru && settings_.reset_after;
  add_weight(bias_, "bias", has_recurrent_bias ? Shape{2, width} : Shape{width},
             {.initializer = initializer,
              .regularizer = settings_.bias_regularizer,
              .constraint = settings_.bias_constraint});
}

BuiltinRNN::BuiltinRNN(CellSettings settings, const RNNOptions& options)
    : RNN(options), settings_(std::move(settings)) {}

void BuiltinRNN::describe(Fields& fields) {
  describe_loop(fields);
  settings_.describe(fields);
}

void BuiltinRNN::configured() {
  set_cell(internal::RecurrentAccess::make_cell(
      settings_,
      {.name = cell_name(settings_.kind), .trainable = trainable(), .dtype = dtype_policy()}));
}

}  // namespace cornu::detail
