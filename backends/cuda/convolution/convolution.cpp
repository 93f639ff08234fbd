#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include <cornu/backends/cuda/convolution/convolutions.h>
#include <cornu/backends/cuda/convolution/even_windows.h>
#include <cornu/backends/cuda/convolution/recent_plans.h>
#include <cornu/backends/cuda/factor.h>
#include <cornu/backends/cuda/primitives.h>
#include <cornu/framework/internal/packed_cache.h>

namespace cornu::internal::cuda {
namespace {

constexpr std::size_t kMostWorkspace = std::size_t{1} << 30;

/// The descriptors of one pass of one problem, and the algorithm that runs it.
struct Plan {
  EvenWindows windows;
  TensorDescriptor x, y;
  Owned<cudnnFilterDescriptor_t, cudnnDestroyFilterDescriptor> filter = {};
  Owned<cudnnConvolutionDescriptor_t, cudnnDestroyConvolutionDescriptor> conv = {};
  int algorithm = 0;
  std::size_t workspace = 0;
};

std::optional<Plan> describe(const Context& context, const Windows& windows, DType dtype) {
  const std::optional<EvenWindows> even = EvenWindows::of(windows);
  if (!even || windows.kernel().count() > kMostCudnnElements) return {};
  Plan plan{*even, even->input_descriptor(dtype), even->output_descriptor(dtype)};

  std::vector<int> sizes = even->size;
  sizes.insert(sizes.begin(), {static_cast<int>(windows.output.back()),
                               static_cast<int>(windows.input.back() / windows.groups)});
  check(cudnnCreateFilterDescriptor(Into(plan.filter)), "cudnnCreateFilterDescriptor");
  check(cudnnSetFilterNdDescriptor(plan.filter.get(), cudnn_type(dtype), CUDNN_TENSOR_NHWC,
                                   even->rank() + 2, sizes.data()),
        "cudnnSetFilterNdDescriptor");

  check(cudnnCreateConvolutionDescriptor(Into(plan.conv)), "cudnnCreateConvolutionDescriptor");
  check(cudnnSetConvolutionNdDescriptor(
            plan.conv.get(), even->rank(), even->padding.data(), even->strides.data(),
            even->dilation.data(), CUDNN_CROSS_CORRELATION,
            dtype == DType::float64 ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT),
        "cudnnSetConvolutionNdDescriptor");
  check(cudnnSetConvolutionGroupCount(plan.conv.get(), static_cast<int>(windows.groups)),
        "cudnnSetConvolutionGroupCount");
  check(cudnnSetConvolutionMathType(plan.conv.get(), cudnn_math(context, dtype)),
        "cudnnSetConvolutionMathType");
  return plan;
}

// The three passes. Each lists the algorithms that add up the products as they are, in a fixed
// order: the FFT and Winograd ones round otherwise, and spread a NaN beyond its windows.
// `call` gives a cuDNN function the descriptors in the order in which that pass takes them.

struct ForwardPass {
  using Choice = cudnnConvolutionFwdAlgoPerf_t;
  static constexpr int kId = 0;
  static constexpr std::array kExact = {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM,
                                        CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM,
                                        CUDNN_CONVOLUTION_FWD_ALGO_GEMM};
  static constexpr auto kRank = cudnnGetConvolutionForwardAlgorithm_v7;
  static constexpr auto kWorkspace = cudnnGetConvolutionForwardWorkspaceSize;

  static cudnnStatus_t call(auto function, cudnnHandle_t handle, const Plan& p, auto... rest) {
    return function(handle, p.x.get(), p.filter.get(), p.conv.get(), p.y.get(), rest...);
  }
};

struct InputPass {
  using Choice = cudnnConvolutionBwdDataAlgoPerf_t;
  static constexpr int kId = 1;
  static constexpr std::array kExact = {CUDNN_CONVOLUTION_BWD_DATA_ALGO_1};
  static constexpr auto kRank = cudnnGetConvolutionBackwardDataAlgorithm_v7;
  static constexpr auto kWorkspace = cudnnGetConvolutionBackwardDataWorkspaceSize;

  static cudnnStatus_t call(auto function, cudnnHandle_t handle, const Plan& p, auto... rest) {
    return function(handle, p.filter.get(), p.y.get(), p.conv.get(), p.x.get(), rest...);
  }
};

struct KernelPass {
  using Choice = cudnnConvolutionBwdFilterAlgoPerf_t;
  static constexpr int kId = 2;
  static constexpr std::array kExact = {CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1};
  static constexpr auto kRank = cudnnGetConvolutionBackwardFilterAlgorithm_v7;
  static constexpr auto kWorkspace = cudnnGetConvolutionBackwardFilterWorkspaceSize;

