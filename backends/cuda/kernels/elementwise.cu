#include <cornu_launch.h>

#include <cornu/backends/cuda/kernels/layout.h>
#include <cornu/backends/cuda/kernels/operations.h>
#include <cornu/backends/cuda/primitives.h>

namespace cornu::internal::cuda {
namespace {

constexpr int kPackBytes = 16;

/// What one instruction loads or stores.
template <class Stored>
struct alignas(kPackBytes) Pack {
  static constexpr int kSize = kPackBytes / sizeof(Stored);
  Stored values[kSize];
};

/// A pack to a thread, for arrays that are contiguous and aligned. The last may be part full.
template <class Stored, int kInputs, class Operation>
struct PackedMap {
  static constexpr int kSize = Pack<Stored>::kSize;

  CORNU_PORTABLE Pack<Stored> load(int input, std::int64_t first) const {
    const Stored* x = inputs[input];
    if (!repeated[input] && first + kSize <= count) {
      return *reinterpret_cast<const Pack<Stored>*>(x + first);
    }
    Pack<Stored> pack;
    CORNU_UNROLL
    for (int i = 0; i < kSize; ++i) {
      pack.values[i] = x[repeated[input] ? 0 : (first + i < count ? first + i : first)];
    }
    return pack;
  }

  CORNU_PORTABLE void operator()(std::int64_t number) const {
    const std::int64_t first = number * kSize;
    Pack<Stored> packs[kInputs], result;
    CORNU_UNROLL
    for (int input = 0; input < kInputs; ++input) packs[input] = load(input, first);
    CORNU_UNROLL
    for (int i = 0; i < kSize; ++i) {
      Real<Stored> operands[kInputs];
      for (int input = 0; input < kInputs; ++input) {
        operands[input] = convert<Real<Stored>>(packs[input].values[i]);
      }
      result.values[i] = convert<Stored>(operation(operands));
    }
    if (first + kSize <= count) {
      *reinterpret_cast<Pack<Stored>*>(out + first) = result;
      return;
    }
    CORNU_UNROLL
    for (int i = 0; i < kSize; ++i) {
      if (first + i < count) out[first + i] = result.values[i];
    }
  }

  Operation operation;
  std::int64_t count;
  Stored* out;
  const Stored* inputs[kInputs] = {};
  bool repeated[kInputs] = {};  ///< One element stands for all.
};

/// An element to a thread, for any dtype and strides.
template <class T, int kInputs, class Operation>
struct StridedMap {
  CORNU_PORTABLE void operator()(std::int64_t i) const {
    const auto at = layout[i];
    T operands[kInputs];
    for (int input = 0; input < kInputs; ++input) {
      operands[input] = arrays[input].template load<T>(at.of[input]);
    }
    arrays[kInputs].store(at.of[kInputs], operation(operands));
  }

  Operation operation;
  Layout<kInputs + 1> layout;
  Elements arrays[kInputs + 1] = {};
};

/// The inputs of one call, and then its output.
template <int kInputs>
class Mapping {
 public:
  Mapping(Context& context, const std::array<const View*, kInputs + 1>& views)
      : stream_(context.stream()), views_(views), layout_(views), out_(*views.back()) {}

  bool can_pack() const {
    for (int v = 0; v <= kInputs; ++v) {
      const bool aligned = reinterpret_cast<std::uintptr_t>(views_[v]->data) % kPackBytes == 0;
      const bool repeated = v < kInputs && layout_.has_stride(v, 0);
      if (!repeated && !(aligned && layout_.has_stride(v, 1))) return false;
    }
    return is_floating(out_.dtype);
  }

  template <class Operation>
  void packed(Operation operation) const {
    with_floating_type(out_.dtype, [&]<class Stored>(Stored) {
      PackedMap<Stored, kInputs, Operation> map{operation, out_.shape.count(),
                                                static_cast<Stored*>(out_.data)};
      for (int v = 0; v < kInputs; ++v) {
        map.inputs[v] = static_cast<const Stored*>(views_[v]->data);
        map.repeated[v] = layout_.has_stride(v, 0);
      }
      for_each(stream_, divide_up(map.count, Pack<Stored>::kSize), map);
    });
  }

  template <class Operation>
  void strided(Operation operation) const {
    with_computed_type(out_.dtype, [&]<class T>(T) {
      StridedMap<T, kInputs, Operation> map{operation, layout_};
      for (int v = 0; v <= kInputs; ++v) map.arrays[v] = *views_[v];
      for_each(stream_, out_.shape.count(), map);
    });
  }

 private:
  cudaStream_t stream_;
  std::array<const View*, kInputs + 1> views_;
  Layout<kInputs + 1> layout_;
  const View& out_;
};

}  // namespace

void unary(Context& context, Unary kind, const View& x, const View& out) {
  const Mapping<1> mapping(context, {&x, &out});
  if (mapping.can_pack()) {
    if (kind == Unary::silu) return mapping.packed(Silu());
    if (CommonUnary::takes(kind)) return mapping.packed(CommonUnary{kind});
  }
  mapping.strided(AnyUnary{kind});
}

void binary(Context& context, Binary kind, const View& a, const View& b, const View& out) {
  const Mapping<2> mapping(context, {&a, &b, &out});
  if (mapping.can_pack()) {
    if (kind == Binary::silu_gradient) return mapping.packed(SiluGradient());
    if (CommonBinary::takes(kind)) return mapping.packed(CommonBinary{kind});
  }
  mapping.strided(AnyBinary{kind});
}

}  // namespace cornu::internal::cuda
