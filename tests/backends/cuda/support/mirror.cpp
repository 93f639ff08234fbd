#include <cornu/tests/backends/cuda/support/mirror.h>

#include <cstdlib>

#include <cornu/framework/error.h>
#include <cornu/framework/internal/backends.h>

namespace cornu::test {
namespace {

std::ptrdiff_t start_of(const Array& array) { return array.as<std::byte>() - array.memory->data(); }

Array copy_of(const Array& array) {
  Array copy = array;
  copy.memory = std::make_shared<std::vector<std::byte>>(*array.memory);
  copy.data = copy.memory->data() + start_of(array);
  return copy;
}

Values all_values(Array array) {
  array.data = array.memory->data();
  return array.seen_as({array.memory->size() / size_of(array.dtype)}, {1}).values();
}

}  // namespace

Backend& cuda_backend() { return internal::backend_for("cuda"); }

void CudaTest::SetUp() {
  try {
    cuda_backend();
  } catch (const DeviceError& error) {
    if (std::getenv("CORNU_CUDA_PLUGIN") != nullptr) throw;
    GTEST_SKIP() << error.what();
  }
}

Mirror::Mirror(const Array& array, bool known_on_host) : View(array), original(array) {
  const std::size_t bytes = array.memory->size();
  memory = {cuda_backend().allocate(bytes),
            [bytes](void* block) { cuda_backend().release(block, bytes); }};
  cuda_backend().upload(array.memory->data(), memory.get(), bytes);
  data = static_cast<std::byte*>(memory.get()) + start_of(array);
  host = known_on_host ? array.data : nullptr;
}

Array Mirror::fetch() const {
  Array copy = copy_of(original);
  cuda_backend().download(memory.get(), copy.memory->data(), copy.memory->size());
  return copy;
}

Tolerance roundings(double count, DType dtype, double scale) {
  if (!is_floating(dtype)) return {};
  // Half types are computed in float32, so they differ only where they round to either side.
  const double relative = size_of(dtype) == 2 ? epsilon_of(dtype) : count * epsilon_of(dtype);
  const double computed = epsilon_of(dtype == DType::float64 ? dtype : DType::float32);
  const double subnormal = dtype == DType::float16 ? 0x1p-24 : 0;
  return {relative, count * computed * scale + subnormal};
}

::testing::AssertionResult matches_cpu(const std::vector<Array>& arrays, const Call& call,
                                       Tolerance tolerance) {
  std::vector<Array> on_cpu;
  std::vector<Mirror> on_device;
  for (const Array& array : arrays) {
    on_cpu.push_back(copy_of(array));
    on_device.emplace_back(array);
  }
  call(internal::host_backend(), {on_cpu.begin(), on_cpu.end()});
  call(cuda_backend(), {on_device.begin(), on_device.end()});
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const Array got = on_device[i].fetch();
    if (*got.memory == *on_cpu[i].memory) continue;
    auto result =
        agree(all_values(got), all_values(on_cpu[i]), tolerance.relative, tolerance.absolute);
    if (result && is_floating(got.dtype)) continue;
    return ::testing::AssertionFailure() << "array " << i << ", " << got.dtype << " " << got.shape
                                         << ", differs from the CPU's: " << result.message();
  }
  return ::testing::AssertionSuccess();
}

}  // namespace cornu::test
