// The rules of cuDNN's RNN calls. Parameters are named as in its header.

#include <algorithm>
#include <string_view>

#include <cornu/tests/standin/library/rnn_equations.h>

using namespace cornu::standin;

namespace {

struct Space {
  void* data;
  std::size_t bytes;
};

/// The descriptors of a call, checked against one another.
struct Problem {
  Problem(cudnnRNNDescriptor_t rnn_descriptor, cudnnRNNDataDescriptor_t x_descriptor)
      : rnn(RnnDescriptors::at(rnn_descriptor)), x(SequenceDescriptors::at(x_descriptor)) {
    require(rnn.layers == 1 && rnn.projection == rnn.units &&
                rnn.input_mode == CUDNN_LINEAR_INPUT &&
                rnn.algorithm != CUDNN_RNN_ALGO_PERSIST_DYNAMIC,
            "the RNN descriptor is not set, or asks for stacking, projection, skipping or a "
            "compiled kernel, which the stand-in does not model");
    require(x.type == rnn.type && x.width == rnn.inputs,
            "xDesc does not match the RNN's type and input size");
    require(x.is_packed() || rnn.flags == CUDNN_RNN_PADDED_IO_ENABLED,
            "an unpacked layout needs CUDNN_RNN_PADDED_IO_ENABLED");
    require(std::count(x.lengths.begin(), x.lengths.end(), 0) == 0,
            "a sequence of length 0 is unsafe");
  }

  void take_output(cudnnRNNDataDescriptor_t descriptor) {
    y = SequenceDescriptors::at(descriptor);
    require(
        y.type == x.type && y.layout == x.layout && y.steps == x.steps && y.lengths == x.lengths,
        "yDesc does not match xDesc");
    require(y.width == rnn.directions() * rnn.units,
            "yDesc's vector size is not directions times units");
  }

  /// The persistent algorithms need full rows, and few enough units.
  bool is_supported(bool backward) const {
    if (rnn.algorithm == CUDNN_RNN_ALGO_STANDARD) return true;
    const int small = (backward ? 128 : 192) * (rnn.gates() == 1 ? 2 : 1);
    const int limit = Machine::get().persistent_limit;
    return std::count(x.lengths.begin(), x.lengths.end(), x.steps) == x.rows &&
           (limit == 0 || rnn.units <= limit) &&
           rnn.units <= (rnn.algorithm == CUDNN_RNN_ALGO_PERSIST_STATIC ? 1024 : small);
  }

  /// Like the real sizes, these do not grow steadily with the problem.
  std::size_t space_bytes(int salt) const {
    const std::size_t steps = x.steps, rows = x.rows;
    return 4096 * (1 + (7 * steps + 13 * rows + x.lengths.back() + salt) % 17) +
           steps * rows * rnn.units * rnn.directions();
  }
  std::size_t work_bytes(bool training) const { return space_bytes(training ? 1 : 2); }
  std::size_t reserve_bytes() const { return space_bytes(3); }
  std::int64_t state_count() const { return std::int64_t{rnn.directions()} * x.rows * rnn.units; }

  Reals array(const void* data, std::int64_t count, const char* name) const {
    const Reals values(data, real_of(rnn.type));
    values.require_on_device(count, name);
    return values;
  }
  Reals weights(const void* data, std::size_t bytes) const {
    const std::int64_t count = WeightLayout(rnn).count();
    require(bytes >= count * size_of(real_of(rnn.type)),
            "the weight space is smaller than cudnnGetRNNWeightSpaceSize says");
    return array(data, count, "the weight space");
  }
  Reals state(cudnnTensorDescriptor_t descriptor, const void* data) const {
    const TensorSettings& tensor = TensorDescriptors::at(descriptor);
    require(tensor.type == rnn.type && tensor.is_packed() &&
                tensor.sizes == std::vector{rnn.directions(), x.rows, rnn.units},
            "a state is not a packed (directions, batch, units)");
    return data == nullptr ? Reals() : array(data, state_count(), "a state");
  }
  RnnStates states(cudnnTensorDescriptor_t h_descriptor, const void* h,
                   cudnnTensorDescriptor_t c_descriptor, const void* c) const {
    return {state(h_descriptor, h), rnn.cell == CUDNN_LSTM ? state(c_descriptor, c) : Reals()};
  }

