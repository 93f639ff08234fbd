#pragma once

#include <memory>

#include <cornu/backends/cuda/recurrent/cudnn/batch.h>
#include <cornu/backends/cuda/recurrent/cudnn/exchange.h>
#include <cornu/backends/cuda/recurrent/cudnn/network.h>

namespace cornu::internal::cuda::cudnn {

/// One call of cuDNN's RNN, and what its backward pass needs. Of two directions, the first runs
/// forward and the second in reverse. Where the call's arrays are as cuDNN wants them, it reads and
/// writes them in place.
class Run {
 public:
  /// Makes the forward pass.
  Run(Context& context, const RecurrentCall& call);

  void backward(const RecurrentCall& call, const RecurrentGradients& gradients);

 private:
  /// cuDNN's forward pass, with the best algorithm that it takes.
  void compute(const RecurrentCall& call, const States& last);
  void try_forward(const RecurrentCall& call, const States& last);
  void try_backward(const RecurrentCall& call, const RecurrentGradients& gradients);
  void backward_weights(const RecurrentCall& call, const RecurrentGradients& gradients,
                        const Buffer& work);
  /// Rules out the algorithm that was just declined. False if there is no other.
  bool give_up_algorithm(const RecurrentCall& call);

  Exchange exchange(const RecurrentCall& call) const;
  const std::int32_t* mirror_within(const RecurrentCall& call) const;
  const void* x(const RecurrentCall& call) const;
  void* y(const RecurrentCall& call) const;

  Context& context_;
  Batch batch_;
  Network* network_ = nullptr;
  std::shared_ptr<const Buffer> weights_;
  Buffer x_, y_;  ///< Null where the call's own array serves.
  States first_;
  Buffer reserve_;
  std::size_t work_bytes_ = 0;
};

}  // namespace cornu::internal::cuda::cudnn
