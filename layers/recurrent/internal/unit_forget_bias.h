#pragma once

#include <cstdint>
#include <utility>

#include <cornu/framework/ops/creation.h>
#include <cornu/framework/ops/shaping.h>
#include <cornu/layers/initializers/initializer.h>

namespace cornu::internal {

/// An LSTM's bias, with ones for the forget gate.
class UnitForgetBias : public InitializerOf<UnitForgetBias> {
 public:
  explicit UnitForgetBias(AnyInitializer others) : others_(std::move(others)) {}

  Tensor operator()(const Shape& shape, DType dtype) const override {
    const std::int64_t units = shape.front() / 4;
    return concatenate(
        {(*others_)({units}, dtype), ones({units}, dtype), (*others_)({2 * units}, dtype)});
  }

 private:
  AnyInitializer others_;
};

}  // namespace cornu::internal
