#include <cornu/tests/backends/cpu/recurrent/reference.h>

#include <algorithm>
#include <cmath>

namespace cornu::test {
namespace {

using internal::ActivationKind;
using internal::CellKind;
using Values = std::vector<double>;

double activate(ActivationKind kind, double x) {
  switch (kind) {
    case ActivationKind::linear:
      break;
    case ActivationKind::tanh:
      return std::tanh(x);
    case ActivationKind::sigmoid:
      return 1 / (1 + std::exp(-x));
    case ActivationKind::relu:
      return x < 0 ? 0 : x;
    case ActivationKind::relu6:
      return std::clamp(x, 0.0, 6.0);
    case ActivationKind::leaky_relu:
      return x < 0 ? 0.2 * x : x;
    case ActivationKind::elu:
      return x < 0 ? std::expm1(x) : x;
    case ActivationKind::selu:
      return 1.0507009873554805 * (x < 0 ? 1.6732632423543772 * std::expm1(x) : x);
    case ActivationKind::gelu:
      return x * (1 + std::erf(x / std::sqrt(2.0))) / 2;
    case ActivationKind::silu:
      return x / (1 + std::exp(-x));
    case ActivationKind::mish:
      return x * std::tanh(std::log1p(std::exp(x)));
    case ActivationKind::hard_sigmoid:
      return std::clamp(x / 6 + 0.5, 0.0, 1.0);
    case ActivationKind::keras2_hard_sigmoid:
      return std::clamp(0.2 * x + 0.5, 0.0, 1.0);
    case ActivationKind::hard_silu:
      return x * std::clamp(x / 6 + 0.5, 0.0, 1.0);
    case ActivationKind::hard_tanh:
      return std::clamp(x, -1.0, 1.0);
    case ActivationKind::log_sigmoid:
      return -std::log1p(std::exp(-x));
    case ActivationKind::softplus:
      return std::log1p(std::exp(x));
    case ActivationKind::softsign:
      return x / (1 + std::abs(x));
    case ActivationKind::exponential:
      return std::exp(x);
  }
  return x;
}

/// One row in one direction.
class Cell {
 public:
  Cell(const Problem& problem, int direction, std::int64_t row)
      : problem_(problem),
        spec_(problem.setup.spec),
        suffix_(std::to_string(direction)),
        row_(row),
        h_(initial("initial_h")),
        c_(initial("initial_c")) {}

  const Values& h() const { return h_; }
  const Values& c() const { return c_; }

  void step(const Values& x) {
    const int gates = gate_count(spec_.cell);
    std::vector<Values> p, q;
    for (int gate = 0; gate < gates; ++gate) {
      p.push_back(product(x, "kernel", "input_dropout", gate, 0));
      q.push_back(product(h_, "recurrent_kernel", "recurrent_dropout", gate, 1));
    }
    const auto phi = [&](double value) { return activate(spec_.activation, value); };
    const auto sigma = [&](int gate, std::int64_t j) {
      return activate(spec_.recurrent_activation, p[gate][j] + q[gate][j]);
    };
    if (spec_.cell == CellKind::gru && !spec_.reset_after) {
      Values reset_h = h_;
      for (std::int64_t j = 0; j < spec_.units; ++j) reset_h[j] *= sigma(1, j);
      q[2] = product(reset_h, "recurrent_kernel", "recurrent_dropout", 2, 1);
    }
    for (std::int64_t j = 0; j < spec_.units; ++j) {
      if (spec_.cell == CellKind::simple_rnn) {
        h_[j] = phi(p[0][j] + q[0][j]);
      } else if (spec_.cell == CellKind::lstm) {
        c_[j] = sigma(1, j) * c_[j] + sigma(0, j) * phi(p[2][j] + q[2][j]);
        h_[j] = sigma(3, j) * phi(c_[j]);
      } else {
        const double n = phi(p[2][j] + (spec_.reset_after ? sigma(1, j) : 1) * q[2][j]);
        h_[j] = sigma(0, j) * h_[j] + (1 - sigma(0, j)) * n;
      }
    }
  }