  RnnSettings rnn;
  SequenceSettings x, y;
};

Space checked_space(void* data, std::size_t bytes, std::size_t needed, const char* name) {
  if (bytes < needed)
    throw Violation{std::string(name) + " is smaller than cudnnGetRNNTempSpaceSizes says"};
  Machine::get().require_device_range(data, bytes, name);
  return {data, needed};
}

std::size_t digest(const void* data, std::size_t bytes) {
  return data == nullptr ? 0
                         : std::hash<std::string_view>()({static_cast<const char*>(data), bytes});
}

std::size_t digest(Reals values, std::int64_t count) {
  return digest(values.data, count * size_of(values.type));
}

/// What a reserve space stands for. The space itself holds only a pattern that must stay intact.
struct Training {
  Problem problem;
  RnnPass pass;
  std::size_t x, y, h, c, weights, reserve = 0;
  bool has_run_backward = false;
};

std::map<void*, Training>& trainings() {
  static auto* const by_reserve_space = new std::map<void*, Training>;
  return *by_reserve_space;
}

Training& resume(const Problem& problem, Space reserve, Reals y, Reals h) {
  const auto found = trainings().find(reserve.data);
  require(found != trainings().end(), "no training forward pass has filled this reserve space");
  Training& training = found->second;
  const SequenceSettings& x = training.problem.x;
  require(training.problem.rnn == problem.rnn && x.layout == problem.x.layout &&
              x.steps == problem.x.steps && x.lengths == problem.x.lengths,
          "the descriptors differ from the forward pass's");
  require(training.reserve == digest(reserve.data, reserve.bytes), "the reserve space was changed");
  require(
      training.y == digest(y, problem.y.count()) && training.h == digest(h, problem.state_count()),
      "y or hx differs from the forward pass's");
  return training;
}

void scribble(Space work) { std::memset(work.data, kPoison, work.bytes); }

}  // namespace

cudnnStatus_t cudnnGetRNNWeightSpaceSize(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc,
                                         size_t* weightSpaceSize) {
  return dnn_call(__func__, [&](Machine&) {
    stream_of(handle);
    const RnnSettings& rnn = RnnDescriptors::at(rnnDesc);
    require(rnn.layers == 1, "the RNN descriptor is not set, or has several layers");
    *weightSpaceSize = WeightLayout(rnn).count() * size_of(real_of(rnn.type));
  });
}

cudnnStatus_t cudnnGetRNNWeightParams(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc,
                                      int32_t pseudoLayer, size_t weightSpaceSize,
                                      const void* weightSpace, int32_t linLayerID,
                                      cudnnTensorDescriptor_t mDesc, void** mAddr,
                                      cudnnTensorDescriptor_t bDesc, void** bAddr) {
  return dnn_call(__func__, [&](Machine&) {
    stream_of(handle);
    const RnnSettings& rnn = RnnDescriptors::at(rnnDesc);
    const WeightLayout layout(rnn);
    const std::size_t element = size_of(real_of(rnn.type));
    require(pseudoLayer >= 0 && pseudoLayer < rnn.directions() && linLayerID >= 0 &&
                linLayerID < 2 * rnn.gates(),
            "pseudoLayer or linLayerID is out of range");
    require(weightSpaceSize >= layout.count() * element, "the weight space is too small");
    const auto address = [&](std::int64_t offset) {
      // The space may be null, to ask for plain offsets.
      const std::uintptr_t place = reinterpret_cast<std::uintptr_t>(weightSpace) + offset * element;
      return reinterpret_cast<void*>(place);  // NOLINT(performance-no-int-to-ptr)
    };
    const int columns = layout.columns(linLayerID);
    const bool has_bias = layout.has_bias(linLayerID);
    if (mDesc != nullptr)
      TensorDescriptors::at(mDesc) = {
          rnn.type, {1, rnn.units, columns}, {rnn.units * columns, columns, 1}};
    if (mAddr != nullptr) *mAddr = address(layout.matrix(pseudoLayer, linLayerID));
    if (bDesc != nullptr)
      TensorDescriptors::at(bDesc) =
          has_bias ? TensorSettings{rnn.type, {1, rnn.units, 1}, {rnn.units, 1, 1}}
                   : TensorSettings{};
    if (bAddr != nullptr)
      *bAddr = has_bias ? address(layout.bias(pseudoLayer, linLayerID)) : nullptr;
  });
}

