#include <dlfcn.h>

#include <cornu/tests/standin/library/descriptors.h>

namespace cornu::standin {

namespace {

template <class Function>
Function* real_function(const char* name) {
  // In a namespace of its own, or its parts would call the stand-in's functions of the same names.
  static void* const library = dlmopen(LM_ID_NEWLM, REAL_CUDNN, RTLD_NOW);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr)
    throw Violation{std::string("the real cuDNN cannot be asked for ") + name};
  return reinterpret_cast<Function*>(function);
}

#define REAL(name) real_function<decltype(name)>(#name)

/// One descriptor of a kind serves every question.
template <class Descriptor>
Descriptor created(cudnnStatus_t (*create)(Descriptor*)) {
  Descriptor descriptor = nullptr;
  require(create(&descriptor) == CUDNN_STATUS_SUCCESS, "the real cuDNN cannot make a descriptor");
  return descriptor;
}

}  // namespace

cudnnStatus_t real_status(const TensorSettings& s) {
  static auto* const descriptor = created(REAL(cudnnCreateTensorDescriptor));
  return REAL(cudnnSetTensorNdDescriptor)(descriptor, s.type, static_cast<int>(s.sizes.size()),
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

}  // namespace cornu::standin
