#pragma once

#include <cstdint>

#include <cornu/backends/cuda/recurrent/fused/activations.h>
#include <cornu/backends/cuda/recurrent/sizes.h>

namespace cornu::internal::cuda::fused {

/// One direction of a pass. The backward pass has gradients in place of outputs and states, and
/// goes from the final states to the initial ones. What the call leaves out is null.
template <class T>
struct Lane {
  bool descends;  ///< This pass goes from the last step to the first.
  int history_count;
  const T *bias, *dropout;
  T *gates, *extras, *history;  ///< As in `Tape`.
  Outputs<T> outputs;
  const T *first_h, *first_c;
  T *last_h, *last_c;
};

/// What differs between calls that share graphs. The steps read it from device memory.
template <class T>
struct Plan {
  Lane<T> lanes[2];
  const bool* mask;
  std::int64_t steps, steps_done;
  ActivationKind activation, recurrent_activation;
  bool return_sequences, zero_output_for_mask;
};

/// What a graph may fix. It depends on no more than the graph's key.
template <class T>
struct Workspace {
  std::int64_t rows, units;
  int gates, directions;
  Plan<T>* plan;
  // With the gate as the first axis, any run of gates is one batched product.
  T* weights;              ///< (G, D, H, H)
  T *operands, *products;  ///< (G, D, B, H)
  T *h, *c;                ///< (D, B, H)
  T* carried;              ///< (D, B, H): the output that a masked step repeats.
};

/// What one thread sees: a unit of one row in one direction, at one step.
template <class T>
struct Unit {
  /// The step is `ahead` of those done.
  CORNU_PORTABLE Unit(const Workspace<T>& workspace, const Plan<T>& whole, std::int64_t element,
                      int ahead = 0)
      : space(workspace),
        plan(whole),
        index(element),
        place(element, space.rows, space.units),
        lane(plan.lanes[place.outer]),
        steps(plan.steps),
        step(lane.descends ? steps - 1 - (plan.steps_done + ahead) : plan.steps_done + ahead),
        position(place.middle * steps + step) {}

  CORNU_PORTABLE bool is_live() const { return plan.mask == nullptr || plan.mask[position]; }
  CORNU_PORTABLE bool saves() const { return lane.history != nullptr; }

  CORNU_PORTABLE T& h() const { return space.h[index]; }
  CORNU_PORTABLE T& c() const { return space.c[index]; }
  CORNU_PORTABLE T& carried() const { return space.carried[index]; }
  CORNU_PORTABLE T& operand(int gate) const { return space.operands[of_gate(gate)]; }
  CORNU_PORTABLE T& product(int gate) const { return space.products[of_gate(gate)]; }

  CORNU_PORTABLE T& gate(int number) const {
    return lane.gates[(position * space.gates + number) * space.units + place.inner];
  }
  CORNU_PORTABLE T& extra(int number) const { return lane.extras[on_tape(number)]; }
  CORNU_PORTABLE T& history(int gate) const { return lane.history[on_tape(gate)]; }
  CORNU_PORTABLE T& output() const { return lane.outputs.at(place.middle, step, place.inner); }
  CORNU_PORTABLE T output_gradient() const {
    return lane.outputs.or_zero(place.middle, step, place.inner);
  }

  /// The index in a (B, H).
  CORNU_PORTABLE std::int64_t in_state() const { return place.middle * space.units + place.inner; }
  CORNU_PORTABLE T dropout(int gate) const {
    return value_or(lane.dropout, gate * space.rows * space.units + in_state(), 1);
  }
  /// A second row of biases follows the first.
  CORNU_PORTABLE T bias(int number) const {
    return value_or(lane.bias, number * space.units + place.inner, 0);
  }
  CORNU_PORTABLE T input_part(int number) const { return gate(number) + bias(number); }

  CORNU_PORTABLE scalar::Point<T> activate(T x) const {
    return scalar::activation_at(plan.activation, x);
  }
  CORNU_PORTABLE scalar::Point<T> activate_gate(T x) const {
    return scalar::activation_at(plan.recurrent_activation, x);
  }

  CORNU_PORTABLE std::int64_t of_gate(int gate) const {
    return gate * space.directions * space.rows * space.units + index;
  }
  CORNU_PORTABLE std::int64_t on_tape(int plane) const {
    return (plane * space.rows * steps + position) * space.units + place.inner;
  }

  const Workspace<T>& space;
  const Plan<T>& plan;
  std::int64_t index;
  Place place;  ///< Direction, row and unit.
  Lane<T> lane;
  std::int64_t steps, step, position;
};

}  // namespace cornu::internal::cuda::fused
