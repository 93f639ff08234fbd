#pragma once

#include <string>

#include <cornu/framework/integer_list.h>
#include <cornu/layers/layer.h>
#include <cornu/layers/preprocessing/adapt_data.h>

namespace cornu {

/// The options of Normalization.
struct NormalizationOptions {
  /// The axes along which each position has statistics of its own. With none, all values share one.
  IntegerList axis = -1;
  /// Give both, or else call `adapt`.
  Tensor mean = {};
  Tensor variance = {};
  /// Whether to undo the normalisation instead.
  bool invert = false;
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// Shifts and scales features by fixed statistics, to a mean of 0 and a variance of 1.
class Normalization : public LayerOf<Normalization> {
 public:
  explicit Normalization(const NormalizationOptions& options = {});

  /// Takes the mean and the variance of `data`, less its masked steps.
  void adapt(const AdaptData& data) const;
  /// Those that were given, or else the layer's weights, once it is built.
  Tensor mean() const { return given_mean_.defined() ? given_mean_ : mean_; }
  Tensor variance() const { return given_mean_.defined() ? given_variance_ : variance_; }

 protected:
  void describe(Fields& fields) override;
  void configured() override;
  void build(const Shape& input) const override;
  Tensor call(const Tensor& x) const override;
  void moved() const override;
  bool supports_masking() const override { return true; }
  bool works_step_by_step(int rank) const override;

 private:
  Shape kept_axes(const Shape& input) const;
  Shape statistics_shape(const Shape& input) const;

  IntegerList axis_;
  Tensor given_mean_, given_variance_;
  bool invert_ = false;
  Weight mean_, variance_, count_;
  /// The given statistics, where the layer computes.
  Shared<Tensors> placed_;
};

}  // namespace cornu
