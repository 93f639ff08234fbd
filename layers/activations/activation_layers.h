#pragma once

#include <optional>
#include <string>

#include <cornu/framework/integer_list.h>
#include <cornu/layers/layer.h>

namespace cornu {

namespace detail {

/// A layer that treats each value on its own.
class ElementwiseLayer : public Layer {
 protected:
  ElementwiseLayer() = default;
  explicit ElementwiseLayer(const LayerOptions& options) : Layer(options) {}

  bool supports_masking() const override { return true; }
  bool works_step_by_step(int /*rank*/) const override { return true; }
};

}  // namespace detail

/// The options of ReLU.
struct ReLUOptions {
  std::optional<double> max_value = {};
  double negative_slope = 0.0;
  double threshold = 0.0;
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// min(x, max_value) above `threshold`, and negative_slope * (x - threshold) elsewhere.
class ReLU : public LayerOf<ReLU, detail::ElementwiseLayer> {
 public:
  explicit ReLU(const ReLUOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  Tensor call(const Tensor& x) const override;

 private:
  ReLUOptions options_;
};

/// Keras 2's layer: x above `theta`, and 0 elsewhere. It is saved as the ReLU that does the same.
class ThresholdedReLU : public LayerOf<ThresholdedReLU, detail::ElementwiseLayer> {
 public:
  explicit ThresholdedReLU(double theta = 1.0, const LayerOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  Tensor call(const Tensor& x) const override;

 private:
  std::string saved_class_name() const override { return "ReLU"; }

  double theta_;
};

/// negative_slope * x below 0, and x elsewhere.
class LeakyReLU : public LayerOf<LeakyReLU, detail::ElementwiseLayer> {
 public:
  explicit LeakyReLU(double negative_slope = 0.3, const LayerOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  Tensor call(const Tensor& x) const override;

 private:
  double negative_slope_;
};

/// alpha * (exp(x) - 1) below 0, and x elsewhere.
class ELU : public LayerOf<ELU, detail::ElementwiseLayer> {
 public:
  explicit ELU(double alpha = 1.0, const LayerOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  Tensor call(const Tensor& x) const override;

 private:
  double alpha_;
};

/// The options of PReLU.
struct PReLUOptions {
  AnyInitializer alpha_initializer = "zeros";
  AnyRegularizer alpha_regularizer = {};
  AnyConstraint alpha_constraint = {};
  /// The axes, counted from 1, along which the slope is the same.
  IntegerList shared_axes = {};
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// A LeakyReLU that learns a slope for each value of a sample.
class PReLU : public LayerOf<PReLU, detail::ElementwiseLayer> {
 public:
  explicit PReLU(const PReLUOptions& options = {});

  const Weight& alpha() const { return alpha_; }

 protected:
  void describe(Fields& fields) override;
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;
  void build(const Shape& input) const override;
  Tensor call(const Tensor& x) const override;
  bool works_step_by_step(int /*rank*/) const override { return shares(1); }

 private:
  bool shares(int axis) const;

  PReLUOptions options_;
  Weight alpha_;
};

/// The options of Softmax.
struct SoftmaxOptions {
  IntegerList axis = -1;
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// The softmax over one axis or several. Where a mask runs along them, masked values get 0.
class Softmax : public LayerOf<Softmax> {
 public:
  explicit Softmax(const SoftmaxOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  Tensor call(const Tensor& x) const override;
  bool supports_masking() const override { return true; }
  bool works_step_by_step(int rank) const override;

 private:
  IntegerList axis_;
};

/// The options of ActivityRegularization.
struct ActivityRegularizationOptions {
  double l1 = 0.0;
  double l2 = 0.0;
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// Returns its input, and adds l1 * sum(|x|) + l2 * sum(x²), over the batch size, to the loss.
class ActivityRegularization : public LayerOf<ActivityRegularization, detail::ElementwiseLayer> {
 public:
  explicit ActivityRegularization(const ActivityRegularizationOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  void configured() override;
  Tensor call(const Tensor& x) const override;

 private:
  double l1_;
  double l2_;
};

}  // namespace cornu
