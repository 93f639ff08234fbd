#include <cornu/backends/cpu/step/kernels.h>

#include <cmath>

#include <cornu/backends/common/arithmetic.h>
#include <cornu/backends/cpu/element_types.h>
#include <cornu/backends/cpu/kernels/span.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cornu/backends/cpu/step/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <cornu/backends/cpu/kernels/binary-inl.h>
#include <cornu/backends/cpu/recurrent/fused/kernels/rows-inl.h>

HWY_BEFORE_NAMESPACE();
namespace cornu::internal::cpu::traced::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
namespace vm = cpu::HWY_NAMESPACE;
using fused::HWY_NAMESPACE::kLanes;
using fused::HWY_NAMESPACE::Tag;
using fused::HWY_NAMESPACE::Vector;
using step::Code;
using step::Fold;

static_assert(kLanes<float> <= step::kAlignment);

template <class T>
HWY_INLINE void store_first(std::int64_t count, Vector<T> values, T* out) {
  const Tag<T> d;
  hn::StoreU(hn::IfThenElse(hn::FirstN(d, count), values, hn::LoadU(d, out)), d, out);
}

/// Reads a row vector by vector, or one number again and again.
template <class T>
class Reader {
 public:
  HWY_INLINE Reader(const Block<T>& block, int operand, std::int64_t row, T* spare)
      : at_(block.in[operand].row(row)) {
    if (!block.work.in[operand].repeats) return;
    hn::Store(hn::Set(Tag<T>(), *at_), Tag<T>(), spare);
    at_ = spare;
    stride_ = 0;
  }

  HWY_INLINE Vector<T> next() {
    const Vector<T> values = hn::LoadU(Tag<T>(), at_);
    at_ += stride_;
    return values;
  }

 private:
  const T* at_;
  std::int64_t stride_ = kLanes<T>;
};

/// `function` takes a Reader for each of three operands, and reads those that there are.
template <int kOperands, class T, class Function>
HWY_INLINE HWY_FLATTEN void map(const Block<T>& block, const Function& function) {
  const std::int64_t width = block.work.width;
  for (std::int64_t row = 0; row < block.rows; ++row) {
    HWY_ALIGN T spare[3][kLanes<T>];
    Reader<T> a(block, 0, row, spare[0]), b(block, kOperands > 1 ? 1 : 0, row, spare[1]),
        c(block, kOperands - 1, row, spare[2]);
    T* const out = block.out.row(row);
    std::int64_t i = 0;
    for (; i + kLanes<T> <= width; i += kLanes<T>) hn::StoreU(function(a, b, c), Tag<T>(), out + i);
    if (i < width) store_first(width - i, function(a, b, c), out + i);
  }
}

template <class T>
void copy(const Block<T>& block) {
  map<1>(block, [](auto& x, auto&, auto&) HWY_ATTR { return x.next(); });
}

template <class T>
void multiply_add(const Block<T>& block) {
  map<3>(block, [](auto& a, auto& b, auto& c)
                    HWY_ATTR { return hn::MulAdd(a.next(), b.next(), c.next()); });
}

template <class T>
void select(const Block<T>& block) {
  map<3>(block, [](auto& condition, auto& a, auto& b) HWY_ATTR {
    return hn::IfThenElse(hn::Eq(condition.next(), hn::Zero(Tag<T>())), b.next(), a.next());
  });
}

template <Comparison kKind, class T>
void compare(const Block<T>& block) {
  map<2>(block, [](auto& a, auto& b, auto&) HWY_ATTR {
    const Vector<T> x = a.next(), y = b.next(), one = vm::Splat(Tag<T>(), 1);
    if constexpr (kKind == Comparison::equal) return hn::IfThenElseZero(hn::Eq(x, y), one);
    if constexpr (kKind == Comparison::not_equal) return hn::IfThenZeroElse(hn::Eq(x, y), one);
    if constexpr (kKind == Comparison::less) return hn::IfThenElseZero(hn::Lt(x, y), one);
    if constexpr (kKind == Comparison::less_equal) return hn::IfThenElseZero(hn::Le(x, y), one);
  });
}

