#pragma once

#include <utility>

#include <cornu/framework/tensor.h>

namespace cornu {

/// A tensor or a plain number. A number takes the other operand's dtype where its kind allows,
/// so `x * 0.5` keeps a float16 `x` in float16.
class Operand {
 public:
  Operand(Tensor tensor) : tensor_(std::move(tensor)) {}
  template <Number T>
  Operand(T number) : number_(number), is_number_(true) {}

  bool is_number() const { return is_number_; }
  const Tensor& tensor() const { return tensor_; }
  Scalar number() const { return number_; }

 private:
  Tensor tensor_;
  Scalar number_ = 0;
  bool is_number_ = false;
};

}  // namespace cornu
