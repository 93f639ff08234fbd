#include <cornu/tests/standin/library/rnn_equations.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace cornu::standin {

namespace {

constexpr std::int64_t kGap = 8;

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

Vector read(Reals values, std::int64_t first, std::int64_t count) {
  Vector result(count);
  for (std::int64_t i = 0; i < count && values.data != nullptr; ++i)
    result[i] = values.get(first + i);
  return result;
}

}  // namespace

bool WeightLayout::has_bias(int id) const {
  return rnn.bias == CUDNN_RNN_DOUBLE_BIAS ||
         rnn.bias == (id < rnn.gates() ? CUDNN_RNN_SINGLE_INP_BIAS : CUDNN_RNN_SINGLE_REC_BIAS);
}

std::int64_t WeightLayout::bias(int direction, int id) const {
  const int ids = 2 * rnn.gates();
  std::int64_t offset = kGap;
  for (int later = rnn.directions() * ids - 1; later > direction * ids + id; --later) {
    offset += std::int64_t{rnn.units} * (columns(later % ids) + 1) + 2 * kGap;
  }
  return offset;
}

std::int64_t WeightLayout::matrix(int direction, int id) const {
  return bias(direction, id) + rnn.units + kGap;
}

Vector RnnPass::affine(int direction, int first_id, const Vector& v) const {
  Vector result;
  for (int id = first_id; id < first_id + layout_.rnn.gates(); ++id) {
    const double* row = &weights_[layout_.matrix(direction, id)];
    const double* bias = &weights_[layout_.bias(direction, id)];
    for (int unit = 0; unit < layout_.rnn.units; ++unit) {
      double total = layout_.has_bias(id) ? bias[unit] : 0;
      for (const double value : v) total += *row++ * value;
      result.push_back(total);
    }
  }
  return result;
}

Vector RnnPass::transposed_product(int direction, int first_id, const Vector& v) const {
  const int units = layout_.rnn.units;
  Vector result(layout_.columns(first_id));
  for (int gate = 0; gate < layout_.rnn.gates(); ++gate) {
    const double* row = &weights_[layout_.matrix(direction, first_id + gate)];
    for (int unit = 0; unit < units; ++unit) {
      for (double& total : result) total += *row++ * v[gate * units + unit];
    }
  }
  return result;
}

// LSTM's gates are input, forget, new memory and output. GRU's are reset, update and new memory.
void RnnPass::advance(RnnStep& step, Vector& h, Vector& c) const {
  const int units = layout_.rnn.units;
  for (int u = 0; u < units; ++u) {
    const auto gate = [&](int g) {
      return step.from_input[g * units + u] + step.from_state[g * units + u];
    };
    if (layout_.rnn.cell == CUDNN_LSTM) {
      c[u] = sigmoid(gate(1)) * c[u] + sigmoid(gate(0)) * std::tanh(gate(2));
      h[u] = sigmoid(gate(3)) * std::tanh(c[u]);
    } else if (layout_.rnn.cell == CUDNN_GRU) {
      const double fresh = std::tanh(step.from_input[2 * units + u] +
                                     sigmoid(gate(0)) * step.from_state[2 * units + u]);
      h[u] = (1 - sigmoid(gate(1))) * fresh + sigmoid(gate(1)) * h[u];
    } else {
      h[u] = layout_.rnn.cell == CUDNN_RNN_TANH ? std::tanh(gate(0)) : std::max(gate(0), 0.0);
    }
  }
  step.c = c;
}

// Leaves in `dh` the part that bypasses the recurrent matrices.
void RnnPass::retreat(RnnStep& step, Vector& dh, Vector& dc) const {
  const int units = layout_.rnn.units;
  for (int u = 0; u < units; ++u) {
    const auto gate = [&](int g) {
      return step.from_input[g * units + u] + step.from_state[g * units + u];
    };
    const auto set = [&](int g, double d) {
      step.from_input[g * units + u] = step.from_state[g * units + u] = d;
    };
    const double d = std::exchange(dh[u], 0);
    if (layout_.rnn.cell == CUDNN_LSTM) {
      const double i = sigmoid(gate(0)), f = sigmoid(gate(1)), g = std::tanh(gate(2)),
                   o = sigmoid(gate(3));
      const double squashed = std::tanh(step.c[u]), d_c = dc[u] + d * o * (1 - squashed * squashed);
      set(0, d_c * g * i * (1 - i));
      set(1, d_c * step.c_before[u] * f * (1 - f));
      set(2, d_c * i * (1 - g * g));
      set(3, d * squashed * o * (1 - o));
      dc[u] = d_c * f;
    } else if (layout_.rnn.cell == CUDNN_GRU) {
      const double r = sigmoid(gate(0)), z = sigmoid(gate(1)),
                   recurrent = step.from_state[2 * units + u];
      const double fresh = std::tanh(step.from_input[2 * units + u] + r * recurrent);
      const double d_fresh = d * (1 - z) * (1 - fresh * fresh);
      set(0, d_fresh * recurrent * r * (1 - r));
      set(1, d * (step.h_before[u] - fresh) * z * (1 - z));
      set(2, d_fresh);
      step.from_state[2 * units + u] *= r;
      dh[u] = d * z;
    } else if (layout_.rnn.cell == CUDNN_RNN_TANH) {
      set(0, d * (1 - std::pow(std::tanh(gate(0)), 2)));
    } else {
      set(0, gate(0) > 0 ? d : 0);
    }
  }
}

