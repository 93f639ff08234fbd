#pragma once

#include <cornu/models/optimizers/optimizer.h>

namespace cornu {

struct SGDOptions {
  double learning_rate = 0.01;
  double momentum = 0.0;
  bool nesterov = false;
  std::optional<double> weight_decay = {};
  std::optional<double> clipnorm = {};
  std::optional<double> clipvalue = {};
  std::optional<double> global_clipnorm = {};
  std::string name = {};
};

/// Gradient descent, with or without momentum.
class SGD : public OptimizerOf<SGD> {
 public:
  explicit SGD(const SGDOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  void build_slots() const override;
  void update(const Update& u) const override;

 private:
  SGDOptions options_;
};

}  // namespace cornu
