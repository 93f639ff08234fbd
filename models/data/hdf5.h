#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <cornu/models/data/dataset.h>
#include <cornu/models/file_path.h>

namespace cornu {

/// A data set of numbers or bools in an HDF5 file, which stays on disk until it is read. The file
/// must not change meanwhile. Copies share it, and any thread may read.
class Hdf5Array {
 public:
  /// `name` is its path in the file, such as "train/x".
  Hdf5Array(const FilePath& path, const std::string& name);

  Shape shape() const;
  /// Integer types that Tensor lacks are widened.
  DType dtype() const;
  /// All of it, on the CPU.
  Tensor read() const;
  /// The rows from `first` up to `last`.
  Tensor read(std::int64_t first, std::int64_t last) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// The rows of data sets in one file as samples. Only the batch at hand is read.
Dataset dataset_from_hdf5(const FilePath& path, const std::vector<std::string>& x,
                          const std::vector<std::string>& y = {},
                          const std::vector<std::string>& sample_weight = {});

}  // namespace cornu
