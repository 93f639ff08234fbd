#pragma once

#include <type_traits>

#include <cornu/backends/cuda/recurrent/fused/cells.h>

namespace cornu::internal::cuda::fused {

// The kernels of the loop. They run over the (D, B, H) of a state, unless they say otherwise.

/// Over the workspace's `weights`.
template <class T>
struct LoadWeights {
  CORNU_PORTABLE void operator()(std::int64_t index) const {
    const auto [matrix, row, column] = Place(index, space.units, space.units);
    const std::int64_t gate = matrix / space.directions;
    space.weights[index] =
        kernels[matrix % space.directions][(row * space.gates + gate) * space.units + column];
  }

  Workspace<T> space;
  const T* kernels[2];
};

/// Puts the plan and the first states in the workspace.
template <class T>
struct Begin {
  CORNU_PORTABLE void operator()(std::int64_t index) const {
    if (index == 0) *space.plan = plan;
    const Unit<T> u(space, plan, index);
    const T h = value_or(u.lane.first_h, u.in_state(), 0);
    u.h() = h;
    u.c() = value_or(u.lane.first_c, u.in_state(), 0);
    u.carried() = backward && !plan.return_sequences ? u.output_gradient() : 0;
    for (int gate = 0; gate < space.gates; ++gate) {
      u.operand(gate) = h * u.dropout(gate);
      u.product(gate) = 0;
    }
  }

  Workspace<T> space;
  Plan<T> plan;
  bool backward;
};

/// One thread.
template <class T>
struct CountSteps {
  CORNU_PORTABLE void operator()(std::int64_t /*index*/) const { plan->steps_done += count; }

  Plan<T>* plan;
  int count;
};

/// Follows the step's product.
template <class T, class Cell>
struct ForwardStep {
  CORNU_PORTABLE void operator()(std::int64_t index) const {
    const Unit<T> u(space, *space.plan, index, ahead);
    const bool live = u.is_live();
    T read[Cell::kGates], dropout[Cell::kGates];
    for (int gate = 0; gate < Cell::kGates; ++gate) {
      read[gate] = live ? u.operand(gate) : 0;
      dropout[gate] = u.dropout(gate);
    }
    T output = 0;
    if (live) {
      u.h() = output = Cell::forward(u);
      for (int gate = 0; gate < Cell::kJointGates; ++gate) u.operand(gate) = output * dropout[gate];
    } else if (!u.plan.zero_output_for_mask) {
      output = u.carried();
    }
    u.carried() = output;
    if (u.plan.return_sequences) u.output() = output;
    for (int gate = 0; gate < Cell::kGates; ++gate) {
      if (gate < u.lane.history_count) u.history(gate) = read[gate];
    }
  }

  Workspace<T> space;
  int ahead;
};

/// The gradient of h, with what the last product adds to it.
template <class T>
CORNU_PORTABLE T whole_gradient(const Unit<T>& u, int joint_gates) {
  T dh = u.h();
  for (int gate = 0; gate < joint_gates; ++gate) dh += u.product(gate) * u.dropout(gate);
  return dh;
}

/// Precedes the step's product.
template <class T, class Cell>
struct BackwardStep {
  CORNU_PORTABLE void operator()(std::int64_t index) const {
    const Unit<T> u(space, *space.plan, index, ahead);
    const T dh = whole_gradient(u, Cell::kJointGates);
    const T from_outputs = u.carried() + (u.plan.return_sequences ? u.output_gradient() : 0);
    if (u.is_live()) {
      u.h() = Cell::backward(u, dh + from_outputs);
      u.carried() = 0;
      return;
    }
    u.h() = dh;
    u.carried() = u.plan.zero_output_for_mask ? 0 : from_outputs;
    for (int gate = 0; gate < Cell::kGates; ++gate) pass_back<T>(u, gate, 0);
    if (std::is_same_v<Cell, GruAfterCell>) u.extra(0) = 0;
  }

  Workspace<T> space;
  int ahead;
};

/// Between the two products of a `GruBeforeCell`.
template <class T, bool kBackward>
struct ResetStep {
  CORNU_PORTABLE void operator()(std::int64_t index) const {
    const Unit<T> u(space, *space.plan, index, ahead);
    if (!u.is_live()) return;
    if constexpr (kBackward) {
      GruBeforeCell::reset_backward(u);
    } else {
      GruBeforeCell::reset(u);
    }
  }

  Workspace<T> space;
  int ahead;
};

/// Takes the last states out of the workspace.
template <class T>
struct End {
  CORNU_PORTABLE void operator()(std::int64_t index) const {
    const Unit<T> u(space, *space.plan, index, -1);
    store_if_wanted(u.lane.last_h, u.in_state(), backward ? whole_gradient(u, joint_gates) : u.h());
    store_if_wanted(u.lane.last_c, u.in_state(), u.c());
    if (!backward && !u.plan.return_sequences) u.output() = u.carried();
  }

  Workspace<T> space;
  int joint_gates;
  bool backward;
};

}  // namespace cornu::internal::cuda::fused
