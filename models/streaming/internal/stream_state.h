#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <cornu/framework/internal/plan/shelf.h>
#include <cornu/models/streaming/internal/replay.h>

namespace cornu::internal {

/// What the copies of a Stream share.
struct StreamState {
  AnyLayer model;
  /// Where the model was when the plan was made.
  const Backend* backend = nullptr;
  std::shared_ptr<const StreamPlan> plan;
  /// With 0, the stream is at its start, whatever its memories hold.
  std::int64_t batch = 0;

  /// One for each call of the plan, which is empty unless the call has a carrier.
  std::vector<Memory> memories;
  std::optional<StateBank> bank;
  /// Whether the bank is up to date, rather than the memories.
  bool is_banked = false;

  PlanShelf shelf;
  std::optional<Preparation> preparation;
  /// Those of the running call. Sequences have their time axis.
  std::vector<View> inputs, outputs;

  /// The memories, wherever they are. At the start they are made for `rows`.
  std::vector<Memory> remembered(std::int64_t rows = 0) const;
  void remember(std::vector<Memory> now, std::int64_t rows);
  /// Brings the bank up to date, and makes it large enough if it is not.
  StateBank& banked(std::int64_t rows);
  /// Prepares it again if the weights have changed. It must have been prepared.
  const Preparation& current_preparation();
  void prepare(ChunkSize largest);
};

/// `given` in the order of `names`, undefined where one is left out.
Tensors arranged(const Tensors& given, const std::vector<std::string>& names, const char* noun);
void check_count(std::size_t given, const std::vector<std::string>& names, const char* noun);
Tensor own_host_copy(const Tensor& x);

}  // namespace cornu::internal
