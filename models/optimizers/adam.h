#pragma once

#include <cornu/models/optimizers/optimizer.h>

namespace cornu {

struct AdamOptions {
  double learning_rate = 0.001;
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;
  bool amsgrad = false;
  std::optional<double> weight_decay = {};
  std::optional<double> clipnorm = {};
  std::optional<double> clipvalue = {};
  std::optional<double> global_clipnorm = {};
  std::string name = {};
};

/// Steps by the running mean of each gradient over the root of its running mean square.
class Adam : public OptimizerOf<Adam> {
 public:
  explicit Adam(const AdamOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  void build_slots() const override;
  void update(const Update& u) const override;

 private:
  AdamOptions options_;
};

}  // namespace cornu
