#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <cornu/layers/layer.h>

namespace cornu {

/// The options of `Input` and InputLayer.
struct InputOptions {
  std::optional<std::int64_t> batch_size = {};
  DType dtype = DType::float32;
  std::string name = {};
};

/// The symbolic tensor that a model starts from. `shape` leaves out the batch axis.
Tensor Input(const Shape& shape, const InputOptions& options = {});
/// Short for `Input(shape, {.dtype = dtype})`.
Tensor Input(const Shape& shape, DType dtype);

/// The layer behind the tensor that `Input` returns.
class InputLayer : public LayerOf<InputLayer> {
 public:
  explicit InputLayer(const Shape& shape, const InputOptions& options = {});
  explicit InputLayer(Blank /*unused*/) {}

  const Shape& batch_shape() const { return batch_shape_; }
  DType dtype() const { return dtype_; }
  /// A new symbolic tensor that stands for this input.
  Tensor symbol() const;

 protected:
  void describe(Fields& fields) override;

 private:
  void describe_family(Fields& fields) override;

  Shape batch_shape_;
  DType dtype_ = DType::float32;
};

}  // namespace cornu
