#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <cornu/models/training/internal/inputs.h>

namespace cornu::internal {

/// Inputs, targets and perhaps weights, with as many samples each.
struct Batch {
  Tensors x;
  Tensor y;
  Tensor sample_weight;

  /// Checks what a user gave. `prefix` comes before "x", "y" and "sample_weight" in errors.
  static Batch of(const Tensors& x, const Tensors& y, const Tensor& sample_weight,
                  std::string_view prefix = "");

  std::int64_t size() const { return y.shape().front(); }
  /// A view of the samples from `first` up to `last`.
  Batch slice(std::int64_t first, std::int64_t last) const;
};

/// Where a loop gets its batches.
class BatchSource {
 public:
  virtual ~BatchSource() = default;

  /// Begins an epoch.
  virtual void restart() = 0;
  /// Nothing once the epoch is over.
  virtual std::optional<Batch> next() = 0;
  /// The number of batches in an epoch, if that is known.
  virtual std::optional<std::int64_t> steps() const = 0;
};

/// Cuts tensors into batches, of which the last may be short.
class ArraySource final : public BatchSource {
 public:
  ArraySource(const Model& model, Batch samples, std::int64_t batch_size, bool shuffle);

  void restart() override;
  std::optional<Batch> next() override;
  std::optional<std::int64_t> steps() const override;

  /// Throws now, computing nothing and changing no state, if the model or its loss would refuse the
  /// shapes of one of the batches.
  void check_shapes(const Model& model, const Loss& loss) const;

 private:
  Batch samples_;
  std::int64_t batch_size_;
  bool shuffle_;
  Tensor order_;
  std::int64_t position_ = 0;
};

}  // namespace cornu::internal
