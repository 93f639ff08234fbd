#pragma once

#include <string>

#include <cornu/layers/layer.h>

namespace cornu {

/// The options of Flatten.
struct FlattenOptions {
  /// With "channels_first", axis 1 is moved to the end before flattening.
  std::string data_format = "channels_last";
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// Joins all the axes but the first into one. It ends a mask.
class Flatten : public LayerOf<Flatten> {
 public:
  explicit Flatten(const FlattenOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;
  Tensor call(const Tensor& x) const override;

 private:
  std::string data_format_;
};

}  // namespace cornu
