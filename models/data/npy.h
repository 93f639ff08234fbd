#pragma once

#include <cornu/framework/tensors.h>
#include <cornu/models/file_path.h>

namespace cornu {

/// The options of load_npy().
struct NpyOptions {
  /// Whether to leave the values on disk until they are used. The file must not change meanwhile,
  /// and writing to the tensor does not change it. Values that need converting are read at once.
  bool memory_map = false;
};

/// Reads a NumPy `.npy` file of numbers, bools or strings. Integer types that Tensor lacks are
/// widened.
Tensor load_npy(const FilePath& path, const NpyOptions& options = {});

/// Writes a `.npy` file, bfloat16 as float32. A failure leaves the file that was there whole.
void save_npy(const FilePath& path, const Tensor& tensor);

/// The arrays of a NumPy `.npz` archive, compressed or not, in the order of their names.
Tensors load_npz(const FilePath& path);

/// Writes `{{"x", x}, {"y", y}}`. Tensors without names become arr_0, arr_1...
void save_npz(const FilePath& path, const Tensors& tensors);

}  // namespace cornu