template <bool kIsTanh, class T>
void squash(const Block<T>& block) {
  map<1>(block, [](auto& x, auto&, auto&) HWY_ATTR {
    return kIsTanh ? vm::Tanh(Tag<T>(), x.next()) : vm::Sigmoid(Tag<T>(), x.next());
  });
}

/// The kernel of the op, row by row.
template <class T>
void any_unary(const Block<T>& block) {
  const auto kind = static_cast<Unary>(block.work.kind);
  const SpanKernel kernel = unary_kernel(kind, dtype_of<T>());
  for (std::int64_t row = 0; row < block.rows; ++row) {
    const T* const x = block.in[0].row(row);
    T* const out = block.out.row(row);
    if (sizeof(T) == sizeof(double) || !needs_float64(kind)) {
      kernel({.inputs = {x}, .out = out, .count = block.work.width});
      continue;
    }
    for (int i = 0; i < block.work.width; ++i) {
      out[i] = kind == Unary::sin ? std::sin(x[i]) : std::cos(x[i]);
    }
  }
}

template <Binary kKind, class T>
HWY_INLINE Vector<T> combine(Vector<T> a, Vector<T> b) {
  if constexpr (vm::has_vector_form(kKind)) {
    return vm::Combine<kKind>(Tag<T>(), a, b);
  } else {
    const auto a_wins = kKind == Binary::maximum ? hn::Gt(a, b) : hn::Lt(a, b);
    return hn::IfThenElse(hn::Or(a_wins, hn::IsNaN(a)), a, b);
  }
}

template <Binary kKind, class T>
void binary(const Block<T>& block) {
  if constexpr (kKind < Binary::floor_divide || kKind > Binary::power) {
    map<2>(block,
           [](auto& a, auto& b, auto&) HWY_ATTR { return combine<kKind, T>(a.next(), b.next()); });
  } else {
    for (std::int64_t row = 0; row < block.rows; ++row) {
      for (int i = 0; i < block.work.width; ++i) {
        const T a = block.in[0].row(row)[block.work.in[0].repeats ? 0 : i];
        const T b = block.in[1].row(row)[block.work.in[1].repeats ? 0 : i];
        if constexpr (kKind == Binary::power) block.out.row(row)[i] = scalar::power(a, b);
        if constexpr (kKind == Binary::mod) block.out.row(row)[i] = scalar::mod(a, b);
        if constexpr (kKind == Binary::floor_divide) {
          block.out.row(row)[i] = scalar::floor_divide(a, b);
        }
      }
    }
  }
}

/// Of `count` neighbours.
template <Binary kKind, class T>
HWY_INLINE T fold_neighbours(const T* x, std::int64_t count) {
  const Tag<T> d;
  const Vector<T> neutral = kKind == Binary::add ? hn::Zero(d) : hn::Set(d, x[0]);
  // Two chains, so that each waits less for its last result.
  Vector<T> even = neutral, odd = neutral;
  std::int64_t i = 0;
  for (; i + 2 * kLanes<T> <= count; i += 2 * kLanes<T>) {
    even = combine<kKind, T>(even, hn::LoadU(d, x + i));
    odd = combine<kKind, T>(odd, hn::LoadU(d, x + i + kLanes<T>));
  }
  for (; i < count; i += kLanes<T>) {
    const auto inside = hn::FirstN(d, std::min(count - i, kLanes<T>));
    even = combine<kKind, T>(even, hn::IfThenElse(inside, hn::LoadU(d, x + i), neutral));
  }
  even = combine<kKind, T>(even, odd);
  if constexpr (kKind == Binary::add) return hn::GetLane(hn::SumOfLanes(d, even));
  HWY_ALIGN T lanes[kLanes<T>];
  hn::Store(even, d, lanes);
  T result = lanes[0];
  for (const T lane : lanes) {
    result =
        kKind == Binary::maximum ? scalar::maximum(result, lane) : scalar::minimum(result, lane);
  }
  return result;
}

