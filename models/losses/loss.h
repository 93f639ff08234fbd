#pragma once

#include <functional>
#include <string>
#include <string_view>

#include <cornu/framework/object.h>
#include <cornu/framework/tensor.h>

namespace cornu {

namespace internal {
struct RequestedName;
}

/// What every loss has.
struct LossOptions {
  /// "sum_over_batch_size" or "mean", "mean_with_sample_weight", "sum", or "none".
  std::string reduction = "sum_over_batch_size";
  std::string name = {};

  /// Picks these fields out of a loss's own options.
  template <class Options>
  static LossOptions from(const Options& options) {
    return {options.reduction, options.name};
  }
};

/// The base of all losses; derive from `LossOf<YourLoss>` and write `call`.
class Loss : public Object {
 public:
  static constexpr Family kFamily{"loss", "keras.losses"};
  /// Gives the loss of each sample or step.
  using Function = std::function<Tensor(const Tensor& y_true, const Tensor& y_pred)>;

  /// What a lambda becomes: a LossFunctionWrapper.
  static Handle<Loss> from_function(const Function& function);

  /// The reduced loss. Steps that the mask of `y_pred` leaves out count for nothing.
  /// `sample_weight` holds a weight for each sample, or for each step.
  Tensor operator()(const Tensor& y_true, const Tensor& y_pred,
                    const Tensor& sample_weight = {}) const;
  /// The loss of each sample or step, with no weights and no reduction: 0 for those left out.
  Tensor values(const Tensor& y_true, const Tensor& y_pred) const;

  std::string name() const;
  const std::string& reduction() const { return options_.reduction; }

 protected:
  explicit Loss(LossOptions options = {});

  /// The loss of each sample or step.
  virtual Tensor call(const Tensor& y_true, const Tensor& y_pred) const = 0;
  /// Checks the targets, and puts them in the form that `call` takes: by default the shape and the
  /// dtype of `y_pred`.
  virtual Tensor prepare_targets(const Tensor& y_true, const Tensor& y_pred) const;
  /// Which samples or steps count, going by their prepared targets. Undefined means all.
  virtual Tensor counted_targets(const Tensor& /*y_true*/) const { return {}; }
  /// Whether `call` gives one value for each sample, or for the batch, however many steps there
  /// are. It then finds the mask on `y_pred`, and must honour it by itself.
  virtual bool spans_steps() const { return false; }
  /// Its name unless it is given one: by default its class in snake case.
  virtual std::string default_name() const;

 private:
  friend internal::RequestedName;

  void describe_family(Fields& fields) override;
  void requested_as(std::string_view name) override { requested_name_ = name; }

  struct Unreduced {
    Tensor values;
    Tensor counted;  ///< Undefined if all are.
  };

  Unreduced compute(const Tensor& y_true, const Tensor& y_pred) const;
  Tensor reduce(const Unreduced& loss, const Tensor& sample_weight) const;

  LossOptions options_;
  std::string requested_name_;
};

/// The base of a loss of your own.
template <class Derived>
using LossOf = Implements<Derived, Loss>;

/// A loss, the name of one, or a lambda.
using AnyLoss = Handle<Loss>;

}  // namespace cornu
