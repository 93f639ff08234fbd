#include <atomic>
#include <bit>
#include <cstdint>
#include <memory>
#include <utility>

#include <cornu/backends/cpu/convolution/onednn_convolution.h>
#include <cornu/backends/cpu/convolution/onednn_windows.h>
#include <cornu/backends/cpu/copy.h>
#include <cornu/backends/cpu/parallel.h>

namespace cornu::internal::cpu::onednn {

namespace {

/// Which tap won each window.
struct Winners final : SavedState {
  explicit Winners(const dnnl::memory::desc& chosen) : layout(chosen), taps(chosen.get_size()) {}

  dnnl::memory::desc layout;
  Buffer taps;
};

dnnl::algorithm algorithm_of(PoolKind kind) {
  return kind == PoolKind::max ? dnnl::algorithm::pooling_max
                               : dnnl::algorithm::pooling_avg_exclude_padding;
}

auto describe_forward(PoolKind kind, const Geometry& g, bool trains) {
  return describe<PoolingForward>(
      trains ? dnnl::prop_kind::forward_training : dnnl::prop_kind::forward_inference,
      algorithm_of(kind), g.input, g.output, g.strides, g.size, g.gaps, g.before, g.after);
}

/// oneDNN's maximum starts from the lowest finite float and takes only what is greater, so it is
/// wrong for that value, for -inf and for NaN. This looks for those, and their negatives.
bool has_extremes(const View& x) {
  constexpr std::int64_t kGrain = 1 << 16;
  constexpr std::uint32_t kSign = 0x80000000, kLargestFinite = 0x7f7fffff;
  const auto* const values = x.as<const float>();
  std::atomic<bool> found = false;
  parallel_for(x.shape.count(), kGrain, [&](std::int64_t begin, std::int64_t end) {
    std::uint32_t carries = 0;
#pragma omp simd reduction(| : carries)
    for (std::int64_t i = begin; i < end; ++i) {
      carries |= (std::bit_cast<std::uint32_t>(values[i]) & ~kSign) + (kSign - kLargestFinite);
    }
    if ((carries & kSign) != 0) found = true;
  });
  return found;
}

}  // namespace

bool pool(PoolKind kind, const Windows& windows, const View& x, const View& y,
          std::shared_ptr<SavedState>* saved) {
  if (x.dtype == DType::float64) return false;
  const Widened from(x), to = Widened::blank(y);
  if (kind == PoolKind::max && has_extremes(*from)) return false;
  const bool trains = kind == PoolKind::max && saved != nullptr;
  const auto make = [&] {
    const auto descriptor = describe_forward(kind, Geometry(windows), trains);
    return WindowPlan::of<PoolingForward>(descriptor, descriptor.workspace_desc());
  };
  const auto run = [&](const WindowPlan& plan) {
    Arguments arguments{{DNNL_ARG_SRC, borrow(images(x.shape), from->data)},
                        {DNNL_ARG_DST, borrow(images(y.shape), to->data)}};
    if (trains) {
      const auto winners = std::make_shared<Winners>(plan.chosen);
      arguments[DNNL_ARG_WORKSPACE] = borrow(winners->layout, winners->taps.data());
      *saved = winners;
    }
    execute(plan.primitive, plan.scratchpad, std::move(arguments));
    to.store();
  };
  return with_plan(Pass::pool, windows, {kind == PoolKind::max, trains}, make, run);
}

bool pool_gradient(PoolKind kind, const Windows& windows, const PoolRecord& record, const View& dy,
                   const View& dx) {
  const auto* const winners = static_cast<const Winners*>(record.saved);
  if (dy.dtype == DType::float64 || (kind == PoolKind::max && winners == nullptr)) return false;
  const auto make = [&] {
    const Geometry g(windows);
    const auto descriptor = describe_backward<PoolingBackward>(
        describe_forward(kind, g, true), algorithm_of(kind), g.input, g.output, g.strides, g.size,
        g.gaps, g.before, g.after);
    return WindowPlan::of<PoolingBackward>(descriptor, descriptor.workspace_desc());
  };
  return with_plan(
      Pass::pool_gradient, windows, {kind == PoolKind::max}, make, [&](const WindowPlan& plan) {
        const Widened from(dy), to = Widened::blank(dx);
        Arguments arguments{{DNNL_ARG_DIFF_DST, borrow(images(dy.shape), from->data)},
                            {DNNL_ARG_DIFF_SRC, borrow(images(dx.shape), to->data)}};
        if (winners != nullptr) {
          arguments[DNNL_ARG_WORKSPACE] = borrow(winners->layout, winners->taps.data());
        }
        execute(plan.primitive, plan.scratchpad, std::move(arguments));
        to.store();
      });
}

}  // namespace cornu::internal::cpu::onednn
