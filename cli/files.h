#pragma once

#include <string>
#include <vector>

#include <cornu/cornu.h>

namespace cornu::cli {

// An array is a .npy file, or a CSV file with a line for each sample. "data.csv:a,b" stands for
// those columns of it.

/// One for each of a model's `inputs`, which say what a CSV file holds, if the model is built.
Tensors read_samples_for(const std::vector<std::string>& paths, const Tensors& inputs);
/// One for each of a model's `outputs`, for the samples `x`.
Tensors read_targets(const std::vector<std::string>& paths, const Tensors& outputs,
                     const Tensors& x);
Tensors read_weights(const std::vector<std::string>& paths);
void write_array(const std::string& path, const Tensor& array);
void write_text(const std::string& path, const std::string& text);

/// The file that holds an array: "data.csv" for "data.csv:a,b".
std::string file_of_array(const std::string& argument);
/// Whether two paths lead to one file, which need not exist yet.
bool is_same_file(const std::string& a, const std::string& b);

/// Refuses, before any work is done, files that could not be written after it. It changes none.
void check_destinations(const std::string& flag, const std::vector<std::string>& paths,
                        const std::vector<std::string>& suffixes);
void check_model_destination(const std::string& flag, const std::string& path);

/// Writes the whole model, or its weights alone, as the suffix says.
void write_model(const std::string& path, const Model& model);

}  // namespace cornu::cli
