// Sliding windows, and cuDNN's pooling. Parameters are named as in its headers.

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include <cornu/tests/standin/library/windows.h>

using namespace cornu::standin;

namespace cornu::standin {

void Slide::check(const std::vector<int>& output) const {
  require(y.sizes == output, "the output's sizes are not those that the real cuDNN gives");
  require(x.type == y.type, "the input and the output differ in type");
  require(size.size() == 2 || size.size() == 3, "a window must have 2 or 3 axes");
  for (const TensorSettings* tensor : {&x, &y}) {
    TensorSettings moved = *tensor;
    std::rotate(moved.sizes.begin() + 1, moved.sizes.begin() + 2, moved.sizes.end());
    std::rotate(moved.strides.begin() + 1, moved.strides.begin() + 2, moved.strides.end());
    require(moved.is_packed(), "the stand-in models only packed tensors with the channels last");
  }
}

Reals Slide::array(const void* data, std::int64_t count) const {
  require(reinterpret_cast<std::uintptr_t>(data) % 16 == 0, "an array is not aligned to 16 bytes");
  const Reals values(data, real_of(x.type));
  values.require_on_device(count, "an array is not all on the device");
  return values;
}

bool Slide::accumulates(const void* alpha, const void* beta) const {
  const Real scale = x.type == CUDNN_DATA_DOUBLE ? Real::float64 : Real::float32;
  const double kept = Reals(beta, scale).get(0);
  require(Reals(alpha, scale).get(0) == 1 && (kept == 0 || kept == 1),
          "the stand-in models only alpha 1 and beta 0 or 1, as floats, or doubles for doubles");
  return kept == 1;
}

void Slide::for_each_window(
    const std::function<void(std::int64_t, const std::vector<Tap>&)>& visit) const {
  const int taps = std::accumulate(size.begin(), size.end(), 1, std::multiplies());
  std::vector<Tap> inside;
  for (std::int64_t window = 0; window < y.count(); window += y.sizes[1]) {
    inside.clear();
    for (int tap = 0; tap < taps; ++tap) {
      std::int64_t cell = window / y.strides[0] * x.strides[0];
      int rest = tap;
      for (std::size_t axis = size.size(); cell >= 0 && axis-- > 0; rest /= size[axis]) {
        const std::int64_t at = window / y.strides[axis + 2] % y.sizes[axis + 2] * strides[axis] +
                                rest % size[axis] * dilation[axis] - padding[axis];
        cell = at < 0 || at >= x.sizes[axis + 2] ? -1 : cell + at * x.strides[axis + 2];
      }
      if (cell >= 0) inside.push_back({tap, cell});
    }
    visit(window, inside);
  }
}

void store(const Reals& out, const std::vector<double>& values, bool accumulates) {
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    out.set(i, accumulates ? out.get(i) + values[i] : values[i]);
  }
}

}  // namespace cornu::standin

namespace {

using PoolingDescriptors = Handles<cudnnPoolingDescriptor_t, PoolingSettings>;
using Taps = std::vector<Slide::Tap>;

struct Pooling {
  Pooling(cudnnPoolingDescriptor_t descriptor, cudnnTensorDescriptor_t x,
          cudnnTensorDescriptor_t y) {
    const PoolingSettings& s = PoolingDescriptors::at(descriptor);
    slide = {
        TensorDescriptors::at(x),          TensorDescriptors::at(y), s.size, s.padding, s.strides,
        std::vector<int>(s.size.size(), 1)};
    slide.check(real_output(slide.x, s));
    is_max = s.mode == CUDNN_POOLING_MAX_DETERMINISTIC;
    require(is_max || s.mode == CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING,
            "the stand-in models only the deterministic maximum, and averages without padding");
    require(s.nan == CUDNN_PROPAGATE_NAN, "the stand-in models only pooling that passes NaN on");
    for (std::size_t axis = 0; axis < s.size.size(); ++axis) {
      require(s.padding[axis] < s.size[axis], "a window may hold nothing but padding");
    }
  }