cudnnStatus_t cudnnGetRNNTempSpaceSizes(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc,
                                        cudnnForwardMode_t fwdMode, cudnnRNNDataDescriptor_t xDesc,
                                        size_t* workSpaceSize, size_t* reserveSpaceSize) {
  return dnn_call(__func__, [&](Machine&) {
    stream_of(handle);
    const Problem problem(rnnDesc, xDesc);
    const bool training = fwdMode == CUDNN_FWD_MODE_TRAINING;
    *workSpaceSize = problem.work_bytes(training);
    if (reserveSpaceSize != nullptr) *reserveSpaceSize = training ? problem.reserve_bytes() : 0;
  });
}

// Since version 8.9.1, devSeqLengths is ignored.
cudnnStatus_t cudnnRNNForward(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc,
                              cudnnForwardMode_t fwdMode, const int32_t* /*devSeqLengths*/,
                              cudnnRNNDataDescriptor_t xDesc, const void* x,
                              cudnnRNNDataDescriptor_t yDesc, void* y,
                              cudnnTensorDescriptor_t hDesc, const void* hx, void* hy,
                              cudnnTensorDescriptor_t cDesc, const void* cx, void* cy,
                              size_t weightSpaceSize, const void* weightSpace, size_t workSpaceSize,
                              void* workSpace, size_t reserveSpaceSize, void* reserveSpace) {
  return dnn_call(__func__, [&](Machine& m) {
    Problem p(rnnDesc, xDesc);
    p.take_output(yDesc);
    if (!p.is_supported(false)) return CUDNN_STATUS_NOT_SUPPORTED;
    const bool training = fwdMode == CUDNN_FWD_MODE_TRAINING;
    const Space work =
        checked_space(workSpace, workSpaceSize, p.work_bytes(training), "the workspace");
    const Space reserve = training ? checked_space(reserveSpace, reserveSpaceSize,
                                                   p.reserve_bytes(), "the reserve space")
                                   : Space{reserveSpace, 0};
    const Reals input = p.array(x, p.x.count(), "x"), output = p.array(y, p.y.count(), "y"),
                weights = p.weights(weightSpace, weightSpaceSize);
    const RnnStates first = p.states(hDesc, hx, cDesc, cx), last = p.states(hDesc, hy, cDesc, cy);
    require(x != y && (hx == nullptr || hx != hy) && (cx == nullptr || cx != cy),
            "an output is also an input");

    m.enqueue(stream_of(handle), [=] {
      RnnPass pass(p.rnn, p.x, p.y);
      scribble(work);
      pass.forward(weights, input, first, output, last);
      trainings().erase(reserve.data);
      if (!training) return;
      std::memset(reserve.data, 0x5a, reserve.bytes);
      trainings().emplace(
          reserve.data,
          Training{p, std::move(pass), digest(input, p.x.count()), digest(output, p.y.count()),
                   digest(first.h, p.state_count()), digest(first.c, p.state_count()),
                   digest(weights, WeightLayout(p.rnn).count()),
                   digest(reserve.data, reserve.bytes)});
    });
    ++m.counters.rnn_forward_calls.at(p.rnn.algorithm);
    m.counters.tf32_calls += p.rnn.type == CUDNN_DATA_FLOAT && p.rnn.math != CUDNN_FMA_MATH ? 1 : 0;
    return CUDNN_STATUS_SUCCESS;
  });
}