  static cudnnStatus_t call(auto function, cudnnHandle_t handle, const Plan& p, auto... rest) {
    return function(handle, p.x.get(), p.y.get(), p.conv.get(), p.filter.get(), rest...);
  }
};

/// Takes the first exact algorithm in the order of cuDNN's heuristics, which time nothing. The math
/// type that they suggest is ignored, as it may be TF32.
template <class Pass>
bool choose_algorithm(cudnnHandle_t handle, Plan& plan) {
  constexpr int kMostChoices = 16;
  std::array<typename Pass::Choice, kMostChoices> choices{};
  int count = 0;
  if (!ran(Pass::call(Pass::kRank, handle, plan, kMostChoices, &count, choices.data()),
           "cuDNN's ranking of convolution algorithms")) {
    return false;
  }
  for (int i = 0; i < count; ++i) {
    const auto& choice = choices.at(i);
    if (choice.status != CUDNN_STATUS_SUCCESS || choice.determinism != CUDNN_DETERMINISTIC ||
        std::find(Pass::kExact.begin(), Pass::kExact.end(), choice.algo) == Pass::kExact.end()) {
      continue;
    }
    plan.algorithm = choice.algo;
    const cudnnStatus_t status =
        Pass::call(Pass::kWorkspace, handle, plan, choice.algo, &plan.workspace);
    if (ran(status, "cuDNN's sizing of a workspace") && plan.workspace <= kMostWorkspace)
      return true;
  }
  return false;
}

/// Null if cuDNN has no exact algorithm for it.
template <class Pass>
const Plan* plan_for(Context& context, const Windows& windows, DType dtype) {
  const auto key =
      windows.key({Pass::kId, static_cast<std::int64_t>(dtype), cudnn_math(context, dtype)});
  const auto& plan = context.state<RecentPlans<std::optional<Plan>>>().get(key, [&] {
    std::optional<Plan> made = describe(context, windows, dtype);
    if (made && !choose_algorithm<Pass>(context.cudnn(), *made)) made.reset();
    return made;
  });
  return plan ? &*plan : nullptr;
}

/// cuDNN's filter, (outputs, size..., inputs), seen in the shape of Keras's kernel.
View as_kernel(const Buffer& filter, const View& kernel) {
  Shape strides = row_major(kernel.shape.without(-1));
  strides.push_back(kernel.shape.without(-1).count());
  return {filter.data(), kernel.dtype, kernel.shape, strides};
}

Buffer filter_space(Context& context, const View& kernel) {
  return context.buffer(kernel.shape.count() * size_of(kernel.dtype));
}

/// It is kept until the kernel's values change.
std::shared_ptr<const Buffer> filter_of(Context& context, const View& kernel) {
  constexpr std::int64_t kFilterKey = 0x636f6e76;
  PackedCache::Key key = {kFilterKey, reinterpret_cast<std::intptr_t>(kernel.data)};
  key.insert(key.end(), kernel.shape.begin(), kernel.shape.end());
  if (kernel.cache != nullptr) {
    if (const auto found = kernel.cache->find(kernel.version, key)) {
      return std::static_pointer_cast<const Buffer>(found);
    }
  }
  auto filter = std::make_shared<const Buffer>(filter_space(context, kernel));
  copy(context, kernel, as_kernel(*filter, kernel));
  if (kernel.cache != nullptr) kernel.cache->insert(kernel.version, key, filter);
  return filter;
}

}  // namespace

bool CudnnConvolutions::convolve(const Windows& windows, const View& x, const View& kernel,
                                 const View& bias, const View& y) {
  const auto lock = context_.enter();
  const Plan* p = plan_for<ForwardPass>(context_, windows, x.dtype);
  if (p == nullptr) return false;
  if (bias.present()) {  // cuDNN then adds to it.
    const Shape repeat = Shape(std::vector<int>(y.shape.rank(), 0)).with(-1, 1);
    copy(context_, {bias.data, bias.dtype, y.shape, repeat}, y);
  }
  const Staged input = p->windows.input(context_, x);
  const auto filter = filter_of(context_, kernel);
  const Buffer workspace = context_.buffer(p->workspace);
  return ran(cudnnConvolutionForward(context_.cudnn(), factor(x.dtype, true), p->x.get(),
                                     input.data, p->filter.get(), filter->data(), p->conv.get(),
                                     static_cast<cudnnConvolutionFwdAlgo_t>(p->algorithm),
                                     workspace.data(), p->workspace,
                                     factor(x.dtype, bias.present()), p->y.get(), y.data),
             "cudnnConvolutionForward");
}

bool CudnnConvolutions::input_gradient(const Windows& windows, const View& dy, const View& kernel,
                                       const View& dx) {
  const auto lock = context_.enter();
  const Plan* p = plan_for<InputPass>(context_, windows, dy.dtype);
  if (p == nullptr) return false;
  const Staged from = aligned(context_, dy), to = p->windows.blank(context_, dx);
  const auto filter = filter_of(context_, kernel);
  const Buffer workspace = context_.buffer(p->workspace);
  const cudnnStatus_t status = cudnnConvolutionBackwardData(
      context_.cudnn(), factor(dy.dtype, true), p->filter.get(), filter->data(), p->y.get(),
      from.data, p->conv.get(), static_cast<cudnnConvolutionBwdDataAlgo_t>(p->algorithm),
      workspace.data(), p->workspace, factor(dy.dtype, false), p->x.get(), to.data);
  if (!ran(status, "cudnnConvolutionBackwardData")) return false;
  p->windows.finish(context_, to, dx);
  return true;
}

bool CudnnConvolutions::kernel_gradient(const Windows& windows, const View& x, const View& dy,
                                        const View& dkernel) {
  const auto lock = context_.enter();
  const Plan* p = plan_for<KernelPass>(context_, windows, x.dtype);
  if (p == nullptr) return false;
  const Staged input = p->windows.input(context_, x), from = aligned(context_, dy);
  const Buffer filter = filter_space(context_, dkernel), workspace = context_.buffer(p->workspace);
  const cudnnStatus_t status = cudnnConvolutionBackwardFilter(
      context_.cudnn(), factor(x.dtype, true), p->x.get(), input.data, p->y.get(), from.data,
      p->conv.get(), static_cast<cudnnConvolutionBwdFilterAlgo_t>(p->algorithm), workspace.data(),
      p->workspace, factor(x.dtype, false), p->filter.get(), filter.data());
  if (!ran(status, "cudnnConvolutionBackwardFilter")) return false;
  copy(context_, as_kernel(filter, dkernel), dkernel);
  return true;
}

}  // namespace cornu::internal::cuda
