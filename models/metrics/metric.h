#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <cornu/framework/object.h>
#include <cornu/layers/weight.h>

namespace cornu {

/// What every metric has. Each metric's own options begin with it.
struct MetricOptions {
  /// What the logs call it. By default its class in snake case.
  std::string name = {};
};

/// A measure gathered over batches; derive from `MetricOf` or `MeanMetricOf`. Copies share it.
class Metric : public Object {
 public:
  static constexpr Family kFamily{"metric", "keras.metrics"};

  /// Counts one more batch, less the steps that the mask of `y_pred` leaves out.
  void update_state(const Tensor& y_true, const Tensor& y_pred,
                    const Tensor& sample_weight = {}) const;
  /// The measure of all the batches since `reset_state`.
  virtual Tensor result() const = 0;
  /// By default, sets its variables to zero.
  virtual void reset_state() const;

  std::string name() const;
  /// The name by which it was asked for, such as "acc". Empty if it was made as an object.
  const std::string& requested_name() const { return requested_name_; }

 protected:
  explicit Metric(MetricOptions options = {});

  virtual void update(const Tensor& y_true, const Tensor& y_pred,
                      const Tensor& sample_weight) const = 0;
  /// A total that starts at zero. It is float64, as float32 stops counting at 2^24.
  Weight add_variable(const std::string& name, const Shape& shape = {}) const;

  void describe_family(Fields& fields) override;
  void requested_as(std::string_view name) override;

 private:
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

 private:
  Weight total_ = add_variable("total");
  Weight count_ = add_variable("count");
};

template <class Derived>
using MetricOf = Implements<Derived, Metric>;
template <class Derived>
using MeanMetricOf = Implements<Derived, MeanMetric>;

/// A metric, or the name of one.
using AnyMetric = Handle<Metric>;

}  // namespace cornu
