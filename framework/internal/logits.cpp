#include <cornu/framework/internal/logits.h>

#include <cornu/framework/internal/tape.h>

namespace cornu::internal {

void remember_logits(const Tensor& probabilities, const Tensor& logits,
                     std::optional<int> softmax_axis) {
  const Storage* storage = impl(logits).storage.get();
  // A user's memory can change unnoticed. Logits that have logits would make a chain that a loop
  // such as `h = sigmoid(h)` grows without end.
  if (storage == nullptr || storage->borrowed || impl(logits).logits.values.defined()) return;
  impl(probabilities).logits = {logits, softmax_axis, version_of(logits)};
}

Tensor logits_behind(const Tensor& probabilities, std::optional<int> softmax_axis) {
  const Logits& logits = impl(probabilities).logits;
  if (!logits.values.defined() || logits.softmax_axis != softmax_axis) return {};
  const bool unchanged =
      version_of(probabilities) == 0 && version_of(logits.values) == logits.values_version;
  const bool same_gradient =
      !is_source(probabilities) && tracking_depth(probabilities) == tracking_depth(logits.values);
  return unchanged && same_gradient ? logits.values : Tensor();
}

}  // namespace cornu::internal
