#pragma once

#include <cornu/framework/ops/operand.h>

namespace cornu {

Tensor add(const Operand& a, const Operand& b);
Tensor subtract(const Operand& a, const Operand& b);
Tensor multiply(const Operand& a, const Operand& b);
/// Integers are divided as float32.
Tensor divide(const Operand& a, const Operand& b);
/// Gives 0 where `b` is 0.
Tensor divide_no_nan(const Operand& a, const Operand& b);
/// Rounds down. An integer divided by 0 gives 0.
Tensor floor_divide(const Operand& a, const Operand& b);
/// Has the sign of `b`, as in Python.
Tensor mod(const Operand& a, const Operand& b);
Tensor power(const Operand& a, const Operand& b);
/// NaN wins. Equal operands share the gradient.
Tensor maximum(const Operand& a, const Operand& b);
Tensor minimum(const Operand& a, const Operand& b);
/// The gradient passes to `x` wherever `low <= x <= high`.
Tensor clip(const Tensor& x, const Operand& low, const Operand& high);
Tensor negative(const Tensor& x);

inline Tensor operator+(const Operand& a, const Operand& b) { return add(a, b); }
inline Tensor operator-(const Operand& a, const Operand& b) { return subtract(a, b); }
inline Tensor operator*(const Operand& a, const Operand& b) { return multiply(a, b); }
inline Tensor operator/(const Operand& a, const Operand& b) { return divide(a, b); }
inline Tensor operator%(const Operand& a, const Operand& b) { return mod(a, b); }
inline Tensor operator-(const Tensor& x) { return negative(x); }

// These make `a` name a new tensor, and leave the old values alone. `assign` overwrites.
inline Tensor& operator+=(Tensor& a, const Operand& b) { return a = a + b; }
inline Tensor& operator-=(Tensor& a, const Operand& b) { return a = a - b; }
inline Tensor& operator*=(Tensor& a, const Operand& b) { return a = a * b; }
inline Tensor& operator/=(Tensor& a, const Operand& b) { return a = a / b; }

}  // namespace cornu
