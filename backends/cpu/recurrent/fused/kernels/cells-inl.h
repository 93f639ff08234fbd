// The equations of the cells, each beside its gradient.

#if defined(CORNU_FUSED_CELLS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CORNU_FUSED_CELLS_INL_H
#undef CORNU_FUSED_CELLS_INL_H
#else
#define CORNU_FUSED_CELLS_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <type_traits>

#include <cornu/backends/cpu/recurrent/fused/kernels/activations-inl.h>
#include <cornu/backends/cpu/recurrent/fused/kernels/rows-inl.h>

HWY_BEFORE_NAMESPACE();
namespace cornu::internal::cpu::fused::HWY_NAMESPACE {

struct Forward {};
struct Backward {};

/// One vector of units in one row, with `act` and `gate` as the two activations.
template <class T, class Activation, class GateActivation>
struct Units {
  using V = Vector<T>;

  Activation act;
  GateActivation gate;
  T* record;
  T* h;
  T* c;
  std::int64_t block_width;
  std::int64_t previous_h;
  std::int64_t remaining;  ///< Lanes from this one on are padding.

  static HWY_INLINE V get(const T* from) { return hn::Load(Tag<T>(), from); }
  static HWY_INLINE void put(T* to, V value) { hn::Store(value, Tag<T>(), to); }
  static HWY_INLINE V zero() { return hn::Zero(Tag<T>()); }

  HWY_INLINE V operator[](std::int64_t block) const { return get(record + block * block_width); }
  HWY_INLINE void save(std::int64_t block, V value) const {
    put(record + block * block_width, value);
  }
  /// Gradients are summed over whole blocks, so their padding must be zero.
  HWY_INLINE void save_gradient(std::int64_t block, V value) const {
    if (remaining < kLanes<T>) value = hn::IfThenElseZero(hn::FirstN(Tag<T>(), remaining), value);
    save(block, value);
  }
  /// Applies `function`, and keeps in `block` what its `recall` needs.
  template <class Function>
  HWY_INLINE V activate(const Function& function, std::int64_t block, V input) const {
    const V result = function(input);
    save(block, Function::kRecallsFromResult ? result : input);
    return result;
  }
  HWY_INLINE V take_h() const {
    const V value = get(h);
    save(previous_h, value);
    return value;
  }
};

// A gated cell is two stages, each a loop of its own. In one loop, each vector is such a long chain
// of dependent instructions that the processor cannot overlap it with the next.

/// h' = act(a)
struct SimpleRnn {
  template <class U>
  static HWY_INLINE void run(Forward, const U& u) {
    u.take_h();
    u.put(u.h, u.activate(u.act, 0, u[0]));
  }

  template <class U>
  static HWY_INLINE void run(Backward, const U& u) {
    u.save_gradient(0, u.get(u.h) * u.act.recall(u[0]).slope);
    u.put(u.h, u.zero());
  }
};

constexpr int kLstmI = 0, kLstmF = 1, kLstmG = 2, kLstmO = 3;

/// c' = f * c + i * g
struct LstmMemory {
  template <class U>
  static HWY_INLINE void run(Forward, const U& u) {
    const auto previous_c = u.get(u.c);
    u.save(kLstmPreviousCBlock, previous_c);
    const auto g = u.activate(u.act, kLstmG, u[kLstmG]);
    const auto i = u.activate(u.gate, kLstmI, u[kLstmI]);
    const auto f = u.activate(u.gate, kLstmF, u[kLstmF]);
    u.put(u.c, hn::MulAdd(f, previous_c, i * g));
  }

  /// c' again, which is cheaper than keeping it.
  template <class U>
  static HWY_INLINE auto recall(const U& u) {
    return hn::MulAdd(u.gate.recall(u[kLstmF]).value, u[kLstmPreviousCBlock],
                      u.gate.recall(u[kLstmI]).value * u.act.recall(u[kLstmG]).value);
  }

  template <class U>
  static HWY_INLINE void run(Backward, const U& u) {
    const auto i = u.gate.recall(u[kLstmI]);
    const auto f = u.gate.recall(u[kLstmF]);
    const auto g = u.act.recall(u[kLstmG]);
    const auto dc = u.get(u.c);
    u.save_gradient(kLstmI, dc * g.value * i.slope);
    u.save_gradient(kLstmF, dc * u[kLstmPreviousCBlock] * f.slope);
    u.save_gradient(kLstmG, dc * i.value * g.slope);
    u.put(u.c, dc * f.value);
  }
};

/// h' = o * act(c')
struct LstmOutput {
  template <class U>
  static HWY_INLINE void run(Forward, const U& u) {
    u.take_h();
    const auto squashed_c = u.act(u.get(u.c));
    u.put(u.h, u.activate(u.gate, kLstmO, u[kLstmO]) * squashed_c);
  }

