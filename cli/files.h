#pragma once

#include <string>
#include <vector>

#include <cornu/cornu.h>

namespace cornu::cli {

Tensor read_array(const std::string& path);
Tensors read_arrays(const std::vector<std::string>& paths);

/// Refuses, before any work is done, files that could not be written after it. It changes none.
void check_destinations(const std::string& flag, const std::vector<std::string>& paths,
                        const std::vector<std::string>& suffixes);
void check_model_destination(const std::string& flag, const std::string& path);

/// Writes the whole model, or its weights alone, as the suffix says.
void write_model(const std::string& path, const Model& model);

}  // namespace cornu::cli
