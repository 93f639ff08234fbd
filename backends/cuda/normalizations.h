#pragma once

#include <cornu/backends/cuda/context.h>
#include <cornu/framework/internal/normalizations.h>

namespace cornu::internal::cuda {

/// Batch normalisation through cuDNN.
class CudnnNormalizations final : public Normalizations {
 public:
  explicit CudnnNormalizations(Context& context) : context_(context) {}

  std::optional<std::string> declines(NormalizationKind kind, DType dtype,
                                      const Shape& shape) const override;
  void normalize(const NormalizationCall& call, const NormalizationStatistics& statistics,
                 const View& out) override;
  void gradient(const NormalizationCall& call, const NormalizationStatistics& statistics,
                const View& out_gradient, const NormalizationGradients& gradients) override;
  void normalize_with(const NormalizationCall& call, const View& mean, const View& variance,
                      const View& out) override;

 private:
  Context& context_;
};

}  // namespace cornu::internal::cuda