cudnnStatus_t cudnnRNNBackwardData_v8(
    cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, const int32_t* /*devSeqLengths*/,
    cudnnRNNDataDescriptor_t yDesc, const void* y, const void* dy, cudnnRNNDataDescriptor_t xDesc,
    void* dx, cudnnTensorDescriptor_t hDesc, const void* hx, const void* dhy, void* dhx,
    cudnnTensorDescriptor_t cDesc, const void* cx, const void* dcy, void* dcx,
    size_t weightSpaceSize, const void* weightSpace, size_t workSpaceSize, void* workSpace,
    size_t reserveSpaceSize, void* reserveSpace) {
  return dnn_call(__func__, [&](Machine& m) {
    Problem p(rnnDesc, xDesc);
    p.take_output(yDesc);
    if (!p.is_supported(true)) return CUDNN_STATUS_NOT_SUPPORTED;
    const Space work = checked_space(workSpace, workSpaceSize, p.work_bytes(true), "the workspace");
    const Space reserve =
        checked_space(reserveSpace, reserveSpaceSize, p.reserve_bytes(), "the reserve space");
    const Reals output = p.array(y, p.y.count(), "y"), d_output = p.array(dy, p.y.count(), "dy"),
                d_input = p.array(dx, p.x.count(), "dx"),
                weights = p.weights(weightSpace, weightSpaceSize);
    const RnnStates first = p.states(hDesc, hx, cDesc, cx),
                    d_last = p.states(hDesc, dhy, cDesc, dcy),
                    d_first = p.states(hDesc, dhx, cDesc, dcx);

    m.enqueue(stream_of(handle), [=] {
      Training& training = resume(p, reserve, output, first.h);
      require(!training.has_run_backward,
              "an earlier backward pass has used up this reserve space");
      require(training.c == digest(first.c, p.state_count()) &&
                  training.weights == digest(weights, WeightLayout(p.rnn).count()),
              "cx or the weights differ from the forward pass's");
      scribble(work);
      training.pass.backward_data(d_output, d_last, d_input, d_first);
      training.has_run_backward = true;
    });
    return CUDNN_STATUS_SUCCESS;
  });
}

cudnnStatus_t cudnnRNNBackwardWeights_v8(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc,
                                         cudnnWgradMode_t addGrad, const int32_t* /*devSeqLengths*/,
                                         cudnnRNNDataDescriptor_t xDesc, const void* x,
                                         cudnnTensorDescriptor_t hDesc, const void* hx,
                                         cudnnRNNDataDescriptor_t yDesc, const void* y,
                                         size_t weightSpaceSize, void* dweightSpace,
                                         size_t workSpaceSize, void* workSpace,
                                         size_t reserveSpaceSize, void* reserveSpace) {
  return dnn_call(__func__, [&](Machine& m) {
    Problem p(rnnDesc, xDesc);
    p.take_output(yDesc);
    require(addGrad == CUDNN_WGRAD_MODE_ADD, "only CUDNN_WGRAD_MODE_ADD works");
    const Space work = checked_space(workSpace, workSpaceSize, p.work_bytes(true), "the workspace");
    const Space reserve =
        checked_space(reserveSpace, reserveSpaceSize, p.reserve_bytes(), "the reserve space");
    const Reals input = p.array(x, p.x.count(), "x"), output = p.array(y, p.y.count(), "y"),
                h = p.state(hDesc, hx), gradient = p.weights(dweightSpace, weightSpaceSize);

    m.enqueue(stream_of(handle), [=] {
      const Training& training = resume(p, reserve, output, h);
      require(training.has_run_backward, "cudnnRNNBackwardData_v8 must come first");
      require(training.x == digest(input, p.x.count()), "x differs from the forward pass's");
      scribble(work);
      training.pass.backward_weights(gradient);
      trainings().erase(reserve.data);
    });
  });
}
