#include <cornu/tests/backends/cuda/recurrent/support/device_call.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>

#include <cornu/framework/error.h>
#include <cornu/framework/internal/backends.h>

namespace cornu::test {

using internal::View;

/// Device memory, with a place on the host to copy it to.
struct DeviceCall::Block {
  explicit Block(std::size_t size) : bytes(size), data(device().allocate(size)), host(size) {}
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block() { device().release(data, bytes); }

  /// `view`, over the copy on the host.
  View on_host(View view) {
    view.data = host.data() + (view.as<std::byte>() - static_cast<std::byte*>(data));
    return view;
  }

  std::size_t bytes;
  void* data;
  std::vector<std::byte> host;
  internal::PackedCache cache;
};

namespace {

View view_of(const Array& array) {
  return {const_cast<double*>(array.values.data()), DType::float64, array.shape,
          row_major(array.shape)};
}

::testing::AssertionResult agree(const Arrays& got, const Arrays& want, double tolerance) {
  if (got.size() != want.size()) {
    return ::testing::AssertionFailure() << got.size() << " arrays, not " << want.size();
  }
  for (const auto& [name, array] : want) {
    double scale = 1;
    for (const double value : array.values) scale = std::max(scale, std::abs(value));
    const std::vector<double>& values = got.at(name).values;
    for (std::size_t i = 0; i < array.values.size(); ++i) {
      if (std::abs(values.at(i) - array.values[i]) <= tolerance * scale) continue;
      return ::testing::AssertionFailure()
             << name << "[" << i << "] is " << values[i] << ", not " << array.values[i];
    }
  }
  return ::testing::AssertionSuccess();
}

}  // namespace

Backend& device() { return internal::backend_for("cuda"); }

void OnDevice::SetUp() {
  try {
    device();
  } catch (const DeviceError& error) {
    if (std::getenv("CORNU_CUDA_PLUGIN") != nullptr) throw;
    GTEST_SKIP() << error.what();
  }
}

DeviceCall::DeviceCall(Problem problem, Path path, DType dtype, OutputLayout layout)
    : problem_(std::move(problem)), dtype_(dtype), layout_(layout) {
  const CallSetup& setup = problem_.setup;
  const Arrays &sources = problem_.sources, &given = problem_.output_gradients;
  call.path = path;
  call.spec = setup.spec;
  call.direction_count = setup.directions;
  call.will_differentiate = true;
  call.input = upload(sources, "input");
  gradients.input = blank_like(sources, "input");
  if (!problem_.mask.empty()) {
    call.mask = allocate({setup.rows, setup.steps}, DType::bool_);
    call.mask.host = problem_.mask.data();
    device().upload(call.mask.host, call.mask.data, problem_.mask.size());
  }
  const std::int64_t gap = layout == OutputLayout::with_gaps ? 1 : 0;
  const Shape joint = given.at("output0").shape.with(-1, setup.directions * setup.spec.units + gap);
  const View outputs = allocate(joint, dtype), output_gradients = allocate(joint, dtype);
  for (int d = 0; d < setup.directions; ++d) {
    const std::string n = std::to_string(d);
    call.directions[d] = {problem_.is_reverse(d),
                          upload(sources, "kernel" + n),
                          upload(sources, "recurrent_kernel" + n),
                          upload(sources, "bias" + n),
                          upload(sources, "initial_h" + n),
                          upload(sources, "initial_c" + n),
                          upload(problem_.dropout, "input_dropout" + n),
                          upload(problem_.dropout, "recurrent_dropout" + n),
                          part_of(outputs, d),
                          blank_like(given, "final_h" + n),
                          blank_like(given, "final_c" + n)};
    gradients.directions[d] = {part_of(output_gradients, d),
                               upload(given, "final_h" + n),
                               upload(given, "final_c" + n),
                               blank_like(sources, "kernel" + n),
                               blank_like(sources, "recurrent_kernel" + n),
                               blank_like(sources, "bias" + n),
                               blank_like(sources, "initial_h" + n),
                               blank_like(sources, "initial_c" + n)};
    overwrite(gradients.directions[d].output, given.at("output" + n));
  }
}

void DeviceCall::run() {
  forward();
  if (call.will_differentiate) backward();
  saved_.reset();
}

Results DeviceCall::results() const {
  Results results;
  read(gradients.input, "input", results.gradients);
  for (int d = 0; d < call.direction_count; ++d) {
    const std::string n = std::to_string(d);
    const internal::RecurrentDirectionGradients& g = gradients.directions[d];
    read(call.directions[d].output, "output" + n, results.outputs);
    read(call.directions[d].final_h, "final_h" + n, results.outputs);
    read(call.directions[d].final_c, "final_c" + n, results.outputs);
    read(g.kernel, "kernel" + n, results.gradients);
    read(g.recurrent_kernel, "recurrent_kernel" + n, results.gradients);
    read(g.bias, "bias" + n, results.gradients);
    read(g.initial_h, "initial_h" + n, results.gradients);
    read(g.initial_c, "initial_c" + n, results.gradients);
  }
  return results;
}

void DeviceCall::overwrite(const View& view, const Array& values) const {
  Block& block = block_of(view);
  internal::host_backend().copy(view_of(values), block.on_host(view));
  device().upload(block.host.data(), block.data, block.bytes);
}

View DeviceCall::allocate(const Shape& shape, DType dtype) {
  Block& block = *blocks_.emplace_back(std::make_shared<Block>(shape.count() * size_of(dtype)));
  std::fill(block.host.begin(), block.host.end(), std::byte{0xff});
  device().upload(block.host.data(), block.data, block.bytes);
  return {block.data, dtype, shape, row_major(shape), &block.cache};
}

View DeviceCall::blank_like(const Arrays& arrays, const std::string& name) {
  return arrays.contains(name) ? allocate(arrays.at(name).shape, dtype_) : View();
}

View DeviceCall::upload(const Arrays& arrays, const std::string& name) {
  const View view = blank_like(arrays, name);
  if (view.present()) overwrite(view, arrays.at(name));
  return view;
}

View DeviceCall::part_of(const View& whole, int direction) const {
  View part = whole;
  part.shape[-1] = call.spec.units;
  std::int64_t offset = direction * call.spec.units;
  if (layout_ == OutputLayout::flipped && part.shape.rank() == 3 &&
      problem_.is_reverse(direction)) {
    offset += (part.shape[1] - 1) * part.strides[1];
    part.strides[1] = -part.strides[1];
  }
  part.data = whole.as<std::byte>() + offset * size_of(dtype_);
  return part;
}

DeviceCall::Block& DeviceCall::block_of(const View& view) const {
  return **std::find_if(blocks_.begin(), blocks_.end(), [&](const auto& block) {
    const auto address = [](const void* data) { return reinterpret_cast<std::uintptr_t>(data); };
    return address(view.data) - address(block->data) < block->bytes;
  });
}

void DeviceCall::read(const View& view, const std::string& name, Arrays& arrays) const {
  if (!view.present()) return;
  Block& block = block_of(view);
  device().download(block.data, block.host.data(), block.bytes);
  arrays[name] = {view.shape, std::vector<double>(view.shape.count())};
  internal::host_backend().copy(block.on_host(view), view_of(arrays[name]));
}

Results results_on_cpu(const Problem& problem) {
  return Runner(Path::fused, DType::float64).run(problem);
}

::testing::AssertionResult agrees(const DeviceCall& call, const Results& want) {
  const double tolerance = call.call.input.dtype == DType::float64 ? 1e-12 : 2e-5;
  const Results got = call.results();
  auto outputs = agree(got.outputs, want.outputs, tolerance);
  if (!outputs || !call.call.will_differentiate) return outputs;
  return agree(got.gradients, want.gradients, tolerance) << ", in the gradients";
}

}  // namespace cornu::test
