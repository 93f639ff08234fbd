#include <dlfcn.h>

#include <cornu/tests/standin/library/descriptors.h>
#include <cornu/tests/standin/library/windows.h>

namespace cornu::standin {

namespace {

void* real_symbol(const char* name) {
  // In a namespace of its own, or its parts would call the stand-in's functions of the same names.
  static void* const library = dlmopen(LM_ID_NEWLM, REAL_CUDNN, RTLD_NOW);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr)
    throw Violation{std::string("the real cuDNN cannot be asked for ") + name};
  return function;
}

#define REAL(name) reinterpret_cast<decltype(&(name))>(real_symbol(#name))

/// One descriptor of a kind serves every question.
template <class Descriptor>
Descriptor created(cudnnStatus_t (*create)(Descriptor*)) {
  Descriptor descriptor = nullptr;
  require(create(&descriptor) == CUDNN_STATUS_SUCCESS, "the real cuDNN cannot make a descriptor");
  return descriptor;
}

cudnnTensorDescriptor_t real_tensor() {
  static auto* const descriptor = created(REAL(cudnnCreateTensorDescriptor));
  return descriptor;
}

void require_accepted(cudnnStatus_t status) {
  require(status == CUDNN_STATUS_SUCCESS, "the real cuDNN refuses a window's descriptors");
}

}  // namespace

cudnnStatus_t real_status(const TensorSettings& s) {
  return REAL(cudnnSetTensorNdDescriptor)(real_tensor(), s.type, static_cast<int>(s.sizes.size()),
                                          s.sizes.data(), s.strides.data());
}

cudnnStatus_t real_status(const RnnSettings& s) {
  static auto* const descriptor = created(REAL(cudnnCreateRNNDescriptor));
  return REAL(cudnnSetRNNDescriptor_v8)(descriptor, s.algorithm, s.cell, s.bias, s.direction,
                                        s.input_mode, s.type, s.precision, s.math, s.inputs,
                                        s.units, s.projection, s.layers, nullptr, s.flags);
}

cudnnStatus_t real_status(const SequenceSettings& s) {
  static auto* const descriptor = created(REAL(cudnnCreateRNNDataDescriptor));
  return REAL(cudnnSetRNNDataDescriptor)(descriptor, s.type, s.layout, s.steps, s.rows, s.width,
                                         s.lengths.data(), nullptr);
}

std::vector<int> real_output(const TensorSettings& x, const FilterSettings& filter,
                             const ConvolutionSettings& conv) {
  static auto* const weights = created(REAL(cudnnCreateFilterDescriptor));
  static auto* const descriptor = created(REAL(cudnnCreateConvolutionDescriptor));
  require_accepted(real_status(x));
  require_accepted(REAL(cudnnSetFilterNdDescriptor)(weights, filter.type, filter.format,
                                                    static_cast<int>(filter.sizes.size()),
                                                    filter.sizes.data()));
  require_accepted(REAL(cudnnSetConvolutionNdDescriptor)(
      descriptor, static_cast<int>(conv.padding.size()), conv.padding.data(), conv.strides.data(),
      conv.dilation.data(), conv.mode, conv.precision));
  require_accepted(REAL(cudnnSetConvolutionGroupCount)(descriptor, conv.groups));
  require_accepted(REAL(cudnnSetConvolutionMathType)(descriptor, conv.math));
  std::vector<int> sizes(x.sizes.size());
  require_accepted(REAL(cudnnGetConvolutionNdForwardOutputDim)(
      descriptor, real_tensor(), weights, static_cast<int>(sizes.size()), sizes.data()));
  return sizes;
}

std::vector<int> real_output(const TensorSettings& x, const PoolingSettings& pooling) {
  static auto* const descriptor = created(REAL(cudnnCreatePoolingDescriptor));
  require_accepted(real_status(x));
  require_accepted(REAL(cudnnSetPoolingNdDescriptor)(
      descriptor, pooling.mode, pooling.nan, static_cast<int>(pooling.size.size()),
      pooling.size.data(), pooling.padding.data(), pooling.strides.data()));
  std::vector<int> sizes(x.sizes.size());
  require_accepted(REAL(cudnnGetPoolingNdForwardOutputDim)(
      descriptor, real_tensor(), static_cast<int>(sizes.size()), sizes.data()));
  return sizes;
}

}  // namespace cornu::standin
