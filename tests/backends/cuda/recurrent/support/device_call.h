#pragma once

#include <gtest/gtest.h>

#include <memory>

#include <cornu/framework/internal/backend.h>
#include <cornu/tests/backends/cpu/recurrent/problem.h>

namespace cornu::test {

/// Skips where there is no cuda device, unless a plug-in was named.
class OnDevice : public ::testing::Test {
 protected:
  void SetUp() override;
};

Backend& device();

/// How the directions' outputs, and their gradients, lie in the tensor that holds both.
enum class OutputLayout : std::uint8_t { joint, with_gaps, flipped };

/// A problem in device memory. Whatever the call should write starts as NaN. The arrays have
/// caches, and the mask has a copy on the host.
class DeviceCall {
 public:
  DeviceCall(Problem problem, Path path, DType dtype, OutputLayout layout = OutputLayout::joint);

  void forward() { saved_ = device().recurrent(call); }
  void backward() { device().recurrent_gradient(call, *saved_, gradients); }
  /// Both passes, or the first alone if the call will not differentiate.
  void run();
  /// Waits for them.
  Results results() const;
  /// Gives a source other values, in the same memory.
  void overwrite(const internal::View& view, const Array& values) const;

  internal::RecurrentCall call;
  internal::RecurrentGradients gradients;

 private:
  struct Block;

  internal::View allocate(const Shape& shape, DType dtype);
  internal::View upload(const Arrays& arrays, const std::string& name);
  internal::View blank_like(const Arrays& arrays, const std::string& name);
  internal::View part_of(const internal::View& whole, int direction) const;
  Block& block_of(const internal::View& view) const;
  void read(const internal::View& view, const std::string& name, Arrays& arrays) const;

  Problem problem_;
  DType dtype_;
  OutputLayout layout_;
  std::vector<std::shared_ptr<Block>> blocks_;
  std::unique_ptr<internal::SavedState> saved_;
};

/// From the CPU's fused path, in float64.
Results results_on_cpu(const Problem& problem);

/// Whether `call` has computed `want`, to the precision of its dtype.
::testing::AssertionResult agrees(const DeviceCall& call, const Results& want);

}  // namespace cornu::test
