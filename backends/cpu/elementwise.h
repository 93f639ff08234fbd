#pragma once

#include <cornu/backends/cpu/kernels/span.h>
#include <cornu/framework/internal/kernel_kinds.h>
#include <cornu/framework/internal/plan/step.h>
#include <cornu/framework/internal/view.h>

namespace cornu::internal::cpu {

// As `Backend` describes them.

void iota(Scalar start, Scalar step, const View& out);
void unary(Unary kind, const View& x, const View& out);
void activate(Epilogue kind, const View& x, const View& out);
/// A kernel that can work on values of `dtype` where they lie, or null.
SpanKernel kernel_in_place(Epilogue kind, DType dtype);
void binary(Binary kind, const View& a, const View& b, const View& out);
void compare(Comparison kind, const View& a, const View& b, const View& out);
void select(const View& condition, const View& a, const View& b, const View& out);
void random(Distribution kind, RandomKey key, const View& out);
void dropout(const View& x, double rate, RandomKey key, const View& out);

}  // namespace cornu::internal::cpu