  /// Visits each result's cells with their shares in it: for a maximum, the first winner alone.
  template <class Visit>
  void for_each_share(const Reals& x, const Visit& visit) const {
    slide.for_each_window([&](std::int64_t window, const Taps& taps) {
      for (int c = 0; c < slide.y.sizes[1]; ++c) {
        std::int64_t best = taps.front().cell + c;
        for (const Slide::Tap& tap : taps) {
          if (!is_max) {
            visit(window + c, tap.cell + c, 1.0 / static_cast<double>(taps.size()));
          } else if (!std::isnan(x.get(best)) && !(x.get(tap.cell + c) <= x.get(best))) {
            best = tap.cell + c;
          }
        }
        if (is_max) visit(window + c, best, 1.0);
      }
    });
  }

  Slide slide;
  bool is_max;
};

}  // namespace

cudnnStatus_t cudnnCreatePoolingDescriptor(cudnnPoolingDescriptor_t* poolingDesc) {
  return dnn_call(__func__, [&](Machine&) { *poolingDesc = PoolingDescriptors::make(); });
}

cudnnStatus_t cudnnDestroyPoolingDescriptor(cudnnPoolingDescriptor_t poolingDesc) {
  return dnn_call(__func__, [&](Machine&) { PoolingDescriptors::destroy(poolingDesc); });
}

cudnnStatus_t cudnnSetPoolingNdDescriptor(cudnnPoolingDescriptor_t poolingDesc,
                                          const cudnnPoolingMode_t mode,
                                          const cudnnNanPropagation_t maxpoolingNanOpt, int nbDims,
                                          const int windowDimA[], const int paddingA[],
                                          const int strideA[]) {
  return dnn_call(__func__, [&](Machine&) {
    require(nbDims > 0, "nbDims is not positive");
    PoolingDescriptors::at(poolingDesc) = {mode,
                                           maxpoolingNanOpt,
                                           {windowDimA, windowDimA + nbDims},
                                           {paddingA, paddingA + nbDims},
                                           {strideA, strideA + nbDims}};
  });
}

cudnnStatus_t cudnnPoolingForward(cudnnHandle_t handle, cudnnPoolingDescriptor_t poolingDesc,
                                  const void* alpha, cudnnTensorDescriptor_t xDesc, const void* x,
                                  const void* beta, cudnnTensorDescriptor_t yDesc, void* y) {
  return dnn_call(__func__, [&](Machine& m) {
    const Pooling p(poolingDesc, xDesc, yDesc);
    const Reals in = p.slide.array(x, p.slide.x.count()), out = p.slide.array(y, p.slide.y.count());
    ++m.counters.pooling_calls;
    m.enqueue(stream_of(handle), [=, adds = p.slide.accumulates(alpha, beta)] {
      std::vector<double> results(p.slide.y.count());
      p.for_each_share(in, [&](std::int64_t result, std::int64_t cell, double share) {
        results[result] += share * in.get(cell);
      });
      store(out, results, adds);
    });
  });
}

cudnnStatus_t cudnnPoolingBackward(cudnnHandle_t handle, cudnnPoolingDescriptor_t poolingDesc,
                                   const void* alpha, cudnnTensorDescriptor_t yDesc, const void* y,
                                   cudnnTensorDescriptor_t dyDesc, const void* dy,
                                   cudnnTensorDescriptor_t xDesc, const void* x, const void* beta,
                                   cudnnTensorDescriptor_t dxDesc, void* dx) {
  return dnn_call(__func__, [&](Machine& m) {
    const Pooling p(poolingDesc, xDesc, yDesc);
    const Slide& s = p.slide;
    require(TensorDescriptors::at(dxDesc) == s.x && TensorDescriptors::at(dyDesc) == s.y,
            "a gradient's descriptor is not that of its array");
    require(dx != x && dx != dy, "the gradient overwrites an input");
    const Reals in = s.array(x, s.x.count()), pooled = s.array(y, s.y.count());
    const Reals from = s.array(dy, s.y.count()), to = s.array(dx, s.x.count());
    ++m.counters.pooling_calls;
    m.enqueue(stream_of(handle), [=, adds = s.accumulates(alpha, beta)] {
      std::vector<double> sums(p.slide.x.count());
      p.for_each_share(in, [&](std::int64_t result, std::int64_t cell, double share) {
        require(!p.is_max || pooled.get(result) == in.get(cell) || std::isnan(in.get(cell)),
                "y is not the maximum of x");
        sums[cell] += share * from.get(result);
      });
      store(to, sums, adds);
    });
  });
}
