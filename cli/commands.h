#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cornu::cli {

/// The command line. Each command reads the fields that it has flags for.
struct Arguments {
  std::string model;
  std::optional<std::string> weights;
  std::vector<std::string> inputs;
  std::vector<std::string> targets;
  std::vector<std::string> sample_weights;

  std::vector<std::string> outputs;
  std::optional<std::string> history;
  std::optional<std::string> backup;
  std::optional<std::int64_t> backup_every;
  std::string save;
  std::optional<std::string> trace;
  bool json = false;

  std::optional<std::string> device;
  std::optional<int> threads;
  std::optional<std::string> path;
  std::int64_t batch_size = 32;

  std::int64_t epochs = 1;
  bool no_shuffle = false;
  bool distributed = false;
  double validation_split = 0.0;
  std::optional<std::int64_t> seed;
  std::optional<std::string> optimizer;
  std::optional<double> learning_rate;
  std::vector<std::string> losses;
  std::vector<std::string> metrics;
};

// Each prints its result on standard output, and throws if it fails.

void devices(const Arguments& arguments);
void summary(const Arguments& arguments);
void explain(const Arguments& arguments);
void predict(const Arguments& arguments);
void evaluate(const Arguments& arguments);
void fit(const Arguments& arguments);
void profile(const Arguments& arguments);
void convert(const Arguments& arguments);

}  // namespace cornu::cli
