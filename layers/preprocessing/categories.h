#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <cornu/layers/layer.h>
#include <cornu/layers/preprocessing/adapt_data.h>

namespace cornu {

/// The options of CategoryEncoding.
struct CategoryEncodingOptions {
  /// "one_hot" for each id; or for each row, "multi_hot" or "count".
  std::string output_mode = "multi_hot";
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// Turns ids into `num_tokens` columns. As in Keras, an id out of range sets none of them.
class CategoryEncoding : public LayerOf<CategoryEncoding> {
 public:
  explicit CategoryEncoding(Integer num_tokens, const CategoryEncodingOptions& options = {});
  explicit CategoryEncoding(Blank /*unused*/) {}

 protected:
  void describe(Fields& fields) override;
  Tensor call(const Tensor& x) const override;
  bool casts_inputs() const override { return false; }
  bool works_step_by_step(int rank) const override { return mode_ == "one_hot" && rank > 2; }

 private:
  std::int64_t num_tokens_ = 0;
  std::string mode_ = "multi_hot";
};

/// The options of Discretization.
struct DiscretizationOptions {
  /// In rising order. A value on a boundary belongs to the bin above it.
  std::vector<double> bin_boundaries = {};
  /// Instead of the boundaries: into how many equally full bins `adapt` is to cut.
  std::optional<std::int64_t> num_bins = {};
  /// The share of the data by which `adapt` may miss a quantile.
  double epsilon = 0.01;
  /// "int" for the bin's number, or a mode of CategoryEncoding.
  std::string output_mode = "int";
  std::string name = {};
  DTypePolicy dtype = {};
};

/// Turns each number into the bin that it falls in.
class Discretization : public LayerOf<Discretization> {
 public:
  explicit Discretization(const DiscretizationOptions& options);
  explicit Discretization(Blank /*unused*/) {}

  /// Sets the boundaries to quantiles of `data`.
  void adapt(const AdaptData& data) const;
  /// Empty until they are given or adapted.
  std::vector<double> bin_boundaries() const;

 protected:
  void describe(Fields& fields) override;
  Tensor call(const Tensor& x) const override;
  bool casts_inputs() const override { return false; }
  bool works_step_by_step(int rank) const override {
    return mode_ == "int" || (mode_ == "one_hot" && rank > 2);
  }

 private:
  void describe_family(Fields& fields) override;

  Shared<std::optional<std::vector<double>>> boundaries_;
  std::optional<std::int64_t> num_bins_;
  double epsilon_ = 0.01;
  std::string mode_ = "int";
};

}  // namespace cornu
