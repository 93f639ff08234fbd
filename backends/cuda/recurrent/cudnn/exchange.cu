#include <cornu/backends/cuda/recurrent/cudnn/exchange.h>

#include <cornu_launch.h>

#include <cornu/backends/cuda/recurrent/sizes.h>

namespace cornu::internal::cuda::cudnn {
namespace {

/// The call's arrays, or their gradients.
template <class T>
struct Arrays {
  struct Direction {
    bool reverse;
    Outputs<T> outputs;
    T *initial_h, *initial_c, *final_h, *final_c;
  };

  template <class Directions>
  Arrays(const Exchange& exchange, const Directions& from)
      : sizes(CallSizes::of(exchange.call)),
        lengths(exchange.lengths),
        return_sequences(exchange.call.spec.return_sequences),
        zero_output_for_mask(exchange.call.spec.zero_output_for_mask) {
    const auto data = [](const View& view) { return view.as<T>(); };
    for (int d = 0; d < sizes.directions; ++d) {
      directions[d] = {exchange.call.directions[d].reverse,
                       Outputs<T>::of(from[d].output),
                       data(from[d].initial_h),
                       data(from[d].initial_c),
                       data(from[d].final_h),
                       data(from[d].final_c)};
    }
  }

  CORNU_PORTABLE std::int64_t length(std::int64_t row) const {
    return lengths == nullptr ? sizes.steps : lengths[row];
  }
  /// Whether a row's padding repeats its last output. In reverse, the padding comes before any.
  CORNU_PORTABLE bool repeats(const Direction& direction, std::int64_t row) const {
    return !zero_output_for_mask && !direction.reverse && length(row) > 0;
  }
  /// Whether the output of the step read last is the final h, and not zero.
  CORNU_PORTABLE bool ends_in_h(const Direction& direction, std::int64_t row) const {
    return repeats(direction, row) || length(row) >= (direction.reverse ? 1 : sizes.steps);
  }
  /// Where cuDNN has a live step. It is also which step cuDNN has at a place.
  CORNU_PORTABLE std::int64_t place_of(std::int64_t row, std::int64_t step) const {
    return directions[0].reverse ? length(row) - 1 - step : step;
  }

  CallSizes sizes;
  const std::int32_t* lengths;
  bool return_sequences, zero_output_for_mask;
  Direction directions[2] = {};
};

/// Over (D, B, H): the states that cuDNN starts from, or in the backward pass their gradients.
template <class T>
struct ReadStates {
  CORNU_PORTABLE void operator()(std::int64_t index) const {
    const auto [d, row, unit] = Place(index, call.sizes.rows, call.sizes.units);
    const auto& direction = call.directions[d];
    const std::int64_t at = row * call.sizes.units + unit, length = call.length(row);
    T h_value = value_or(backward ? direction.final_h : direction.initial_h, at, 0);
    const T c_value = value_or(backward ? direction.final_c : direction.initial_c, at, 0);
    if (backward && !call.return_sequences && call.ends_in_h(direction, row)) {
      h_value += direction.outputs.or_zero(row, 0, unit);
    }
    if (backward && call.return_sequences && call.repeats(direction, row)) {
      for (std::int64_t step = length; step < call.sizes.steps; ++step) {
        h_value += direction.outputs.or_zero(row, step, unit);
      }
    }
    h[index] = length > 0 ? h_value : 0;
    store_if_wanted<T>(c, index, length > 0 ? c_value : 0);
  }

  Arrays<T> call;
  bool backward;
  T *h, *c;
};

/// Over (D, B, H): the states that cuDNN ends with. An empty row ends as it started.
template <class T>
struct WriteStates {
  CORNU_PORTABLE void operator()(std::int64_t index) const {
    const auto [d, row, unit] = Place(index, call.sizes.rows, call.sizes.units);
    const auto& direction = call.directions[d];
    const std::int64_t at = row * call.sizes.units + unit;
    const bool is_empty = call.length(row) == 0;
    const auto write = [&](const T* last, T* initial, T* final) {
      const T value = is_empty ? value_or(backward ? final : initial, at, 0) : last[index];
      store_if_wanted(backward ? initial : final, at, value);
    };
    write(h, direction.initial_h, direction.final_h);
    if (c != nullptr) write(c, direction.initial_c, direction.final_c);
    if (!backward && !call.return_sequences) {
      direction.outputs.at(row, 0, unit) = call.ends_in_h(direction, row) ? h[index] : 0;
    }
  }

