#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>

#include <cornu/framework/error.h>
#include <cornu/framework/tensors.h>

namespace cornu::test {

/// Equal shapes, and |got - want| <= atol + rtol * |want| everywhere. NaN matches only NaN.
::testing::AssertionResult is_close(const Tensor& got, const Tensor& want, double atol = 1e-6,
                                    double rtol = 1e-5);
/// Equal shapes, dtypes and values.
::testing::AssertionResult is_same(const Tensor& got, const Tensor& want);

/// Standard normal values that depend on the arguments alone.
Tensor noise(const Shape& shape, int seed, DType dtype = DType::float32);

/// Compares the gradient of a random projection of `function()` with central differences.
/// `sources` are float64 tensors that `function` captures; they are changed and then restored.
::testing::AssertionResult has_right_gradients(const std::function<Tensor()>& function,
                                               const Tensors& sources, double tolerance = 1e-6);

::testing::AssertionResult mentions(const std::string& message,
                                    std::initializer_list<std::string_view> fragments);

/// Whether `action` throws an E whose message holds every one of `fragments`.
template <class E>
::testing::AssertionResult throws(const std::function<void()>& action,
                                  std::initializer_list<std::string_view> fragments) {
  try {
    action();
  } catch (const E& error) {
    return mentions(error.what(), fragments);
  }
  return ::testing::AssertionFailure() << "nothing was thrown";
}

/// A new, empty folder, removed with all it holds at the end.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ + "/" + std::string(name); }

 private:
  std::string path_;
};

}  // namespace cornu::test
