#pragma once

#include <cornu/framework/ops/operand.h>

namespace cornu {

/// a + b, element by element. The operands broadcast, as in NumPy.
Tensor add(const Operand& a, const Operand& b);
/// a - b.
Tensor subtract(const Operand& a, const Operand& b);
/// a * b, element by element; see also `matmul`.
Tensor multiply(const Operand& a, const Operand& b);
/// a / b. Integers are divided as float32.
Tensor divide(const Operand& a, const Operand& b);
/// a / b, but 0 where `b` is 0.
Tensor divide_no_nan(const Operand& a, const Operand& b);
/// a / b, rounded down. An integer divided by 0 gives 0.
Tensor floor_divide(const Operand& a, const Operand& b);
/// The remainder of a / b, which has the sign of `b`, as in Python.
Tensor mod(const Operand& a, const Operand& b);
/// `a` to the power of `b`.
Tensor power(const Operand& a, const Operand& b);
///@{
/// The larger or the smaller, element by element. NaN wins. Equal operands share the gradient.
Tensor maximum(const Operand& a, const Operand& b);
Tensor minimum(const Operand& a, const Operand& b);
///@}
/// `x`, kept between `low` and `high`. The gradient passes to `x` wherever `low <= x <= high`.
Tensor clip(const Tensor& x, const Operand& low, const Operand& high);
/// `x` with the other sign. It does not take bool.
Tensor negative(const Tensor& x);

///@{
/// Short for `add`, `subtract`, `multiply`, `divide`, `mod` and `negative`.
inline Tensor operator+(const Operand& a, const Operand& b) { return add(a, b); }
inline Tensor operator-(const Operand& a, const Operand& b) { return subtract(a, b); }
inline Tensor operator*(const Operand& a, const Operand& b) { return multiply(a, b); }
inline Tensor operator/(const Operand& a, const Operand& b) { return divide(a, b); }
inline Tensor operator%(const Operand& a, const Operand& b) { return mod(a, b); }
inline Tensor operator-(const Tensor& x) { return negative(x); }
///@}

///@{
/// Makes `a` name a new tensor, and leaves the old values alone. `Tensor::assign` overwrites.
inline Tensor& operator+=(Tensor& a, const Operand& b) { return a = a + b; }
inline Tensor& operator-=(Tensor& a, const Operand& b) { return a = a - b; }
inline Tensor& operator*=(Tensor& a, const Operand& b) { return a = a * b; }
inline Tensor& operator/=(Tensor& a, const Operand& b) { return a = a / b; }
///@}

}  // namespace cornu
