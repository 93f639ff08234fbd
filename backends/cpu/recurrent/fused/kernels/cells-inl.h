// The equations of the cells, each beside its gradient.

#if defined(CORNU_FUSED_CELLS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CORNU_FUSED_CELLS_INL_H
#undef CORNU_FUSED_CELLS_INL_H
#else
#define CORNU_FUSED_CELLS_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>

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

struct SimpleRnnEquations {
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

struct LstmEquations {
  static constexpr int kI = 0, kF = 1, kG = 2, kO = 3;

  template <class U>
  static HWY_INLINE void run(Forward, const U& u) {
    const auto previous_c = u.get(u.c);
    u.save(kLstmPreviousCBlock, previous_c);
    u.take_h();
    const auto i = u.activate(u.gate, kI, u[kI]);
    const auto f = u.activate(u.gate, kF, u[kF]);
    const auto g = u.activate(u.act, kG, u[kG]);
    const auto o = u.activate(u.gate, kO, u[kO]);
    const auto c = hn::MulAdd(f, previous_c, i * g);
    u.put(u.c, c);
    u.put(u.h, o * u.act(c));
  }

  template <class U>
  static HWY_INLINE void run(Backward, const U& u) {
    const auto i = u.gate.recall(u[kI]);
    const auto f = u.gate.recall(u[kF]);
    const auto g = u.act.recall(u[kG]);
    const auto o = u.gate.recall(u[kO]);
    const auto previous_c = u[kLstmPreviousCBlock];
    const auto squashed_c = u.act.at(hn::MulAdd(f.value, previous_c, i.value * g.value));
    const auto dh = u.get(u.h);
    const auto dc = hn::MulAdd(dh * o.value, squashed_c.slope, u.get(u.c));
    u.save_gradient(kI, dc * (g.value * i.slope));
    u.save_gradient(kF, dc * (previous_c * f.slope));
    u.save_gradient(kG, dc * (i.value * g.slope));
    u.save_gradient(kO, squashed_c.value * (dh * o.slope));
    u.put(u.c, dc * f.value);
    u.put(u.h, u.zero());
  }
};

constexpr int kGruZ = 0, kGruR = 1, kGruN = 2;

/// The end of every GRU: h' = z * h + (1 - z) * n.
struct GruBlendEquations {
  template <class U>
  static HWY_INLINE void blend(const U& u, typename U::V candidate_input) {
    const auto z = u.activate(u.gate, kGruZ, u[kGruZ]);
    const auto n = u.activate(u.act, kGruN, candidate_input);
    u.put(u.h, hn::MulAdd(z, u.take_h(), hn::NegMulAdd(z, n, n)));
  }

  /// Returns the gradient of the candidate's input.
  template <class U>
  static HWY_INLINE typename U::V unblend(const U& u) {
    const auto z = u.gate.recall(u[kGruZ]);
    const auto n = u.act.recall(u[kGruN]);
    const auto dh = u.get(u.h);
    const auto dn = hn::NegMulAdd(z.value, dh, dh) * n.slope;
    u.save_gradient(kGruZ, dh * (u[u.previous_h] - n.value) * z.slope);
    u.save_gradient(kGruN, dn);
    u.put(u.h, dh * z.value);
    return dn;
  }

  template <class U>
  static HWY_INLINE void run(Forward, const U& u) {
    blend(u, u[kGruN]);
  }

  template <class U>
  static HWY_INLINE void run(Backward, const U& u) {
    unblend(u);
    u.put(u.c, u.zero());
  }
};

/// Without reset_after, the candidate's recurrent product reads r * h.
struct GruResetEquations {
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
  }
};

/// With reset_after, r scales the result of that product.
struct GruEquations {
  template <class U>
  static HWY_INLINE void run(Forward, const U& u) {
    const auto r = u.activate(u.gate, kGruR, u[kGruR]);
    GruBlendEquations::blend(u, hn::MulAdd(r, u[kGruResetBlock], u[kGruN]));
  }

  template <class U>
  static HWY_INLINE void run(Backward, const U& u) {
    const auto r = u.gate.recall(u[kGruR]);
    const auto dn = GruBlendEquations::unblend(u);
    u.save_gradient(kGruR, dn * u[kGruResetBlock] * r.slope);
    u.save_gradient(kGruResetBlock, dn * r.value);
  }
};

template <class Cell, class Pass, class T, class Activation, class GateActivation>
HWY_NOINLINE void run_rows(const CellStep<T> step, Activation act, GateActivation gate) {
  for (std::int64_t row = 0; row < step.rows; ++row) {
    for (std::int64_t unit = 0; unit < step.units; unit += kLanes<T>) {
      Cell::run(Pass(), Units<T, Activation, GateActivation>{
                            act, gate, step.records.row(row) + unit, step.h.row(row) + unit,
                            step.c.row(row) + unit, step.block_width, step.previous_h_block,
                            step.units - unit});
    }
  }
}

template <class Cell, class Pass, class T>
void run_with_activations(const CellStep<T>& step) {
  if (step.activation == ActivationKind::tanh &&
      step.recurrent_activation == ActivationKind::sigmoid) {
    run_rows<Cell, Pass>(step, Tanh<T>(), Sigmoid<T>());
  } else {
    run_rows<Cell, Pass>(step, AnyActivation<T>{step.activation},
                         AnyActivation<T>{step.recurrent_activation});
  }
}

template <class Pass, class T>
void run_cell(const CellStep<T>& step) {
  switch (step.equations) {
    case Equations::none:
      return;
    case Equations::simple_rnn:
      return run_with_activations<SimpleRnnEquations, Pass>(step);
    case Equations::lstm:
      return run_with_activations<LstmEquations, Pass>(step);
    case Equations::gru:
      return run_with_activations<GruEquations, Pass>(step);
    case Equations::gru_reset:
      return run_with_activations<GruResetEquations, Pass>(step);
    case Equations::gru_blend:
      return run_with_activations<GruBlendEquations, Pass>(step);
  }
}

}  // namespace cornu::internal::cpu::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
