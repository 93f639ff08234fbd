#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <cornu/models/metrics/reduction.h>

namespace cornu::metrics {

/// The options of BinaryCrossentropy.
struct BinaryCrossentropyOptions {
  std::string name = {};
  bool from_logits = false;
  double label_smoothing = 0.0;
};

/// The mean of losses::BinaryCrossentropy.
class BinaryCrossentropy : public MeanMetricOf<BinaryCrossentropy> {
 public:
  explicit BinaryCrossentropy(const BinaryCrossentropyOptions& options = {});

  MetricDirection direction() const override { return MetricDirection::down; }

 protected:
  void describe(Fields& fields) override;
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;

 private:
  BinaryCrossentropyOptions options_;
};

/// The options of CategoricalCrossentropy.
struct CategoricalCrossentropyOptions {
  std::string name = {};
  bool from_logits = false;
  double label_smoothing = 0.0;
  int axis = -1;
};

/// The mean of losses::CategoricalCrossentropy.
class CategoricalCrossentropy : public MeanMetricOf<CategoricalCrossentropy> {
 public:
  explicit CategoricalCrossentropy(const CategoricalCrossentropyOptions& options = {});

  MetricDirection direction() const override { return MetricDirection::down; }

 protected:
  void describe(Fields& fields) override;
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;

 private:
  CategoricalCrossentropyOptions options_;
};

/// The options of SparseCategoricalCrossentropy.
struct SparseCategoricalCrossentropyOptions {
  std::string name = {};
  bool from_logits = false;
  /// A label that adds nothing. As in Keras, it leaves the divisor only if there are weights or a
  /// mask.
  std::optional<std::int64_t> ignore_class = {};
  int axis = -1;
};

/// The mean of losses::SparseCategoricalCrossentropy.
class SparseCategoricalCrossentropy : public MeanMetricOf<SparseCategoricalCrossentropy> {
 public:
  explicit SparseCategoricalCrossentropy(const SparseCategoricalCrossentropyOptions& options = {});

  MetricDirection direction() const override { return MetricDirection::down; }

 protected:
  void describe(Fields& fields) override;
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
  void update(const Tensor& y_true, const Tensor& y_pred,
              const Tensor& sample_weight) const override;

 private:
  SparseCategoricalCrossentropyOptions options_;
};

/// The mean of losses::KLDivergence.
class KLDivergence : public Implements<KLDivergence, detail::MeanOfLoss> {
 public:
  explicit KLDivergence(const MetricOptions& options = {}) : Implements(options, "kld") {}
};

/// The mean of losses::Poisson.
class Poisson : public Implements<Poisson, detail::MeanOfLoss> {
 public:
  explicit Poisson(const MetricOptions& options = {}) : Implements(options, "poisson") {}
};

}  // namespace cornu::metrics
