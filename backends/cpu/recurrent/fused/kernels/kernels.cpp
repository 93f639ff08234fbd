#include <cornu/backends/cpu/recurrent/fused/kernels/kernels.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cornu/backends/cpu/recurrent/fused/kernels/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <cornu/backends/cpu/recurrent/fused/kernels/cells-inl.h>
#include <cornu/backends/cpu/recurrent/fused/kernels/product-inl.h>
#include <cornu/backends/cpu/recurrent/fused/kernels/rows-inl.h>

HWY_BEFORE_NAMESPACE();
namespace cornu::internal::cpu::fused::HWY_NAMESPACE {

template <class T>
constexpr Kernels<T> kKernels{.lanes = kLanes<T>,
                              .multiply = multiply<T>,
                              .pack = pack<T>,
                              .step = run_cell<Forward, T>,
                              .step_back = run_cell<Backward, T>,
                              .assign = write_row<false, T>,
                              .add = write_row<true, T>};

const Kernels<float>* float_kernels() { return &kKernels<float>; }
const Kernels<double>* double_kernels() { return &kKernels<double>; }

}  // namespace cornu::internal::cpu::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::internal::cpu::fused {

HWY_EXPORT(float_kernels);
HWY_EXPORT(double_kernels);

template <>
const Kernels<float>& best_kernels() {
  return *HWY_DYNAMIC_DISPATCH(float_kernels)();
}

template <>
const Kernels<double>& best_kernels() {
  return *HWY_DYNAMIC_DISPATCH(double_kernels)();
}

}  // namespace cornu::internal::cpu::fused
#endif
