#include <cornu/models/optimizers/adagrad.h>

#include <algorithm>
#include <cmath>

#include <cornu/framework/ops.h>
#include <cornu/layers/internal/option_rules.h>

namespace cornu {

using internal::describe_non_negative;

namespace {

void blend_in(const Tensor& running_mean, const Tensor& value, double kept) {
  running_mean.assign(kept * running_mean + (1 - kept) * value);
}

Tensor root_mean_square(const Tensor& x) { return sqrt(mean(square(x))); }

// Keras's files hold two unused scalars for a weight that is no matrix.
Shape rows_of(const Shape& shape) { return shape.rank() < 2 ? Shape{} : shape.without(-1); }
Shape columns_of(const Shape& shape) { return shape.rank() < 2 ? Shape{} : shape.without(-2); }

}  // namespace

Adagrad::Adagrad(const AdagradOptions& options)
    : Implements(OptimizerOptions::from(options)), options_(options) {
  check_options();
}

void Adagrad::describe(Fields& fields) {
  if (fields.loading() || old_epsilon_) fields.option("cornu_old_epsilon", old_epsilon_);
  describe_non_negative(fields, "initial_accumulator_value", options_.initial_accumulator_value);
  describe_non_negative(fields, "epsilon", options_.epsilon);
}

void Adagrad::build_slots() const {
  add_slots({Slot("accumulator", options_.initial_accumulator_value)});
}

void Adagrad::update(const Update& u) const {
  const Tensor total = slot(u, "accumulator");
  total.assign(total + square(u.gradient));
  const Tensor root =
      old_epsilon_ ? sqrt(total) + options_.epsilon : sqrt(total + options_.epsilon);
  u.weight -= u.learning_rate * u.gradient / root;
}

Adadelta::Adadelta(const AdadeltaOptions& options)
    : Implements(OptimizerOptions::from(options)), options_(options) {
  check_options();
}

void Adadelta::describe(Fields& fields) {
  internal::describe_fraction(fields, "rho", options_.rho);
  describe_non_negative(fields, "epsilon", options_.epsilon);
}

void Adadelta::build_slots() const { add_slots({"accumulated_grad", "accumulated_delta_var"}); }

void Adadelta::update(const Update& u) const {
  const Tensor gradients = slot(u, "accumulated_grad");
  const Tensor steps = slot(u, "accumulated_delta_var");
  blend_in(gradients, square(u.gradient), options_.rho);
  const Tensor step =
      sqrt(steps + options_.epsilon) * u.gradient / sqrt(gradients + options_.epsilon);
  blend_in(steps, square(step), options_.rho);
  u.weight -= u.learning_rate * step;
}

Adafactor::Adafactor(const AdafactorOptions& options)
    : Implements(OptimizerOptions::from(options)), options_(options) {
  check_options();
}

void Adafactor::describe(Fields& fields) {
  fields.option("beta_2_decay", options_.beta_2_decay);
  fields.check(options_.beta_2_decay <= 0, "beta_2_decay", "at most 0", options_.beta_2_decay);
  describe_non_negative(fields, "epsilon_1", options_.epsilon_1);
  describe_non_negative(fields, "epsilon_2", options_.epsilon_2);
  internal::describe_positive(fields, "clip_threshold", options_.clip_threshold);
  fields.option("relative_step", options_.relative_step);
}

void Adafactor::build_slots() const {
  add_slots({Slot("rows", 0, rows_of), Slot("columns", 0, columns_of), "velocity"});
}

void Adafactor::update(const Update& u) const {
  const auto step = static_cast<double>(u.step);
  const double kept = 1 - std::pow(step, options_.beta_2_decay);
  const Tensor squares = square(u.gradient) + options_.epsilon_1;
  const Tensor v = slot(u, "velocity");
  if (u.weight.rank() < 2) {
    blend_in(v, squares, kept);
  } else {
    const Tensor rows = slot(u, "rows");
    const Tensor columns = slot(u, "columns");
    blend_in(rows, mean(squares, -1), kept);
    blend_in(columns, mean(squares, -2), kept);
    v.assign(expand_dims(rows / mean(rows, -1, true), -1) * expand_dims(columns, -2));
  }
  // Where a row and a column both had no gradient, `v` underflows to 0.
  const Tensor direction = divide_no_nan(u.gradient, sqrt(v));
  const Tensor excess = maximum(root_mean_square(direction) / options_.clip_threshold, 1);
  const double rate = std::min(u.learning_rate, 1 / std::sqrt(step));
  u.weight -= maximum(root_mean_square(u.weight), options_.epsilon_2) * rate * (direction / excess);
}

Ftrl::Ftrl(const FtrlOptions& options)
    : Implements(OptimizerOptions::from(options)), options_(options) {
  check_options();
}

void Ftrl::describe(Fields& fields) {
  fields.option("learning_rate_power", options_.learning_rate_power);
  fields.check(options_.learning_rate_power <= 0, "learning_rate_power", "at most 0",
               options_.learning_rate_power);
  describe_non_negative(fields, "initial_accumulator_value", options_.initial_accumulator_value);
  describe_non_negative(fields, "l1_regularization_strength", options_.l1_regularization_strength);
  describe_non_negative(fields, "l2_regularization_strength", options_.l2_regularization_strength);
  describe_non_negative(fields, "l2_shrinkage_regularization_strength",
                        options_.l2_shrinkage_regularization_strength);
  describe_non_negative(fields, "beta", options_.beta);
}

void Ftrl::build_slots() const {
  add_slots({Slot("accumulator", options_.initial_accumulator_value), "linear"});
}

void Ftrl::update(const Update& u) const {
  // The rule divides by the rate, which a warm-up starts at 0.
  if (u.learning_rate == 0) return;
  const Tensor total = slot(u, "accumulator");
  const Tensor linear = slot(u, "linear");
  const Tensor before = power(total, -options_.learning_rate_power);
  total.assign(total + square(u.gradient));
  const Tensor after = power(total, -options_.learning_rate_power);
  const Tensor shrunk = u.gradient + 2 * options_.l2_shrinkage_regularization_strength * u.weight;
  linear.assign(linear + (shrunk - (after - before) / u.learning_rate * u.weight));
  const double l1 = options_.l1_regularization_strength;
  const double l2 = options_.l2_regularization_strength + options_.beta / (2 * u.learning_rate);
  u.weight.assign((clip(linear, -l1, l1) - linear) / (after / u.learning_rate + 2 * l2));
}

}  // namespace cornu
