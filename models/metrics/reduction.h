#pragma once

#include <string>
#include <string_view>

#include <cornu/models/losses/loss.h>
#include <cornu/models/metrics/metric.h>

namespace cornu {
namespace metrics {

/// The weighted mean of whatever it is given, for a training loop of your own.
class Mean : public MeanMetricOf<Mean> {
 public:
  explicit Mean(const MetricOptions& options = {}) : Implements(options) {}

  /// Counts `values`, less those that their mask leaves out.
  void update_state(const Tensor& values, const Tensor& sample_weight = {}) const;

 protected:
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
};

/// The weighted sum of whatever it is given.
class Sum : public MetricOf<Sum> {
 public:
  explicit Sum(const MetricOptions& options = {}) : Implements(options) {}

  /// Counts `values`, less those that their mask leaves out.
  void update_state(const Tensor& values, const Tensor& sample_weight = {}) const;
  Tensor result() const override;

 protected:
  void update(const Tensor& y_true, const Tensor& y_pred,
              const Tensor& sample_weight) const override;

 private:
  Weight total_ = add_variable("total");
};

/// The mean of a lambda or a loss. A file does not hold a lambda: compile again after loading.
class MeanMetricWrapper : public MeanMetricOf<MeanMetricWrapper> {
 public:
  explicit MeanMetricWrapper(Function fn, const MetricOptions& options = {});
  /// As in Keras, a loss given by name counts each sample, and one given as an object each batch.
  explicit MeanMetricWrapper(const Loss& loss, const MetricOptions& options = {});
  explicit MeanMetricWrapper(std::string_view loss, const MetricOptions& options = {});
  explicit MeanMetricWrapper(Blank /*unused*/) {}

  MetricDirection direction() const override;

 protected:
  void describe(Fields& fields) override;
  std::string default_name() const override;
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
  void update(const Tensor& y_true, const Tensor& y_pred,
              const Tensor& sample_weight) const override;

 private:
  void requested_as(std::string_view name) override;

  Config saved_function() const;

  Function function_;
  AnyLoss loss_;
};

}  // namespace metrics

namespace detail {

/// The base of the metrics that are the mean of a loss with no options.
class MeanOfLoss : public MeanMetric {
 public:
  MetricDirection direction() const override { return MetricDirection::down; }

 protected:
  MeanOfLoss(const MetricOptions& options, const char* loss) : MeanMetric(options), loss_(loss) {}

  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override {
    return loss_->values(y_true, y_pred);
  }

 private:
  AnyLoss loss_;
};

}  // namespace detail
}  // namespace cornu