  Arrays<T> call;
  bool backward;
  const T *h, *c;
};

/// Over (B, T, D * H).
template <class T>
struct WriteSequences {
  CORNU_PORTABLE void operator()(std::int64_t index) const {
    const std::int64_t units = call.sizes.units, width = call.sizes.directions * units;
    const auto [row, step, column] = Place(index, call.sizes.steps, width);
    const int d = column < units ? 0 : 1;
    const bool live = step < call.length(row);
    const std::int64_t place = live ? call.place_of(row, step) : call.length(row) - 1;
    call.directions[d].outputs.at(row, step, column - d * units) =
        live || call.repeats(call.directions[d], row) ? y[index + (place - step) * width] : 0;
  }

  Arrays<T> call;
  const T* y;
};

/// Over (B, T, D * H).
template <class T>
struct ReadSequenceGradients {
  CORNU_PORTABLE void operator()(std::int64_t index) const {
    const std::int64_t units = call.sizes.units;
    const auto [row, place, column] = Place(index, call.sizes.steps, call.sizes.directions * units);
    const int d = column < units ? 0 : 1;
    const Outputs<T>& gradient = call.directions[d].outputs;
    const bool live = call.return_sequences && place < call.length(row);
    dy[index] = live ? gradient.or_zero(row, call.place_of(row, place), column - d * units) : 0;
  }

  Arrays<T> call;
  T* dy;
};

template <template <class> class Functor, class Directions>
void over_states(const Exchange& exchange, const Directions& arrays, bool backward,
                 const States& states) {
  with_real(exchange.call.input.dtype, [&](auto real) {
    using T = decltype(real);
    const Functor<T> functor{{exchange, arrays}, backward, states.h.as<T>(), states.c.as<T>()};
    for_each(exchange.context.stream(), functor.call.sizes.states(), functor);
  });
}

}  // namespace

States Exchange::make_states() const {
  const CallSizes sizes = CallSizes::of(call);
  const std::size_t bytes = sizes.bytes(sizes.states());
  return {context.buffer(bytes), context.buffer(call.spec.cell == CellKind::lstm ? bytes : 0)};
}

States Exchange::initial_states() const {
  bool given = false;
  for (int d = 0; d < call.direction_count; ++d) {
    given |= call.directions[d].initial_h.present() || call.directions[d].initial_c.present();
  }
  if (!given) return {};
  States first = make_states();
  over_states<ReadStates>(*this, call.directions, false, first);
  return first;
}

void Exchange::write_last(const States& last) const {
  over_states<WriteStates>(*this, call.directions, false, last);
}

void Exchange::write_sequences(const void* y) const {
  const CallSizes sizes = CallSizes::of(call);
  with_real(sizes.dtype, [&](auto real) {
    using T = decltype(real);
    for_each(context.stream(), sizes.steps * sizes.states(),
             WriteSequences<T>{{*this, call.directions}, static_cast<const T*>(y)});
  });
}

States Exchange::final_gradients(const RecurrentGradients& gradients) const {
  bool given = !call.spec.return_sequences || lengths != nullptr;
  for (int d = 0; d < call.direction_count; ++d) {
    given |= gradients.directions[d].final_h.present() || gradients.directions[d].final_c.present();
  }
  if (!given) return {};
  States last = make_states();
  over_states<ReadStates>(*this, gradients.directions, true, last);
  return last;
}

Buffer Exchange::sequence_gradients(const RecurrentGradients& gradients) const {
  const CallSizes sizes = CallSizes::of(call);
  Buffer dy = context.buffer(sizes.bytes(sizes.steps * sizes.states()));
  with_real(sizes.dtype, [&](auto real) {
    using T = decltype(real);
    for_each(context.stream(), sizes.steps * sizes.states(),
             ReadSequenceGradients<T>{{*this, gradients.directions}, dy.as<T>()});
  });
  return dy;
}

void Exchange::write_initial_gradients(const States& first,
                                       const RecurrentGradients& gradients) const {
  over_states<WriteStates>(*this, gradients.directions, true, first);
}

}  // namespace cornu::internal::cuda::cudnn
