#pragma once

#include <map>
#include <string>
#include <string_view>

#include <cornu/framework/object.h>
#include <cornu/framework/ops.h>
#include <cornu/models/saving/internal/json.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {

/// 0, 1, 2... in float64.
inline Tensor ramp(const Shape& shape) {
  return reshape(arange(0, shape.count(), 1, DType::float64), shape);
}

inline Tensor waves(const Shape& shape) {
  return cast(2 * sin(1.7 * ramp(shape) + 0.3), DType::float32);
}

/// Twelve samples of four classes, as the targets or predictions of that kind.
inline Tensor sample(const std::string& kind) {
  const Tensor logits = waves({12, 4});
  const Tensor row = arange(12);
  const Tensor labels = (row * row + floor_divide(row, 2)) % 4;
  const std::map<std::string, Tensor> kinds = {
      {"logits", logits},
      {"softmax", softmax(logits)},
      {"sigmoid", sigmoid(logits)},
      {"unit", logits / sqrt(sum(square(logits), -1, true))},
      {"guesses", argmax(logits, -1)},
      {"ranked", top_k(logits, 4)[1]},
      {"labels", labels},
      {"one_hot", one_hot(labels, 4)},
      {"multi_hot", sin(2.9 * ramp({12, 4})) > 0},
      {"reals", 1.5 * cos(0.9 * ramp({12, 4}))}};
  return copy(cast(kinds.at(kind), DType::float32));
}

inline Tensor sample_weights() { return 1 + arange(12) % 3; }

/// The samples as three sequences of four steps, each followed by a masked step that holds `junk`.
inline Tensor as_padded_steps(const Tensor& x, double junk) {
  const Tensor steps = reshape(x, {3, 4, x.size() / 12});
  return pad(cast(steps, DType::float32), {{0, 0}, {0, 1}, {0, 0}}, {.constant_values = junk})
      .with_mask(broadcast_to(arange(5) < 4, {3, 5}));
}

/// `options` are the members of a JSON object.
template <class Base>
Handle<Base> make(const char* class_name, const std::string& options) {
  const Config config = internal::parse_json("{" + options + "}", class_name);
  return Handle<Base>::from_config(Config::map({{"class_name", class_name}, {"config", config}}));
}

/// The same object, after a save and a load.
template <class Base>
Handle<Base> reloaded(const Handle<Base>& object) {
  return Handle<Base>::from_config(internal::parse_json(internal::to_json(object.to_config()), ""));
}

}  // namespace cornu::test
