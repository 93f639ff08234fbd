#pragma once

#include <string>

#include <cornu/layers/regularizers/regularizer.h>

namespace cornu::regularizers {

/// l1 * sum(abs(x))
class L1 : public RegularizerOf<L1> {
 public:
  explicit L1(double l1 = 0.01);

  Tensor operator()(const Tensor& x) const override;

 protected:
  void describe(Fields& fields) override;

 private:
  double l1_;
};

/// l2 * sum(square(x))
class L2 : public RegularizerOf<L2> {
 public:
  explicit L2(double l2 = 0.01);

  Tensor operator()(const Tensor& x) const override;

 protected:
  void describe(Fields& fields) override;

 private:
  double l2_;
};

/// Both penalties together.
class L1L2 : public RegularizerOf<L1L2> {
 public:
  explicit L1L2(double l1 = 0.0, double l2 = 0.0);

  Tensor operator()(const Tensor& x) const override;

 protected:
  void describe(Fields& fields) override;

 private:
  double l1_;
  double l2_;
};

/// The options of OrthogonalRegularizer.
struct OrthogonalRegularizerOptions {
  double factor = 0.01;
  /// "rows" or "columns".
  std::string mode = "rows";
};

/// `factor` times the mean magnitude of the cosines between a matrix's rows, or its columns.
class OrthogonalRegularizer : public RegularizerOf<OrthogonalRegularizer> {
 public:
  explicit OrthogonalRegularizer(const OrthogonalRegularizerOptions& options = {});

  Tensor operator()(const Tensor& x) const override;

 protected:
  void describe(Fields& fields) override;

 private:
  OrthogonalRegularizerOptions options_;
};

}  // namespace cornu::regularizers
