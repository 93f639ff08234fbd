#pragma once

#include <cornu/backends/cuda/recurrent/fused/unit.h>

namespace cornu::internal::cuda::fused {

// The equations of a live step. `forward` returns the new h and leaves the step's derivatives on
// the tape, so that `backward` only multiplies. That takes the gradient of the new h, and returns
// what of it reaches the old h other than through the recurrent product.
// A step is bound by the wait for memory, so each reads all it can before it computes or writes.

/// Records the gradient of a gate's sum, and hands it to the recurrent product.
template <class T>
CORNU_PORTABLE void pass_back(const Unit<T>& u, int gate, T gradient) {
  u.gate(gate) = gradient;
  u.operand(gate) = gradient;
}

struct SimpleCell {
  static constexpr int kGates = 1, kJointGates = 1;

  template <class T>
  static CORNU_PORTABLE T forward(const Unit<T>& u) {
    const auto h = u.activate(u.input_part(0) + u.product(0));
    if (u.saves()) u.gate(0) = h.slope;
    return h.value;
  }

  template <class T>
  static CORNU_PORTABLE T backward(const Unit<T>& u, T dh) {
    pass_back(u, 0, dh * u.gate(0));
    return 0;
  }
};

struct LstmCell {
  static constexpr int kGates = 4, kJointGates = 4;

  template <class T>
  static CORNU_PORTABLE T forward(const Unit<T>& u) {
    T sum[kGates];
    for (int gate = 0; gate < kGates; ++gate) sum[gate] = u.input_part(gate) + u.product(gate);
    const T old_c = u.c();
    const auto i = u.activate_gate(sum[0]), f = u.activate_gate(sum[1]);
    const auto g = u.activate(sum[2]), o = u.activate_gate(sum[3]);
    const T c = f.value * old_c + i.value * g.value;
    const auto shown = u.activate(c);
    u.c() = c;
    if (u.saves()) {
      u.gate(0) = i.slope * g.value;
      u.gate(1) = f.slope * old_c;
      u.gate(2) = g.slope * i.value;
      u.gate(3) = o.slope * shown.value;
      u.extra(0) = shown.slope * o.value;
      u.extra(1) = f.value;
    }
    return o.value * shown.value;
  }

  template <class T>
  static CORNU_PORTABLE T backward(const Unit<T>& u, T dh) {
    const T dc = u.c() + dh * u.extra(0);
    const T gradient[] = {dc * u.gate(0), dc * u.gate(1), dc * u.gate(2), dh * u.gate(3)};
    u.c() = dc * u.extra(1);
    for (int gate = 0; gate < kGates; ++gate) pass_back(u, gate, gradient[gate]);
    return 0;
  }
};

/// The end of both kinds of GRU step.
template <class T>
CORNU_PORTABLE T blend(const Unit<T>& u, T old_h, T update_sum, T candidate_sum) {
  const auto z = u.activate_gate(update_sum), n = u.activate(candidate_sum);
  if (u.saves()) {
    u.gate(0) = z.slope * (old_h - n.value);
    u.gate(2) = n.slope * (1 - z.value);
    u.extra(1) = z.value;
  }
  return z.value * old_h + (1 - z.value) * n.value;
}

/// `x` times the reset gate.
template <class T>
CORNU_PORTABLE T apply_reset(const Unit<T>& u, T reset_sum, T x) {
  const auto r = u.activate_gate(reset_sum);
  if (u.saves()) {
    u.gate(1) = r.slope * x;
    u.extra(0) = r.value;
  }
  return r.value * x;
}

struct GruAfterCell {
  static constexpr int kGates = 3, kJointGates = 3;

  template <class T>
  static CORNU_PORTABLE T forward(const Unit<T>& u) {
    T p[kGates], q[kGates];
    for (int gate = 0; gate < kGates; ++gate) {
      p[gate] = u.input_part(gate);
      q[gate] = u.product(gate) + u.bias(kGates + gate);
    }
    const T old_h = u.h();
    return blend(u, old_h, p[0] + q[0], p[2] + apply_reset(u, p[1] + q[1], q[2]));
  }

  template <class T>
  static CORNU_PORTABLE T backward(const Unit<T>& u, T dh) {
    const T dz = dh * u.gate(0), dn = dh * u.gate(2), dr = dn * u.gate(1);
    const T through_reset = dn * u.extra(0), direct = dh * u.extra(1);
    pass_back(u, 0, dz);
    pass_back(u, 1, dr);
    u.gate(2) = dn;
    u.extra(0) = u.operand(2) = through_reset;
    return direct;
  }
};

/// The candidate's product reads the reset state, so it is not made jointly with the other two.
/// `reset` runs between the products, and so does `reset_backward`.
struct GruBeforeCell {
  static constexpr int kGates = 3, kJointGates = 2;

  template <class T>
  static CORNU_PORTABLE void reset(const Unit<T>& u) {
    u.operand(2) = apply_reset(u, u.input_part(1) + u.product(1), u.h() * u.dropout(2));
  }

  template <class T>
  static CORNU_PORTABLE T forward(const Unit<T>& u) {
    return blend(u, u.h(), u.input_part(0) + u.product(0), u.input_part(2) + u.product(2));
  }

  template <class T>
  static CORNU_PORTABLE T backward(const Unit<T>& u, T dh) {
    const T dz = dh * u.gate(0), dn = dh * u.gate(2), direct = dh * u.extra(1);
    pass_back(u, 0, dz);
    pass_back(u, 2, dn);
    return direct;
  }

  template <class T>
  static CORNU_PORTABLE void reset_backward(const Unit<T>& u) {
    const T gradient = u.product(2), dr = gradient * u.gate(1);
    u.h() += gradient * u.extra(0) * u.dropout(2);
    pass_back(u, 1, dr);
  }
};

}  // namespace cornu::internal::cuda::fused
