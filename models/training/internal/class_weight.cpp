#include <cornu/models/training/internal/class_weight.h>

#include <cmath>
#include <vector>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops.h>

namespace cornu::internal {

namespace {

/// Keras takes any last axis for the classes. That of class numbers for each step is not.
Tensor classes_of(const Tensor& y, const Model& model) {
  const Tensors outputs = model.output_tensors();
  const bool has_class_axis = y.rank() > 1 && (outputs.empty() || y.rank() >= outputs[0].rank());
  if (!has_class_axis) return y;
  return y.shape().back() == 1 ? squeeze(y, -1) : argmax(cast(y, DType::float32), -1);
}

}  // namespace

void check_class_weight(const std::map<std::int64_t, double>& class_weight) {
  for (const auto& [label, weight] : class_weight) {
    if (!std::isfinite(weight))
      fail("class_weight must be finite, but is {} for {}.", weight, label);
  }
}

Batch weighted_by_class(Batch batch, const std::map<std::int64_t, double>& class_weight,
                        const Model& model) {
  if (class_weight.empty()) return batch;
  if (!batch.sample_weight.empty()) {
    fail("class_weight and sample_weight cannot both be given. Multiply them into sample_weight.");
  }
  if (batch.y.size() != 1 || model.output_tensors().size() > 1) {
    fail("class_weight needs a model with one output, and its targets. Use sample_weight.");
  }
  const Tensor classes = classes_of(batch.y.front(), model);
  std::vector<double> weights = classes.to_vector<double>();
  for (double& value : weights) {
    // Padding may hold anything.
    const auto found =
        std::abs(value) < 1e18 ? class_weight.find(std::llrint(value)) : class_weight.end();
    value = found == class_weight.end() ? 1.0 : found->second;
  }
  batch.sample_weight = Tensor::from_pointer(weights.data(), classes.shape());
  return batch;
}

}  // namespace cornu::internal
