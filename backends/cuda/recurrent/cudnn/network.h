#pragma once

#include <cstdint>
#include <set>
#include <utility>

#include <cornu/backends/cuda/dnn.h>
#include <cornu/backends/cuda/recurrent/cudnn/weights.h>
#include <cornu/framework/error.h>

namespace cornu::internal::cuda::cudnn {

/// cuDNN found a call sound, but has no way to run it with this algorithm.
class Declined : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// As `check`, but it throws `Declined` where another algorithm might do.
void require(cudnnStatus_t status, const char* call);

/// A layer as cuDNN knows it, for one algorithm. It holds no weights, so layers of a kind share it.
struct Network {
  RnnDescriptor descriptor;  ///< Null until `describe` has succeeded.
  WeightLayout layout;
  /// The batch sizes that cuDNN has declined, with whether that was in training.
  std::set<std::pair<std::int64_t, bool>> declined;
  cudnnRNNAlgo_t algorithm = CUDNN_RNN_ALGO_STANDARD;
};

/// The network that should be fastest, of those that cuDNN has not declined. It lasts as long as
/// the context. `full_rows` says that no row is padded.
Network& best_network(Context& context, const RecurrentCall& call, bool full_rows);

/// Makes the descriptor and asks for the layout, unless that was done before.
void describe(Context& context, const RecurrentCall& call, Network& network);

}  // namespace cornu::internal::cuda::cudnn
