// Element-wise kernels that do no arithmetic: copies, casts, fills, comparisons and selection.

#include <cornu_launch.h>

#include <cmath>

#include <cornu/backends/common/arithmetic.h>
#include <cornu/backends/cuda/kernels/layout.h>
#include <cornu/backends/cuda/primitives.h>

namespace cornu::internal::cuda {
namespace {

/// An output of any dtype.
struct CastTarget {
  CastTarget(const View& view) : elements(view), real(is_floating(view.dtype)) {}

  template <class T>
  CORNU_PORTABLE void store(std::int64_t i, T value) const {
    return real ? elements.store_as_real(i, value) : elements.store_as_integer(i, value);
  }

  Elements elements;
  bool real;
};

struct Copy {
  CORNU_PORTABLE void operator()(std::int64_t i) const {
    const auto at = layout[i];
    move(x, at.of[0], out, at.of[1]);
  }

  Layout<2> layout;
  Mover move;
  const void* x;
  void* out;
};

template <class T>
struct Cast {
  CORNU_PORTABLE void operator()(std::int64_t i) const {
    const auto at = layout[i];
    out.store(at.of[1], x.load<T>(at.of[0]));
  }

  Layout<2> layout;
  Elements x;
  CastTarget out;
};

template <class T>
struct Ramp {
  CORNU_PORTABLE void operator()(std::int64_t i) const {
    const T rise = scalar::multiply(static_cast<T>(i), step);
    out.store(layout[i].of[0], step == 0 ? start : scalar::add(start, rise));
  }

  Layout<1> layout;
  T start, step;
  CastTarget out;
};

template <class T>
struct Compare {
  CORNU_PORTABLE void operator()(std::int64_t i) const {
    const auto at = layout[i];
    const T x = a.load<T>(at.of[0]), y = b.load<T>(at.of[1]);
    const bool if_equal = kind == Comparison::equal || kind == Comparison::less_equal;
    const bool if_not = kind == Comparison::not_equal || (kind != Comparison::equal && x < y);
    out[i] = static_cast<Bool>(x == y ? if_equal : if_not);
  }

  Layout<2> layout;
  Comparison kind;
  Elements a, b;
  Bool* out;
};

struct Select {
  CORNU_PORTABLE void operator()(std::int64_t i) const {
    const auto at = layout[i];
    const bool first = condition[at.of[0]] != Bool{};
    move(first ? a : b, first ? at.of[1] : at.of[2], out, i);
  }

  Layout<3> layout;
  Mover move;
  const Bool* condition;
  const void *a, *b;
  void* out;
};

}  // namespace

void copy(Context& context, const View& x, const View& out) {
  const std::int64_t count = out.shape.count();
  const Layout<2> layout({&x, &out});
  if (x.dtype != out.dtype) {
    with_computed_type(x.dtype, [&]<class T>(T) {
      for_each(context.stream(), count, Cast<T>{layout, x, out});
    });
  } else if (layout.has_stride(0, 1) && layout.has_stride(1, 1)) {
    context.copy_bytes(x.data, out.data, count * size_of(x.dtype));
  } else {
    for_each(context.stream(), count, Copy{layout, Mover(x.dtype), x.data, out.data});
  }
}

void fill(Context& context, Scalar value, const View& out) {
  const bool all_bits_clear = value.as_double() == 0 && !std::signbit(value.as_double());
  if (all_bits_clear && is_contiguous(out.shape, out.strides)) {
    return context.zero(out.data, out.shape.count() * size_of(out.dtype));
  }
  iota(context, value, 0, out);
}

void iota(Context& context, Scalar start, Scalar step, const View& out) {
  const auto launch = [&]<class T>(T first, T stride) {
    for_each(context.stream(), out.shape.count(), Ramp<T>{Layout<1>({&out}), first, stride, out});
  };
  const bool real = is_floating(out.dtype) || is_floating(start.default_dtype()) ||
                    is_floating(step.default_dtype());
  if (real) return launch(start.as_double(), step.as_double());
  launch(start.as_integer(), step.as_integer());
}

void compare(Context& context, Comparison kind, const View& a, const View& b, const View& out) {
  with_computed_type(a.dtype, [&]<class T>(T) {
    for_each(context.stream(), out.shape.count(),
             Compare<T>{Layout<2>({&a, &b}), kind, a, b, out.as<Bool>()});
  });
}

void select(Context& context, const View& condition, const View& a, const View& b,
            const View& out) {
  for_each(context.stream(), out.shape.count(),
           Select{Layout<3>({&condition, &a, &b}), Mover(out.dtype), condition.as<Bool>(), a.data,
                  b.data, out.data});
}

}  // namespace cornu::internal::cuda
