#include <cornu/backends/cpu/elementwise.h>

#include <cornu/backends/common/arithmetic.h>
#include <cornu/backends/cpu/copy.h>
#include <cornu/backends/cpu/cursor.h>
#include <cornu/backends/cpu/element_types.h>
#include <cornu/backends/cpu/map.h>

namespace cornu::internal::cpu {
namespace {

template <class T>
void count_up(T start, T step, const View& out) {
  const T terms[] = {start, step};
  const SpanKernel kernel = [](const Span& span) {
    const T first = static_cast<const T*>(span.settings)[0],
            stride = static_cast<const T*>(span.settings)[1];
    for (std::int64_t i = 0; i < span.count; ++i) {
      span.output<T>()[i] =
          scalar::add(first, scalar::multiply(static_cast<T>(span.position + i), stride));
    }
  };
  map(kernel, {}, {out, dtype_of<T>()}, {.settings = terms});
}

}  // namespace

void iota(Scalar start, Scalar step, const View& out) {
  if (is_floating(out.dtype) || is_floating(start.default_dtype()) ||
      is_floating(step.default_dtype())) {
    return count_up(start.as_double(), step.as_double(), out);
  }
  count_up(start.as_integer(), step.as_integer(), out);
}

void unary(Unary kind, const View& x, const View& out) {
  const DType dtype = needs_float64(kind) ? DType::float64 : computed_as(x.dtype);
  const bool is_light = kind < Unary::sqrt || kind == Unary::relu;
  const auto run = [&](const View& from, const View& to) {
    map(unary_kernel(kind, x.dtype), {{from, dtype}}, {to, dtype},
        {.grain = is_light ? kLightGrain : kHeavyGrain});
  };
  if (contiguous_count(out) > 0) return run(x, out);
  View from = x, to = out;
  sort_axes(from, to);
  run(from, to);
}

void activate(Epilogue kind, const View& x, const View& out) {
  if (const Unary* single = std::get_if<Unary>(&kind)) return unary(*single, x, out);
  map(kernel_in_place(kind, x.dtype), {{x, x.dtype}}, {out, x.dtype}, {.grain = kHeavyGrain});
}

SpanKernel kernel_in_place(Epilogue kind, DType dtype) {
  if (is_half(dtype)) return nullptr;
  const Unary* const single = std::get_if<Unary>(&kind);
  if (single == nullptr) return activation_kernel(std::get<ActivationKind>(kind), dtype);
  return needs_float64(*single) ? nullptr : unary_kernel(*single, dtype);
}

void binary(Binary kind, const View& a, const View& b, const View& out) {
  const DType dtype = computed_as(a.dtype);
  const bool is_heavy =
      (kind >= Binary::floor_divide && kind <= Binary::power) || kind == Binary::silu_gradient;
  map(binary_kernel(kind, a.dtype), {{a, dtype}, {b, dtype}}, {out, dtype},
      {.grain = is_heavy ? kHeavyGrain : kLightGrain});
}

void compare(Comparison kind, const View& a, const View& b, const View& out) {
  const DType dtype = computed_as(a.dtype);
  map(compare_kernel(kind, dtype), {{a, dtype}, {b, dtype}}, {out, DType::bool_});
}

void select(const View& condition, const View& a, const View& b, const View& out) {
  const DType dtype = out.dtype;
  map(select_kernel(dtype), {{condition, DType::bool_}, {a, dtype}, {b, dtype}}, {out, dtype});
}

void random(Distribution kind, RandomKey key, const View& out) {
  const DrawSettings settings{.key = key, .distribution = kind, .dtype = out.dtype};
  map(random_kernel(out.dtype), {}, {out, computed_as(out.dtype)}, {kHeavyGrain, &settings});
}

void dropout(const View& x, double rate, RandomKey key, const View& out) {
  const DrawSettings settings{.key = key, .rate = rate};
  const DType dtype = computed_as(x.dtype);
  map(dropout_kernel(dtype), {{x, dtype}}, {out, dtype}, {kHeavyGrain, &settings});
}

}  // namespace cornu::internal::cpu