template <Binary kKind, class T>
void fold(const Block<T>& block) {
  const std::int64_t count = block.work.count, inner = block.work.inner;
  for (std::int64_t row = 0; row < block.rows; ++row) {
    for (std::int64_t first = 0; first < block.work.width; first += inner) {
      const T* const x = block.in[0].row(row) + first * count;
      T* const out = block.out.row(row) + first;
      if (inner == 1) *out = fold_neighbours<kKind>(x, count);
      for (std::int64_t j = 0; inner > 1 && j < inner; j += kLanes<T>) {
        Vector<T> result = hn::LoadU(Tag<T>(), x + j);
        for (std::int64_t i = 1; i < count; ++i) {
          result = combine<kKind, T>(result, hn::LoadU(Tag<T>(), x + i * inner + j));
        }
        store_first(std::min(inner - j, kLanes<T>), result, out + j);
      }
    }
  }
}

template <class T>
void running_sum(const Block<T>& block) {
  const std::int64_t inner = block.work.inner, size = block.work.count * inner;
  const bool descends = static_cast<Fold>(block.work.kind) == Fold::sum_from_here;
  for (std::int64_t row = 0; row < block.rows; ++row) {
    for (std::int64_t first = 0; first < block.work.width; first += size) {
      const T* const x = block.in[0].row(row) + first;
      T* const out = block.out.row(row) + first;
      for (std::int64_t done = 0; done < size; ++done) {
        const std::int64_t i = descends ? size - 1 - done : done;
        out[i] = done < inner ? x[i] : x[i] + out[descends ? i + inner : i - inner];
      }
    }
  }
}

template <class T>
void mix(const Block<T>& block) {
  const int* const table = block.tables + block.work.index;
  for (std::int64_t row = 0; row < block.rows; ++row) {
    const T* const x = block.in[0].row(row);
    for (int j = 0; j < block.work.width; ++j) {
      T sum = 0;
      for (int i = table[j]; i < table[j + 1]; ++i) sum += x[table[i]];
      block.out.row(row)[j] = sum;
    }
  }
}

template <class T>
BlockKernel<T> choose_fold(Fold kind) {
  if (kind == Fold::sum) return fold<Binary::add, T>;
  if (kind == Fold::max) return fold<Binary::maximum, T>;
  return kind == Fold::min ? fold<Binary::minimum, T> : running_sum<T>;
}

template <class T>
BlockKernel<T> choose(const step::Instruction& work) {
  switch (work.code) {
    case Code::unary:
      if (static_cast<Unary>(work.kind) == Unary::tanh) return squash<true, T>;
      return static_cast<Unary>(work.kind) == Unary::sigmoid ? squash<false, T> : any_unary<T>;
    case Code::binary:
      return with_kind<Binary::silu_gradient>(
          static_cast<Binary>(work.kind),
          [](auto kind) -> BlockKernel<T> { return binary<kind(), T>; });
    case Code::compare:
      return with_kind<Comparison::less_equal>(
          static_cast<Comparison>(work.kind),
          [](auto kind) -> BlockKernel<T> { return compare<kind(), T>; });
    case Code::select:
      return select<T>;
    case Code::multiply_add:
      return multiply_add<T>;
    case Code::fold:
      return choose_fold<T>(static_cast<Fold>(work.kind));
    case Code::mix:
      return mix<T>;
    default:
      return copy<T>;
  }
}

BlockKernel<float> choose_float(const step::Instruction& work) { return choose<float>(work); }
BlockKernel<double> choose_double(const step::Instruction& work) { return choose<double>(work); }

}  // namespace
}  // namespace cornu::internal::cpu::traced::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::internal::cpu::traced {

HWY_EXPORT(choose_float);
HWY_EXPORT(choose_double);

template <>
BlockKernel<float> kernel_for(const step::Instruction& work) {
  return HWY_DYNAMIC_DISPATCH(choose_float)(work);
}

template <>
BlockKernel<double> kernel_for(const step::Instruction& work) {
  return HWY_DYNAMIC_DISPATCH(choose_double)(work);
}

}  // namespace cornu::internal::cpu::traced
#endif
