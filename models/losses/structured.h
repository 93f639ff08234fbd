#pragma once

#include <string>

#include <cornu/layers/one_or_more.h>
#include <cornu/models/losses/loss.h>

// Losses of a whole sequence, image or batch, rather than of each step.

namespace cornu::losses {

/// `ctc_loss` of logits (batch, steps, classes) for labels (batch, labels). Class 0 is the blank,
/// and pads the labels at their end. The predictions' mask says which steps count.
class CTC : public LossOf<CTC> {
 public:
  explicit CTC(const LossOptions& options = {}) : Implements(options) { check_options(); }

 protected:
  bool spans_steps() const override { return true; }
  Tensor prepare_targets(const Tensor& y_true, const Tensor& y_pred) const override;
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
};

/// The options of Dice.
struct DiceOptions {
  std::string reduction = "sum_over_batch_size";
  std::string name = {};
  /// The axes to sum over. By default all, which makes one loss of the whole batch.
  OneOrMore<int> axis = {};
};

/// 1 - 2 * sum(y_true * y_pred) / (sum(y_true) + sum(y_pred))
class Dice : public LossOf<Dice> {
 public:
  explicit Dice(const DiceOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  bool spans_steps() const override { return true; }
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;

 private:
  DiceOptions options_;
};

/// The options of Tversky.
struct TverskyOptions {
  /// As Keras computes it, the weight of what the prediction misses.
  double alpha = 0.5;
  /// The weight of what it wrongly includes.
  double beta = 0.5;
  std::string reduction = "sum_over_batch_size";
  std::string name = {};
  /// The axes to sum over. By default all, which makes one loss of the whole batch.
  OneOrMore<int> axis = {};
};

/// Dice, with a weight for each of the two kinds of error.
class Tversky : public LossOf<Tversky> {
 public:
  explicit Tversky(const TverskyOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  bool spans_steps() const override { return true; }
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;

 private:
  TverskyOptions options_;
};

/// The options of Circle.
struct CircleOptions {
  double gamma = 80.0;
  double margin = 0.4;
  /// Whether a sample is kept from being its own partner.
  bool remove_diagonal = true;
  std::string reduction = "sum_over_batch_size";
  std::string name = {};
};

/// Pulls together a batch's unit vectors (batch, features) that have the same class number, and
/// pushes apart the rest. A sample that lacks either kind of partner does not count.
class Circle : public LossOf<Circle> {
 public:
  explicit Circle(const CircleOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  Tensor prepare_targets(const Tensor& y_true, const Tensor& y_pred) const override;
  Tensor counted_targets(const Tensor& y_true) const override;
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;

 private:
  Tensor partners(const Tensor& labels) const;

  CircleOptions options_;
};

}  // namespace cornu::losses
