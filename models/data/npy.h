#pragma once

#include <cornu/framework/tensor.h>
#include <cornu/models/file_path.h>

namespace cornu {

/// Reads a NumPy `.npy` file of numbers or bools. Integer types that Tensor lacks are widened.
Tensor load_npy(const FilePath& path);

/// Writes a `.npy` file, bfloat16 as float32. A failure leaves the file that was there whole.
void save_npy(const FilePath& path, const Tensor& tensor);

}  // namespace cornu
