#include <cornu/tests/backends/cpu/recurrent/problem.h>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>

#include <cornu/backends/cpu/recurrent/recurrent.h>

namespace cornu::test {
namespace {

using internal::CellKind;
using internal::View;

/// Row 0 is whole and row 1 is empty; the others vary.
std::vector<std::uint8_t> make_mask(const CallSetup& setup) {
  std::vector<std::uint8_t> mask;
  std::mt19937 random(setup.seed);
  for (std::int64_t row = 0; setup.mask != MaskKind::none && row < setup.rows; ++row) {
    const std::int64_t length = 1 + static_cast<std::int64_t>(random() % setup.steps);
    for (std::int64_t t = 0; t < setup.steps; ++t) {
      bool live = random() % 2 == 0;
      if (setup.mask == MaskKind::right) live = t < length;
      if (setup.mask == MaskKind::left) live = t >= setup.steps - length;
      mask.push_back(setup.mask != MaskKind::all_masked && row != 1 && (live || row == 0));
    }
  }
  return mask;
}

Array dropout_factors(const Shape& shape, int seed) {
  Array factors = random_array(shape, 1, seed);
  for (double& value : factors.values) value = value < -0.6 ? 0 : 1.25;
  return factors;
}

void poison_row(Array& array, std::int64_t row) {
  std::fill_n(array.values.begin() + row * array.shape.back(), array.shape.back(), NAN);
}

void poison_zeroed_outputs(const Problem& problem, int direction, Array& gradient) {
  const CallSetup& setup = problem.setup;
  for (std::int64_t row = 0; row < setup.rows; ++row) {
    bool zeroed = true;
    for (std::int64_t place = 0; place < setup.steps; ++place) {
      const std::int64_t t = problem.is_reverse(direction) ? setup.steps - 1 - place : place;
      zeroed = !problem.is_live(row, t) && (zeroed || setup.spec.zero_output_for_mask);
      if (zeroed && setup.spec.return_sequences) poison_row(gradient, row * setup.steps + t);
    }
    if (zeroed && !setup.spec.return_sequences) poison_row(gradient, row);
  }
}

/// Rows are evenly spaced in all views here.
std::int64_t offset_of(const View& view, std::int64_t index) {
  const std::int64_t width = view.shape.back();
  return view.shape.rank() == 1 ? index : index / width * view.strides[-2] + index % width;
}

void write(const Array& array, const View& view) {
  for (std::int64_t i = 0; i < std::ssize(array.values); ++i) {
    if (view.dtype == DType::float64) {
      view.as<double>()[offset_of(view, i)] = array.values[i];
    } else {
      view.as<float>()[offset_of(view, i)] = static_cast<float>(array.values[i]);
    }
  }
}

void read(const View& view, const std::string& name, Arrays& arrays) {
  if (!view.present()) return;
  Array& array = arrays[name] = {view.shape, std::vector<double>(view.shape.count())};
  for (std::int64_t i = 0; i < std::ssize(array.values); ++i) {
    array.values[i] = view.dtype == DType::float64 ? view.as<double>()[offset_of(view, i)]
                                                   : view.as<float>()[offset_of(view, i)];
  }
}

/// Arrays for a call to overwrite.
Arrays filled_with_nan(Arrays arrays) {
  for (auto& [name, array] : arrays) std::fill(array.values.begin(), array.values.end(), NAN);
  return arrays;
}

Arrays output_gradients_for(const CallSetup& setup) {
  const Shape state{setup.rows, setup.spec.units};
  const Shape output = setup.spec.return_sequences ? state.inserted(1, setup.steps) : state;
  Arrays arrays;
  int seed = -100 * setup.seed;
  for (int d = 0; d < setup.directions; ++d) {
    const std::string n = std::to_string(d);
    arrays["output" + n] = random_array(output, 1, ++seed);
    arrays["final_h" + n] = random_array(state, 1, ++seed);
    if (setup.spec.cell == CellKind::lstm) arrays["final_c" + n] = random_array(state, 1, ++seed);
  }
  return arrays;
}

}  // namespace

std::string to_string(const CallSetup& s) {
  return fmt::format(
      "gates {}, reset_after {}, activations {} and {}, (B, T, I, H) = ({}, {}, {}, {}), "
      "directions {}, reverse {}, mask {}, return_sequences {}, zero_output_for_mask {}, bias {}, "
      "initial states {}, input dropout masks {}, recurrent dropout {}, seed {}",
      gate_count(s.spec.cell), s.spec.reset_after, static_cast<int>(s.spec.activation),
      static_cast<int>(s.spec.recurrent_activation), s.rows, s.steps, s.features, s.spec.units,
      s.directions, s.reverse, static_cast<int>(s.mask), s.spec.return_sequences,
      s.spec.zero_output_for_mask, s.bias, s.initial_states, s.input_dropout_masks,
      s.recurrent_dropout, s.seed);
}

Array random_array(const Shape& shape, double scale, int seed) {
  std::mt19937 random(seed);
  Array array{shape, std::vector<double>(shape.count())};
  for (double& value : array.values) {
    value = static_cast<float>(scale * (static_cast<double>(random()) * 0x1p-31 - 1));
  }
  return array;
}

Problem::Problem(const CallSetup& options)
    : setup(options), mask(make_mask(options)), output_gradients(output_gradients_for(options)) {
  const std::int64_t units = setup.spec.units;
  const int gates = gate_count(setup.spec.cell);
  const Shape state{setup.rows, units};
  int seed = 100 * setup.seed;
  Array& input = sources["input"] =
      random_array({setup.rows, setup.steps, setup.features}, 1, seed);
  for (std::int64_t i = 0; i < std::ssize(mask); ++i) {
    if (mask[i] == 0) poison_row(input, i);
  }
  for (int d = 0; d < setup.directions; ++d) {
    const std::string n = std::to_string(d);
    const auto add = [&](const std::string& name, const Shape& shape, double scale) {
      sources[name + n] = random_array(shape, scale, ++seed);
    };
    add("kernel", {setup.features, gates * units}, 1.5 / std::sqrt(setup.features));
    add("recurrent_kernel", {units, gates * units}, 1 / std::sqrt(units));
    const bool two_biases = setup.spec.cell == CellKind::gru && setup.spec.reset_after;
    if (setup.bias) add("bias", two_biases ? Shape{2, gates * units} : Shape{gates * units}, 0.5);
    if (setup.initial_states) add("initial_h", state, 1);
    if (setup.initial_states && setup.spec.cell == CellKind::lstm) add("initial_c", state, 1);
    if (setup.input_dropout_masks > 0) {
      dropout["input_dropout" + n] =
          dropout_factors({setup.input_dropout_masks, setup.rows, setup.features}, ++seed);
    }
    if (setup.recurrent_dropout) {
      dropout["recurrent_dropout" + n] = dropout_factors(state.inserted(0, gates), ++seed);
    }
    poison_zeroed_outputs(*this, d, output_gradients["output" + n]);
  }
}

View Runner::view(const Arrays& arrays, const std::string& name, const std::string& role) {
  const auto found = arrays.find(name);
  if (found == arrays.end()) return {};
  const Array& array = found->second;
  std::vector<double>& memory = memory_[role + name];
  memory.resize(dtype_ == DType::float64 ? array.values.size() : (array.values.size() + 1) / 2);
  View result{memory.data(), dtype_, array.shape, row_major(array.shape)};
  write(array, result);
  return result;
}

View Runner::interleaved(const Arrays& arrays, const std::string& name, int direction,
                         const std::string& role) {
  const auto found = arrays.find(name + std::to_string(direction));
  if (found == arrays.end()) return {};
  const Shape& shape = found->second.shape;
  const Shape whole = shape.with(-1, 2 * shape.back() + 1);
  std::vector<double>& memory = memory_[role + name];
  memory.resize(whole.count());
  char* const data = reinterpret_cast<char*>(memory.data());
  View result{data + direction * shape.back() * size_of(dtype_), dtype_, shape, row_major(whole)};
  write(found->second, result);
  return result;
}

Results Runner::run(const Problem& problem) {
  const CallSetup& setup = problem.setup;
  const Arrays outputs = filled_with_nan(output_gradients_for(setup));
  Arrays wanted = differentiates ? filled_with_nan(problem.sources) : Arrays();
  for (const std::string& name : unwanted_gradients) wanted.erase(name);
  std::vector<std::uint8_t> mask = problem.mask;

  internal::RecurrentCall call;
  call.path = path_;
  call.spec = setup.spec;
  call.input = view(problem.sources, "input");
  if (!mask.empty()) {
    call.mask = {mask.data(), DType::bool_, {setup.rows, setup.steps}, {setup.steps, 1}};
  }
  call.direction_count = setup.directions;
  call.will_differentiate = differentiates;
  internal::RecurrentGradients gradients;
  gradients.input = view(wanted, "input", "d");
  for (int d = 0; d < setup.directions; ++d) {
    const std::string n = std::to_string(d);
    call.directions[d] = {problem.is_reverse(d),
                          view(problem.sources, "kernel" + n),
                          view(problem.sources, "recurrent_kernel" + n),
                          view(problem.sources, "bias" + n),
                          view(problem.sources, "initial_h" + n),
                          view(problem.sources, "initial_c" + n),
                          view(problem.dropout, "input_dropout" + n),
                          view(problem.dropout, "recurrent_dropout" + n),
                          interleaved(outputs, "output", d, ""),
                          view(outputs, "final_h" + n),
                          view(outputs, "final_c" + n)};
    for (View* kernel : {&call.directions[d].kernel, &call.directions[d].recurrent_kernel}) {
      kernel->cache = cache;
      kernel->version = version;
    }
    gradients.directions[d] = {interleaved(problem.output_gradients, "output", d, "d"),
                               view(problem.output_gradients, "final_h" + n, "d"),
                               view(problem.output_gradients, "final_c" + n, "d"),
                               view(wanted, "kernel" + n, "d"),
                               view(wanted, "recurrent_kernel" + n, "d"),
                               view(wanted, "bias" + n, "d"),
                               view(wanted, "initial_h" + n, "d"),
                               view(wanted, "initial_c" + n, "d")};
  }

  const auto saved = internal::cpu::recurrent(call);
  if (differentiates) internal::cpu::recurrent_gradient(call, *saved, gradients);

  Results results;
  read(gradients.input, "input", results.gradients);
  for (int d = 0; d < setup.directions; ++d) {
    const std::string n = std::to_string(d);
    read(call.directions[d].output, "output" + n, results.outputs);
    read(call.directions[d].final_h, "final_h" + n, results.outputs);
    read(call.directions[d].final_c, "final_c" + n, results.outputs);
    read(gradients.directions[d].kernel, "kernel" + n, results.gradients);
    read(gradients.directions[d].recurrent_kernel, "recurrent_kernel" + n, results.gradients);
    read(gradients.directions[d].bias, "bias" + n, results.gradients);
    read(gradients.directions[d].initial_h, "initial_h" + n, results.gradients);
    read(gradients.directions[d].initial_c, "initial_c" + n, results.gradients);
  }
  return results;
}

}  // namespace cornu::test