 private:
  const Array* find(const Arrays& arrays, const std::string& name) const {
    const auto found = arrays.find(name + suffix_);
    return found == arrays.end() ? nullptr : &found->second;
  }

  Values initial(const std::string& name) const {
    const Array* const state = find(problem_.sources, name);
    if (state == nullptr) return Values(spec_.units);
    const auto first = state->values.begin() + row_ * spec_.units;
    return {first, first + spec_.units};
  }

  /// One gate's part of (x * dropout) kernel, plus that row of the bias if there is one.
  Values product(const Values& x, const std::string& kernel_name, const std::string& dropout_name,
                 int gate, int bias_row) const {
    const Array& kernel = *find(problem_.sources, kernel_name);
    const Array* const bias = find(problem_.sources, "bias");
    const Array* const dropout = find(problem_.dropout, dropout_name);
    const std::int64_t columns = kernel.shape[1];
    const std::int64_t first = gate * spec_.units;
    Values sum(spec_.units);
    if (bias != nullptr && bias_row < bias->shape.rank()) {
      std::copy_n(bias->values.begin() + bias_row * columns + first, spec_.units, sum.begin());
    }
    for (std::int64_t i = 0; i < std::ssize(x); ++i) {
      double value = x[i];
      if (dropout != nullptr) {
        const std::int64_t mask = gate % dropout->shape[0];
        value *= dropout->values[(mask * problem_.setup.rows + row_) * std::ssize(x) + i];
      }
      for (std::int64_t j = 0; j < spec_.units; ++j) {
        sum[j] += value * kernel.values[i * columns + first + j];
      }
    }
    return sum;
  }

  const Problem& problem_;
  const internal::RecurrentSpec& spec_;
  std::string suffix_;
  std::int64_t row_;
  Values h_, c_;
};

}  // namespace

Arrays reference_outputs(const Problem& problem) {
  const CallSetup& setup = problem.setup;
  const Values& input = problem.sources.at("input").values;
  Arrays outputs;
  for (int d = 0; d < setup.directions; ++d) {
    const auto put = [&](const std::string& name, std::int64_t index, const Values& values) {
      Values& all = outputs[name + std::to_string(d)].values;
      all.resize(std::max(all.size(), (index + 1) * values.size()));
      std::copy(values.begin(), values.end(), all.begin() + index * setup.spec.units);
    };
    for (std::int64_t row = 0; row < setup.rows; ++row) {
      Cell cell(problem, d, row);
      Values output(setup.spec.units);
      for (std::int64_t place = 0; place < setup.steps; ++place) {
        const std::int64_t t = problem.is_reverse(d) ? setup.steps - 1 - place : place;
        if (problem.is_live(row, t)) {
          const auto x = input.begin() + (row * setup.steps + t) * setup.features;
          cell.step({x, x + setup.features});
          output = cell.h();
        } else if (setup.spec.zero_output_for_mask) {
          output.assign(setup.spec.units, 0);
        }
        put("output", setup.spec.return_sequences ? row * setup.steps + t : row, output);
      }
      put("final_h", row, cell.h());
      if (setup.spec.cell == CellKind::lstm) put("final_c", row, cell.c());
    }
  }
  return outputs;
}

double reference_slope(const Problem& problem, const std::string& source, const Array& direction) {
  constexpr double kStep = 1e-7;
  const auto outputs_at = [&](double distance) {
    Problem moved = problem;
    Values& values = moved.sources.at(source).values;
    for (std::size_t i = 0; i < values.size(); ++i) values[i] += distance * direction.values[i];
    return reference_outputs(moved);
  };
  const Arrays above = outputs_at(kStep);
  const Arrays below = outputs_at(-kStep);
  double change = 0;
  for (const auto& [name, gradient] : problem.output_gradients) {
    const Values& high = above.at(name).values;
    const Values& low = below.at(name).values;
    for (std::size_t i = 0; i < high.size(); ++i) {
      if (high[i] != low[i]) change += (high[i] - low[i]) * gradient.values[i];
    }
  }
  return change / (2 * kStep);
}

}  // namespace cornu::test
