#include <cornu/tests/support/checks.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <stdexcept>
#include <vector>

#include <cornu/framework/gradients.h>
#include <cornu/framework/ops.h>

namespace cornu::test {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

AssertionResult is_close(const Tensor& got, const Tensor& want, double atol, double rtol) {
  if (got.shape() != want.shape()) {
    return AssertionFailure() << "the shape is " << got.shape() << ", not " << want.shape();
  }
  const std::vector<double> a = got.to_vector<double>(), b = want.to_vector<double>();
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i] == b[i] || (std::isnan(a[i]) && std::isnan(b[i]))) continue;
    if (std::isinf(b[i]) || !(std::abs(a[i] - b[i]) <= atol + rtol * std::abs(b[i]))) {
      return AssertionFailure() << "element " << i << " of " << got.shape() << " is " << a[i]
                                << ", not " << b[i];
    }
  }
  return AssertionSuccess();
}

AssertionResult is_same(const Tensor& got, const Tensor& want) {
  if (got.dtype() != want.dtype()) {
    return AssertionFailure() << "the dtype is " << got.dtype() << ", not " << want.dtype();
  }
  if (got.dtype() == DType::int64 &&
      got.to_vector<std::int64_t>() != want.to_vector<std::int64_t>()) {
    return AssertionFailure() << got << " is not " << want;
  }
  return is_close(got, want, 0, 0);
}

Tensor noise(const Shape& shape, int seed, DType dtype) {
  std::mt19937 engine(seed);
  std::normal_distribution<double> normal;
  std::vector<double> values(shape.count());
  for (double& value : values) value = normal(engine);
  return cast(Tensor(values, shape), dtype);
}

AssertionResult has_right_gradients(const std::function<Tensor()>& function, const Tensors& sources,
                                    double tolerance) {
  constexpr double kStep = 1e-6;
  const Tensor direction = noise(function().shape(), 12345, DType::float64);
  const auto projection = [&] { return sum(function() * direction); };
  const Tensors gradients = grad(projection, sources);

  for (std::size_t s = 0; s < sources.size(); ++s) {
    const Tensor& source = sources[s];
    if (source.dtype() != DType::float64) return AssertionFailure() << "sources must be float64";
    std::vector<double> values = source.to_vector<double>(), slopes;
    const auto value_at = [&](double& element, double value) {
      element = value;
      source.assign(Tensor(values, source.shape()));
      return projection().item();
    };
    for (double& element : values) {
      const double centre = element;
      const double above = value_at(element, centre + kStep);
      slopes.push_back((above - value_at(element, centre - kStep)) / (2 * kStep));
      element = centre;
    }
    source.assign(Tensor(values, source.shape()));
    AssertionResult result =
        is_close(gradients[s], Tensor(slopes, source.shape()), tolerance, tolerance);
    if (!result) return result << ", in the gradient of source " << s;
  }
  return AssertionSuccess();
}

AssertionResult mentions(const std::string& message,
                         std::initializer_list<std::string_view> fragments) {
  for (const std::string_view fragment : fragments) {
    if (message.find(fragment) == std::string::npos) {
      return AssertionFailure() << "\"" << fragment << "\" is missing from: " << message;
    }
  }
  return AssertionSuccess();
}

ScratchFolder::ScratchFolder() : path_(std::filesystem::temp_directory_path() / "cornu-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot create " + path_);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace cornu::test
