#pragma once

// The tests in this folder run under mpirun: every rank runs each of them, in the same order.

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>

#include <cornu/models/distribution.h>
#include <cornu/models/sequential.h>

namespace cornu::test {

/// In batches of 7, this leaves uneven parts, and then a sample for rank 0 alone.
constexpr std::int64_t kSamples = 22, kBatchSize = 7;

inline int rank() { return DataParallel().process_id(); }
inline int ranks() { return DataParallel().num_processes(); }

/// What training came to.
struct Result {
  Tensors weights;
  History history;
};

/// Runs `train` as one process would, and leaves the distribution set.
Result alone(const std::function<Result()>& train);
void expect_alike(const Result& got, const Result& want, double tolerance = 2e-5);
/// Runs `train` alone and then distributed, each time from the same seed, and compares the two.
void expect_as_alone(const std::function<Result()>& train, double tolerance = 2e-5);

/// Maps 5 features to 2 through `middle`, and is compiled.
Sequential regressor(const std::vector<AnyLayer>& middle = {});
Batch regression_data();
/// Two quiet epochs, unless `options` has more, which validate on the first 9 samples.
Result fit(const Model& model, const Batch& data, FitOptions options = {});

}  // namespace cornu::test
