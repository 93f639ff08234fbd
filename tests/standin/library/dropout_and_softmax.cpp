// cuDNN's dropout and softmax. Parameters are named as in its header.

#include <algorithm>
#include <cmath>
#include <random>

#include <cornu/tests/standin/library/descriptors.h>

using namespace cornu::standin;

namespace {

constexpr std::size_t kStateBytes = 4096;
constexpr std::uint64_t kSeededMark = 0x5eeded;

struct DropoutSettings {
  float rate = 0;
  void* states = nullptr;
};

/// What the device holds at `states`.
struct Generator {
  std::uint64_t mark, seed;
};

using DropoutDescriptors = Handles<cudnnDropoutDescriptor_t, DropoutSettings>;

std::size_t mask_bytes(std::int64_t count) { return (count + 31) / 32 * 4; }

/// Checks a pair of packed tensors of one shape, and returns their settings.
TensorSettings check_pair(cudnnTensorDescriptor_t in_descriptor, const void* in,
                          cudnnTensorDescriptor_t out_descriptor, const void* out) {
  TensorSettings settings = TensorDescriptors::at(in_descriptor);
  require(settings == TensorDescriptors::at(out_descriptor),
          "the input and the output are described differently");
  require(settings.is_packed() && settings.sizes.size() >= 3,
          "a tensor is not packed, or has fewer than 3 axes");
  require(settings.count() <= INT32_MAX, "a tensor has 2^31 elements or more");
  Reals(in, real_of(settings.type)).require_on_device(settings.count(), "the input");
  Reals(out, real_of(settings.type)).require_on_device(settings.count(), "the output");
  return settings;
}

void attach(Machine& m, cudnnDropoutDescriptor_t descriptor, float rate, void* states,
            size_t bytes) {
  require(rate >= 0 && rate <= 1, "the rate is not from 0 to 1");
  DropoutDescriptors::at(descriptor).rate = rate;
  if (states == nullptr) return;
  require(bytes >= kStateBytes, "the states are smaller than cudnnDropoutGetStatesSize says");
  m.require_device_range(states, bytes, "the states");
  DropoutDescriptors::at(descriptor).states = states;
}

void draw_mask(const DropoutSettings& dropout, std::uint8_t* mask, std::int64_t count) {
  auto& generator = *static_cast<Generator*>(dropout.states);
  require(generator.mark == kSeededMark,
          "the dropout states were never seeded, or were overwritten");
  std::mt19937_64 engine(generator.seed++);
  std::bernoulli_distribution kept(1 - dropout.rate);
  std::fill_n(mask, mask_bytes(count), 0);
  for (std::int64_t i = 0; i < count; ++i) mask[i / 8] |= (kept(engine) ? 1 : 0) << i % 8;
}

cudnnStatus_t run_dropout(const char* name, bool draws, cudnnHandle_t handle,
                          cudnnDropoutDescriptor_t descriptor,
                          cudnnTensorDescriptor_t in_descriptor, const void* in,
                          cudnnTensorDescriptor_t out_descriptor, void* out, void* reserve,
                          size_t reserve_bytes) {
  return dnn_call(name, [&](Machine& m) {
    const TensorSettings tensor = check_pair(in_descriptor, in, out_descriptor, out);
    const DropoutSettings dropout = DropoutDescriptors::at(descriptor);
    m.require_device_range(dropout.states, kStateBytes, "the dropout states");
    require(reserve_bytes >= mask_bytes(tensor.count()), "the reserve space is too small");
    m.require_device_range(reserve, reserve_bytes, "the reserve space");
    m.enqueue(stream_of(handle), [=, x = Reals(in, real_of(tensor.type)),
                                  y = Reals(out, real_of(tensor.type)), count = tensor.count()] {
      auto* mask = static_cast<std::uint8_t*>(reserve);
      if (draws) draw_mask(dropout, mask, count);
      const double scale = 1 / (1 - static_cast<double>(dropout.rate));
      for (std::int64_t i = 0; i < count; ++i)
        y.set(i, (mask[i / 8] >> i % 8 & 1) != 0 ? x.get(i) * scale : 0);
    });
    ++m.counters.dropout_calls;
  });
}

}  // namespace

cudnnStatus_t cudnnCreateDropoutDescriptor(cudnnDropoutDescriptor_t* dropoutDesc) {
  return dnn_call(__func__, [&](Machine&) { *dropoutDesc = DropoutDescriptors::make(); });
}

cudnnStatus_t cudnnDestroyDropoutDescriptor(cudnnDropoutDescriptor_t dropoutDesc) {
  return dnn_call(__func__, [&](Machine&) { DropoutDescriptors::destroy(dropoutDesc); });
}

