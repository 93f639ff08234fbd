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

namespace cornu {

/// What every optimizer has. Its own options begin with the first of these and end with the rest.
struct OptimizerOptions {
  double learning_rate = 0.001;
  /// Before each update, w -= w * weight_decay * learning_rate.
  std::optional<double> weight_decay = {};
  /// The largest norm that each gradient may have.
  std::optional<double> clipnorm = {};
  /// The largest magnitude that each element of a gradient may have.
  std::optional<double> clipvalue = {};
  /// The largest norm that all the gradients may have together.
  std::optional<double> global_clipnorm = {};
  std::string name = {};

  template <class Options>
  static OptimizerOptions from(const Options& options) {
    return {options.learning_rate, options.weight_decay,    options.clipnorm,
            options.clipvalue,     options.global_clipnorm, options.name};
  }
};

/// The base of all optimizers; derive from `OptimizerOf<YourOptimizer>`. Copying one shares it.
class Optimizer : public Object {
 public:
  static constexpr Family kFamily{"optimizer", "keras.optimizers"};

  /// Takes one step. `weights` are all or some of those it was built for; the first call builds it.
  /// A weight whose gradient is undefined is left alone.
  void apply(const Tensors& gradients, const std::vector<Weight>& weights) const;

  /// Makes the state for `weights`, unless it is built.
  void build(const std::vector<Weight>& weights) const;
  bool built() const { return state_->built; }
  /// All of its state, in Keras's order: the step count, the learning rate, and then the slots.
  std::vector<Weight> variables() const;

  std::string name() const;
  /// As in Keras, the rate is held in float32.
  double learning_rate() const;
  void set_learning_rate(double rate) const;
  /// The number of steps taken.
  std::int64_t iterations() const;

 protected:
  /// One weight's part in a step.
  struct Update {
    Weight weight;
    Tensor gradient;  ///< Clipped, contiguous, and of the weight's dtype.
    double learning_rate = 0;
    std::int64_t step = 0;  ///< Counts from 1.
    std::size_t index = 0;  ///< The weight's place among those given to `build`.
  };

  explicit Optimizer(const OptimizerOptions& options = {});

  /// Calls `add_slots` for whatever state each weight needs.
  virtual void build_slots() const {}
  virtual void update(const Update& u) const = 0;

  /// Gives each weight in turn a tensor of its own shape under each of `names`.
  void add_slots(std::initializer_list<std::string_view> names, double initial_value = 0) const;
  /// The weight's slot of that name. Undefined if there is none.
  Tensor slot(const Update& u, std::string_view name) const;

  void describe_family(Fields& fields) override;
  void configured() override;

 private:
  struct Slots {
    std::string name;
    std::vector<Weight> of_weight;
  };
  struct State {
    bool built = false;
    std::vector<Weight> weights;
    std::vector<Weight> variables;
    std::vector<Slots> slots;
  };

  void describe_learning_rate(Fields& fields);
  std::size_t index_of(const Weight& weight, std::size_t guess) const;
  std::vector<Update> plan_updates(const Tensors& gradients,
                                   const std::vector<Weight>& weights) const;
  void clip_gradients(std::vector<Update>& updates) const;

  OptimizerOptions options_;
  Weight iterations_;
  Weight learning_rate_;
  Shared<State> state_;
};

template <class Derived>
using OptimizerOf = Implements<Derived, Optimizer>;

/// An optimizer, or the name of one.
using AnyOptimizer = Handle<Optimizer>;

}  // namespace cornu