Vector RnnPass::read_state(Reals states, int direction, int row) const {
  return read(states, std::int64_t{direction * x_.rows + row} * layout_.rnn.units,
              layout_.rnn.units);
}

void RnnPass::write_state(Reals states, int direction, int row, const Vector& values) const {
  std::int64_t at = std::int64_t{direction * x_.rows + row} * layout_.rnn.units;
  for (std::size_t u = 0; u < values.size() && states.data != nullptr; ++u)
    states.set(at++, values[u]);
}

bool RnnPass::padding_holds_nan(const SequenceSettings& sequence, Reals values) const {
  for (int row = 0; row < x_.rows && !x_.is_packed(); ++row) {
    for (int t = x_.lengths[row]; t < x_.steps; ++t) {
      const Vector padding = read(values, sequence.at(row, t), sequence.width);
      if (std::any_of(padding.begin(), padding.end(),
                      [](double value) { return std::isnan(value); }))
        return true;
    }
  }
  return false;
}

void RnnPass::forward(Reals weights, Reals x, RnnStates first, Reals y, RnnStates last) {
  const RnnSettings& rnn = layout_.rnn;
  weights_ = read(weights, 0, layout_.count());
  if (rnn.type == CUDNN_DATA_FLOAT && rnn.math != CUDNN_FMA_MATH)
    std::transform(weights_.begin(), weights_.end(), weights_.begin(), as_tf32);
  spoiled_ = padding_holds_nan(x_, x);
  steps_.assign(rnn.directions() * x_.rows, {});
  for (std::int64_t i = 0; i < y_.count(); ++i) y.set(i, y_.has_fill ? y_.fill : NAN);

  for (int direction = 0; direction < rnn.directions(); ++direction) {
    for (int row = 0; row < x_.rows; ++row) {
      Vector h = read_state(first.h, direction, row), c = read_state(first.c, direction, row);
      for (int s = 0; s < x_.lengths[row]; ++s) {
        const int t = time_of(direction, row, s);
        const Vector input = read(x, x_.at(row, t), x_.width);
        RnnStep step{
            input, h, c, {}, affine(direction, 0, input), affine(direction, rnn.gates(), h)};
        advance(step, h, c);
        steps_of(direction, row).push_back(std::move(step));
        const std::int64_t at = y_.at(row, t) + direction * rnn.units;
        for (int u = 0; u < rnn.units; ++u) y.set(at + u, h[u]);
      }
      write_state(last.h, direction, row, h);
      write_state(last.c, direction, row, c);
    }
  }
}

// Nothing promises what padded steps of dx get, so they are left as they were.
void RnnPass::backward_data(Reals dy, RnnStates d_last, Reals dx, RnnStates d_first) {
  const RnnSettings& rnn = layout_.rnn;
  spoiled_ = spoiled_ || padding_holds_nan(y_, dy);
  for (int direction = 0; direction < rnn.directions(); ++direction) {
    for (int row = 0; row < x_.rows; ++row) {
      Vector dh = read_state(d_last.h, direction, row), dc = read_state(d_last.c, direction, row);
      for (int s = x_.lengths[row] - 1; s >= 0; --s) {
        const int t = time_of(direction, row, s);
        RnnStep& step = steps_of(direction, row)[s];
        const Vector d_output = read(dy, y_.at(row, t) + direction * rnn.units, rnn.units);
        for (int u = 0; u < rnn.units; ++u) dh[u] += d_output[u];
        retreat(step, dh, dc);
        const Vector through_state = transposed_product(direction, rnn.gates(), step.from_state);
        for (int u = 0; u < rnn.units; ++u) dh[u] += through_state[u];
        std::int64_t at = x_.at(row, t);
        for (const double d : transposed_product(direction, 0, step.from_input)) {
          dx.set(at, d + (direction == 0 ? 0 : dx.get(at)));
          ++at;
        }
      }
      write_state(d_first.h, direction, row, dh);
      write_state(d_first.c, direction, row, dc);
    }
  }
}

void RnnPass::backward_weights(Reals gradient) const {
  const RnnSettings& rnn = layout_.rnn;
  Vector totals(layout_.count(), spoiled_ ? NAN : 0);
  for (std::size_t sequence = 0; sequence < steps_.size(); ++sequence) {
    const int direction = static_cast<int>(sequence) / x_.rows;
    for (int id = 0; id < 2 * rnn.gates(); ++id) {
      const bool is_input = id < rnn.gates();
      const std::int64_t matrix = layout_.matrix(direction, id), bias = layout_.bias(direction, id);
      for (const RnnStep& step : steps_[sequence]) {
        const double* d =
            &(is_input ? step.from_input : step.from_state)[id % rnn.gates() * rnn.units];
        double* total = &totals[matrix];
        for (int u = 0; u < rnn.units; ++u) {
          for (const double value : is_input ? step.x : step.h_before) *total++ += d[u] * value;
          if (layout_.has_bias(id)) totals[bias + u] += d[u];
        }
      }
    }
  }
  for (std::int64_t i = 0; i < layout_.count(); ++i) gradient.set(i, gradient.get(i) + totals[i]);
}

}  // namespace cornu::standin