cudnnStatus_t cudnnDropoutGetStatesSize(cudnnHandle_t handle, size_t* sizeInBytes) {
  return dnn_call(__func__, [&](Machine&) {
    stream_of(handle);
    *sizeInBytes = kStateBytes;
  });
}

cudnnStatus_t cudnnDropoutGetReserveSpaceSize(cudnnTensorDescriptor_t xdesc, size_t* sizeInBytes) {
  return dnn_call(
      __func__, [&](Machine&) { *sizeInBytes = mask_bytes(TensorDescriptors::at(xdesc).count()); });
}

cudnnStatus_t cudnnSetDropoutDescriptor(cudnnDropoutDescriptor_t dropoutDesc, cudnnHandle_t handle,
                                        float dropout, void* states, size_t stateSizeInBytes,
                                        unsigned long long seed) {
  return dnn_call(__func__, [&](Machine& m) {
    attach(m, dropoutDesc, dropout, states, stateSizeInBytes);
    if (states == nullptr) return;
    m.require_no_capture(false);
    m.enqueue(stream_of(handle), [=] { *static_cast<Generator*>(states) = {kSeededMark, seed}; });
    ++m.counters.dropout_seedings;
  });
}

cudnnStatus_t cudnnRestoreDropoutDescriptor(cudnnDropoutDescriptor_t dropoutDesc,
                                            cudnnHandle_t handle, float dropout, void* states,
                                            size_t stateSizeInBytes, unsigned long long /*seed*/) {
  return dnn_call(__func__, [&](Machine& m) {
    stream_of(handle);
    attach(m, dropoutDesc, dropout, states, stateSizeInBytes);
  });
}

cudnnStatus_t cudnnDropoutForward(cudnnHandle_t handle, cudnnDropoutDescriptor_t dropoutDesc,
                                  cudnnTensorDescriptor_t xdesc, const void* x,
                                  cudnnTensorDescriptor_t ydesc, void* y, void* reserveSpace,
                                  size_t reserveSpaceSizeInBytes) {
  return run_dropout(__func__, true, handle, dropoutDesc, xdesc, x, ydesc, y, reserveSpace,
                     reserveSpaceSizeInBytes);
}

cudnnStatus_t cudnnDropoutBackward(cudnnHandle_t handle, cudnnDropoutDescriptor_t dropoutDesc,
                                   cudnnTensorDescriptor_t dydesc, const void* dy,
                                   cudnnTensorDescriptor_t dxdesc, void* dx, void* reserveSpace,
                                   size_t reserveSpaceSizeInBytes) {
  return run_dropout(__func__, false, handle, dropoutDesc, dydesc, dy, dxdesc, dx, reserveSpace,
                     reserveSpaceSizeInBytes);
}

cudnnStatus_t cudnnSoftmaxForward(cudnnHandle_t handle, cudnnSoftmaxAlgorithm_t algo,
                                  cudnnSoftmaxMode_t mode, const void* alpha,
                                  cudnnTensorDescriptor_t xDesc, const void* x, const void* beta,
                                  cudnnTensorDescriptor_t yDesc, void* y) {
  return dnn_call(__func__, [&](Machine& m) {
    const TensorSettings tensor = check_pair(xDesc, x, yDesc, y);
    const Real type = real_of(tensor.type), scale = type == Real::float64 ? type : Real::float32;
    const std::int64_t rows = tensor.sizes[0], width = tensor.count() / rows;
    require(mode == CUDNN_SOFTMAX_MODE_INSTANCE || width == tensor.sizes[1],
            "the stand-in models the channel mode only with no spatial axes");
    require(Reals(alpha, scale).get(0) == 1 && Reals(beta, scale).get(0) == 0,
            "the stand-in models only alpha 1 and beta 0, as floats, or doubles for doubles");
    m.enqueue(stream_of(handle), [=, in = Reals(x, type), out = Reals(y, type)] {
      for (std::int64_t first = 0; first < rows * width; first += width) {
        double shift = algo == CUDNN_SOFTMAX_FAST ? 0 : in.get(first), total = 0;
        for (std::int64_t i = first; i < first + width && algo != CUDNN_SOFTMAX_FAST; ++i)
          shift = std::max(shift, in.get(i));
        for (std::int64_t i = first; i < first + width; ++i) total += std::exp(in.get(i) - shift);
        for (std::int64_t i = first; i < first + width; ++i) {
          const double logarithm = in.get(i) - shift - std::log(total);
          out.set(i, algo == CUDNN_SOFTMAX_LOG ? logarithm : std::exp(logarithm));
        }
      }
    });
  });
}
