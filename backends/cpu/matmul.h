#pragma once

#include <optional>

#include <cornu/framework/internal/kernel_kinds.h>
#include <cornu/framework/internal/plan/step.h>
#include <cornu/framework/internal/view.h>

namespace cornu::internal::cpu {

/// `Backend::matmul`: (batch, m, k) by (batch, k, n), plus an optional `bias` (n), into a
/// contiguous `out`. Inside a parallel region it runs on the calling thread alone. `activation`
/// gives the very bits that `unary` would give afterwards.
void matmul(const View& a, const View& b, const View& bias, const View& out,
            std::optional<Epilogue> activation = {});

}  // namespace cornu::internal::cpu
