#pragma once

#include <string>

#include <cornu/models/metrics/metric.h>

// Each of these is the mean of the loss that has its name.

namespace cornu::metrics {

struct BinaryCrossentropyOptions {
  std::string name = {};
  bool from_logits = false;
  double label_smoothing = 0.0;
};

class BinaryCrossentropy : public MeanMetricOf<BinaryCrossentropy> {
 public:
  explicit BinaryCrossentropy(const BinaryCrossentropyOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;

 private:
  BinaryCrossentropyOptions options_;
};

struct CategoricalCrossentropyOptions {
  std::string name = {};
  bool from_logits = false;
  double label_smoothing = 0.0;
  int axis = -1;
};

class CategoricalCrossentropy : public MeanMetricOf<CategoricalCrossentropy> {
 public:
  explicit CategoricalCrossentropy(const CategoricalCrossentropyOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;

 private:
  CategoricalCrossentropyOptions options_;
};

struct SparseCategoricalCrossentropyOptions {
  std::string name = {};
  bool from_logits = false;
  int axis = -1;
};

class SparseCategoricalCrossentropy : public MeanMetricOf<SparseCategoricalCrossentropy> {
 public:
  explicit SparseCategoricalCrossentropy(const SparseCategoricalCrossentropyOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;

 private:
  SparseCategoricalCrossentropyOptions options_;
};

}  // namespace cornu::metrics
