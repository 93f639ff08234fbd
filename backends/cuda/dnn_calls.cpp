// The primitives that cuDNN has: softmax and dropout.

#include <algorithm>
#include <random>
#include <vector>

#include <cornu/backends/cuda/dnn.h>
#include <cornu/backends/cuda/factor.h>
#include <cornu/backends/cuda/kernels/softmax.h>
#include <cornu/backends/cuda/primitives.h>

namespace cornu::internal::cuda {
namespace {

/// These calls are not documented for bfloat16.
bool cudnn_takes(DType dtype) { return dtype != DType::bfloat16; }

/// The generators behind cuDNN's dropout. Seeding them is very slow, so it is done once.
class DropoutGenerators {
 public:
  explicit DropoutGenerators(Context& context) : cudnn_(context.cudnn()) {
    check(cudnnDropoutGetStatesSize(cudnn_, &bytes_), "cudnnDropoutGetStatesSize");
    states_ = context.pool().set_aside(bytes_);
    std::random_device entropy;
    seed_ = std::uniform_int_distribution<std::uint64_t>()(entropy);
    check(cudnnCreateDropoutDescriptor(Into(descriptor_)), "cudnnCreateDropoutDescriptor");
    check(cudnnSetDropoutDescriptor(descriptor_.get(), cudnn_, rate_, states_.get(), bytes_, seed_),
          "cudnnSetDropoutDescriptor");
  }

  cudnnDropoutDescriptor_t at_rate(float rate) {
    if (rate != rate_) {
      check(cudnnRestoreDropoutDescriptor(descriptor_.get(), cudnn_, rate, states_.get(), bytes_,
                                          seed_),
            "cudnnRestoreDropoutDescriptor");
      rate_ = rate;
    }
    return descriptor_.get();
  }

 private:
  cudnnHandle_t cudnn_;
  std::size_t bytes_ = 0;
  std::uint64_t seed_ = 0;
  float rate_ = 0.5F;  // Any but 0, for which cuDNN need not seed.
  DeviceMemory states_;
  DropoutDescriptor descriptor_;
};

struct DropoutMask final : SavedState {
  float rate = 0;
  std::vector<Buffer> reserves;  ///< One for each piece.
};

/// Calls `function(descriptor, from, to)` for pieces of the views that cuDNN can index.
template <class Function>
void for_each_piece(const View& x, const View& out, const Function& function) {
  constexpr std::int64_t kPiece = std::int64_t{1} << 28;  // Even its bytes fit in 32 bits.
  const std::int64_t count = x.shape.count();
  for (std::int64_t first = 0; first < count; first += kPiece) {
    const TensorDescriptor piece =
        tensor_descriptor(x.dtype, {1, 1, 1, std::min(kPiece, count - first)});
    const std::size_t offset = first * size_of(x.dtype);
    function(piece.get(), x.as<const std::byte>() + offset, out.as<std::byte>() + offset);
  }
}

}  // namespace

void softmax(Context& context, const View& x, bool logarithm, const View& out) {
  if (!cudnn_takes(x.dtype) || x.shape.count() > kMostCudnnElements) {
    return softmax_by_kernel(context, x, logarithm, out);
  }
  const TensorDescriptor rows = tensor_descriptor(x.dtype, {x.shape[0], x.shape[1], 1, 1});
  check(cudnnSoftmaxForward(context.cudnn(), logarithm ? CUDNN_SOFTMAX_LOG : CUDNN_SOFTMAX_ACCURATE,
                            CUDNN_SOFTMAX_MODE_INSTANCE, factor(x.dtype, true), rows.get(), x.data,
                            factor(x.dtype, false), rows.get(), out.data),
        "cudnnSoftmaxForward");
}

std::optional<std::string> declines_library_dropout(DType dtype) {
  if (cudnn_takes(dtype)) return {};
  return "cuDNN has no dropout for " + to_string(dtype);
}

std::unique_ptr<SavedState> library_dropout(Context& context, const View& x, double rate,
                                            const View& out) {
  auto mask = std::make_unique<DropoutMask>();
  // Rounding must not take a rate that is below 1 up to it.
  mask->rate = std::min(static_cast<float>(rate), 1 - 0x1p-24F);
  cudnnDropoutDescriptor_t dropout = context.state<DropoutGenerators>().at_rate(mask->rate);
  for_each_piece(x, out, [&](cudnnTensorDescriptor_t piece, const void* from, void* to) {
    std::size_t bytes = 0;
    check(cudnnDropoutGetReserveSpaceSize(piece, &bytes), "cudnnDropoutGetReserveSpaceSize");
    const Buffer& reserve = mask->reserves.emplace_back(context.buffer(bytes));
    check(cudnnDropoutForward(context.cudnn(), dropout, piece, from, piece, to, reserve.data(),
                              bytes),
          "cudnnDropoutForward");
  });
  return mask;
}

void library_dropout_gradient(Context& context, const SavedState& mask, const View& x,
                              const View& out) {
  const auto& saved = static_cast<const DropoutMask&>(mask);
  cudnnDropoutDescriptor_t dropout = context.state<DropoutGenerators>().at_rate(saved.rate);
  auto reserve = saved.reserves.begin();
  for_each_piece(x, out, [&](cudnnTensorDescriptor_t piece, const void* from, void* to) {
    check(cudnnDropoutBackward(context.cudnn(), dropout, piece, from, piece, to, reserve->data(),
                               reserve->size()),
          "cudnnDropoutBackward");
    ++reserve;
  });
}

}  // namespace cornu::internal::cuda