  template <class U>
  static HWY_INLINE void run(Backward, const U& u) {
    const auto o = u.gate.recall(u[kLstmO]);
    const auto dh = u.get(u.h);
    const auto squashed_c = u.act.at(LstmMemory::recall(u));
    u.save_gradient(kLstmO, squashed_c.value * (dh * o.slope));
    u.put(u.c, hn::MulAdd(dh * o.value, squashed_c.slope, u.get(u.c)));
    u.put(u.h, u.zero());
  }
};

constexpr int kGruZ = 0, kGruR = 1, kGruN = 2;

/// With reset_after, r scales the result of the candidate's recurrent product.
struct GruResetAfter {
  template <class U>
  static HWY_INLINE void run(Forward, const U& u) {
    const auto r = u.activate(u.gate, kGruR, u[kGruR]);
    u.save(kGruN, hn::MulAdd(r, u[kGruResetBlock], u[kGruN]));
  }

  template <class U>
  static HWY_INLINE void run(Backward, const U& u) {
    const auto r = u.gate.recall(u[kGruR]);
    const auto dn = u[kGruN];
    u.save_gradient(kGruR, dn * u[kGruResetBlock] * r.slope);
    u.save_gradient(kGruResetBlock, dn * r.value);
  }
};

/// Without it, r scales the h that the product reads.
struct GruResetBefore {
  template <class U>
  static HWY_INLINE void run(Forward, const U& u) {
    u.save(kGruResetBlock, u.activate(u.gate, kGruR, u[kGruR]) * u.get(u.h));
  }

  template <class U>
  static HWY_INLINE void run(Backward, const U& u) {
    const auto r = u.gate.recall(u[kGruR]);
    const auto d_reset_h = u.get(u.c);
    u.save_gradient(kGruR, d_reset_h * u[u.previous_h] * r.slope);
    u.put(u.h, hn::MulAdd(d_reset_h, r.value, u.get(u.h)));
    u.put(u.c, u.zero());
  }
};

/// h' = z * h + (1 - z) * n
struct GruBlend {
  template <class U>
  static HWY_INLINE void run(Forward, const U& u) {
    const auto n = u.activate(u.act, kGruN, u[kGruN]);
    const auto z = u.activate(u.gate, kGruZ, u[kGruZ]);
    u.put(u.h, hn::MulAdd(z, u.take_h(), hn::NegMulAdd(z, n, n)));
  }

  template <class U>
  static HWY_INLINE void run(Backward, const U& u) {
    const auto z = u.gate.recall(u[kGruZ]);
    const auto n = u.act.recall(u[kGruN]);
    const auto dh = u.get(u.h);
    u.save_gradient(kGruZ, dh * (u[u.previous_h] - n.value) * z.slope);
    u.save_gradient(kGruN, hn::NegMulAdd(z.value, dh, dh) * n.slope);
    u.put(u.h, dh * z.value);
  }
};

template <class Stage, class Pass, class T, class Activation, class GateActivation>
HWY_NOINLINE void run_rows(const CellStep<T>& given, Activation act, GateActivation gate) {
  const CellStep<T> step = given;  // A copy, which the stores below cannot change.
  for (std::int64_t row = 0; row < step.rows; ++row) {
    for (std::int64_t unit = 0; unit < step.units; unit += kLanes<T>) {
      Stage::run(Pass(), Units<T, Activation, GateActivation>{
                             act, gate, step.records.row(row) + unit, step.h.row(row) + unit,
                             step.c.row(row) + unit, step.block_width, step.previous_h_block,
                             step.units - unit});
    }
  }
}

template <class Stage, class Pass, class T>
void run_stage(const CellStep<T>& step) {
  if (step.activation == ActivationKind::tanh &&
      step.recurrent_activation == ActivationKind::sigmoid) {
    run_rows<Stage, Pass>(step, Tanh<T>(), Sigmoid<T>());
  } else {
    run_rows<Stage, Pass>(step, AnyActivation<T>{step.activation},
                          AnyActivation<T>{step.recurrent_activation});
  }
}

template <class First, class Second, class Pass, class T>
void run_stages(const CellStep<T>& step) {
  constexpr bool kForward = std::is_same_v<Pass, Forward>;
  run_stage<std::conditional_t<kForward, First, Second>, Pass>(step);
  run_stage<std::conditional_t<kForward, Second, First>, Pass>(step);
}

template <class Pass, class T>
void run_cell(const CellStep<T>& step) {
  switch (step.equations) {
    case Equations::none:
      return;
    case Equations::simple_rnn:
      return run_stage<SimpleRnn, Pass>(step);
    case Equations::lstm:
      return run_stages<LstmMemory, LstmOutput, Pass>(step);
    case Equations::gru:
      return run_stages<GruResetAfter, GruBlend, Pass>(step);
    case Equations::gru_reset:
      return run_stage<GruResetBefore, Pass>(step);
    case Equations::gru_blend:
      return run_stage<GruBlend, Pass>(step);
  }
}

}  // namespace cornu::internal::cpu::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
