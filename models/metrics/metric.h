#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <cornu/framework/object.h>
#include <cornu/framework/tensors.h>
#include <cornu/layers/weight.h>

namespace cornu {

namespace internal {
struct RequestedName;
}
namespace metrics {
class Accuracy;
class MeanMetricWrapper;
}  // namespace metrics

/// What every metric has.
struct MetricOptions {
  /// What the logs call it. By default its class in snake case.
  std::string name = {};
};

/// Which way a metric moves as a model gets better.
enum class MetricDirection : std::uint8_t { unknown, up, down };

/// A measure gathered over batches; derive from `MetricOf` or `MeanMetricOf`. Copies share it.
class Metric : public Object {
 public:
  static constexpr Family kFamily{"metric", "keras.metrics"};
  /// Gives the value of each sample or step.
  using Function = std::function<Tensor(const Tensor& y_true, const Tensor& y_pred)>;

  /// What a lambda becomes: a MeanMetricWrapper.
  static Handle<Metric> from_function(const Function& function);

  /// Counts one more batch, less the steps that the mask of `y_pred` leaves out.
  void update_state(const Tensor& y_true, const Tensor& y_pred,
                    const Tensor& sample_weight = {}) const;
  /// The measure of all the batches since `reset_state`. Some metrics give one for each class or
  /// threshold.
  virtual Tensor result() const = 0;
  /// By default, sets its variables to zero.
  virtual void reset_state() const;
  /// What a callback that monitors it takes for better.
  virtual MetricDirection direction() const { return MetricDirection::unknown; }

  /// All of its state. A variable that has a value for each class is a scalar until the first
  /// batch.
  std::vector<Weight> variables() const { return *variables_; }
  /// Restores values taken from `variables`, with their shapes.
  void set_variables(const Tensors& values) const;

  std::string name() const;

 protected:
  explicit Metric(MetricOptions options = {});

  /// Adds a batch to the totals. `y_pred` carries its mask, and `sample_weight` may be undefined.
  virtual void update(const Tensor& y_true, const Tensor& y_pred,
                      const Tensor& sample_weight) const = 0;
  /// A total that starts at zero. It is float64, as float32 stops counting at 2^24.
  Weight add_variable(const std::string& name, const Shape& shape = {}) const;
  /// Adds `amount` to a total. A scalar total that is given an array takes on its shape.
  static void accumulate(const Weight& total, const Tensor& amount);
  /// Its name unless it is given one: by default its class in snake case.
  virtual std::string default_name() const;

 private:
  friend internal::RequestedName;
  friend metrics::Accuracy;
  friend metrics::MeanMetricWrapper;

  void describe_family(Fields& fields) override;
  void requested_as(std::string_view name) override;

  MetricOptions options_;
  std::string requested_name_;
  Shared<std::vector<Weight>> variables_;
};

/// A metric that is the weighted mean of a value which each sample or step has.
class MeanMetric : public Metric {
 public:
  Tensor result() const override;

 protected:
  explicit MeanMetric(const MetricOptions& options = {}) : Metric(options) {}

  /// The value of each sample or step.
  virtual Tensor call(const Tensor& y_true, const Tensor& y_pred) const = 0;
  void update(const Tensor& y_true, const Tensor& y_pred,
              const Tensor& sample_weight) const override;
  /// Takes `values` into the mean. The mask and the weights may be undefined.
  void count(const Tensor& values, const Tensor& mask, const Tensor& sample_weight) const;

 private:
  Weight total_ = add_variable("total");
  Weight count_ = add_variable("count");
};

/// The base of a metric of your own that keeps its own totals: write `update` and `result`.
template <class Derived>
using MetricOf = Implements<Derived, Metric>;
/// The base of a metric of your own that is a mean: write `call`.
template <class Derived>
using MeanMetricOf = Implements<Derived, MeanMetric>;

/// A metric, the name of one or of a loss, or a lambda.
using AnyMetric = Handle<Metric>;

}  // namespace cornu
