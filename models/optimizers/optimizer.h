#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cornu/framework/object.h>
#include <cornu/framework/tensors.h>
#include <cornu/layers/weight.h>
#include <cornu/models/optimizers/learning_rate.h>

namespace cornu {

namespace internal {
struct OptimizerState;
}

/// What every optimizer has. Its own options begin with the first of these and end with the rest.
struct OptimizerOptions {
  LearningRate learning_rate = 0.001;
  /// Before each update, w -= w * weight_decay * learning_rate.
  std::optional<double> weight_decay = {};
  /// The largest norm that each gradient may have.
  std::optional<double> clipnorm = {};
  /// The largest magnitude that each element of a gradient may have.
  std::optional<double> clipvalue = {};
  /// The largest norm that all the gradients may have together.
  std::optional<double> global_clipnorm = {};
  /// Whether to keep a moving average of each weight, for `finalize_variable_values`.
  bool use_ema = false;
  double ema_momentum = 0.99;
  /// After how many updates the averages overwrite the weights, time and again.
  std::optional<std::int64_t> ema_overwrite_frequency = {};
  /// What `scale_loss` multiplies by, and `apply` divides the gradients by.
  std::optional<double> loss_scale_factor = {};
  /// How many calls of `apply` make one update, from the mean of their gradients.
  std::optional<std::int64_t> gradient_accumulation_steps = {};
  std::string name = {};

  /// Picks these fields out of an optimizer's own options.
  template <class Options>
  static OptimizerOptions from(const Options& options) {
    return {options.learning_rate,
            options.weight_decay,
            options.clipnorm,
            options.clipvalue,
            options.global_clipnorm,
            options.use_ema,
            options.ema_momentum,
            options.ema_overwrite_frequency,
            options.loss_scale_factor,
            options.gradient_accumulation_steps,
            options.name};
  }
};

/// The weights that `weight_decay` leaves alone.
struct WeightDecayExclusions {
  std::vector<Weight> var_list = {};
  /// Words such as "bias". A weight is excluded if its name contains one.
  std::vector<std::string> var_names = {};
};

/// The base of all optimizers; derive from `OptimizerOf<YourOptimizer>`. Copying one shares it.
class Optimizer : public Object {
 public:
  static constexpr Family kFamily{"optimizer", "keras.optimizers"};

  /// Takes one step, and then applies the weights' constraints. `weights` are all or some of those
  /// it was built for; the first call builds it. A weight with an undefined gradient is left alone.
  virtual void apply(const Tensors& gradients, const std::vector<Weight>& weights) const;
  /// The loss whose gradients `apply` expects.
  virtual Tensor scale_loss(const Tensor& loss) const;
  /// With `use_ema`, overwrites `weights` with their averages. `fit` ends with it.
  virtual void finalize_variable_values(const std::vector<Weight>& weights) const;
  /// Replaces any earlier exclusions. As in Keras, files do not keep them.
  virtual void exclude_from_weight_decay(const WeightDecayExclusions& exclusions) const;

  /// Makes the state for `weights`, unless it is built.
  virtual void build(const std::vector<Weight>& weights) const;
  bool built() const;
  /// All of its state, in Keras's order: the count of calls, the learning rate unless it follows a
  /// schedule, the averages, the accumulated gradients, and then the slots.
  virtual std::vector<Weight> variables() const;

  std::string name() const;
  /// The rate of the next step. As in Keras, it is rounded to float32.
  virtual double learning_rate() const;
  /// An error if the rate follows a schedule.
  virtual void set_learning_rate(double rate) const;
  /// Empty if the rate is a number.
  virtual AnyLearningRateSchedule schedule() const { return options_.learning_rate.schedule(); }
  /// The number of updates made.
  virtual std::int64_t iterations() const;

 protected:
  /// One weight's part in a step.
  struct Update {
    Weight weight;
    Tensor gradient;  ///< Clipped, contiguous, and of the weight's dtype.
    double learning_rate = 0;
    std::int64_t step = 0;  ///< Counts from 1.
    std::size_t index = 0;  ///< The weight's place among those given to `build`.
  };

  /// A tensor that each weight is to have. Its shape is the weight's, or `shape_for` of that.
  struct Slot {
    Slot(const char* slot_name, double first_value = 0, Shape (*shape)(const Shape&) = nullptr)
        : name(slot_name), initial_value(first_value), shape_for(shape) {}

    std::string_view name;
    double initial_value;
    Shape (*shape_for)(const Shape&);
  };

  explicit Optimizer(const OptimizerOptions& options = {});

  /// Calls `add_slots` and `add_scalar` for whatever state it needs.
  virtual void build_slots() const {}
  /// Runs before the `update` calls of a step.
  virtual void begin_step(std::int64_t /*step*/) const {}
  /// Changes one weight, and its slots.
  virtual void update(const Update& u) const = 0;

  /// Gives each weight in turn all of `slots`. No two slots may have one name.
  void add_slots(std::initializer_list<Slot> slots) const;
  /// The weight's slot of that name. Undefined if there is none.
  Tensor slot(const Update& u, std::string_view name) const;
  /// Makes `variable` one number of its state. It lies on the host, so reading it is no wait.
  void add_scalar(const Weight& variable, const std::string& name, double value, DType dtype) const;
  /// Those given to `build`.
  const std::vector<Weight>& weights() const;

  void configured() override;

 private:
  friend class LossScaleOptimizer;

  void describe_family(Fields& fields) override;

  void describe_name(Fields& fields);
  void describe_learning_rate(Fields& fields);
  void describe_averaging(Fields& fields);
  std::size_t index_of(const Weight& weight, std::size_t guess) const;
  std::vector<Update> plan_updates(const Tensors& gradients,
                                   const std::vector<Weight>& weights) const;
  bool accumulate(std::vector<Update>& updates) const;
  void clip_gradients(std::vector<Update>& updates) const;
  void decay(const Update& u) const;
  void update_averages() const;

  OptimizerOptions options_;
  Shared<internal::OptimizerState> state_;
};

/// The base of an optimizer of your own: write `build_slots` and `update`.
template <class Derived>
using OptimizerOf = Implements<Derived, Optimizer>;

/// An optimizer, or the name of one.
using AnyOptimizer = Handle<Optimizer>;

}  // namespace cornu
