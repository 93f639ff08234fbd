#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cornu {

/// How a recurrent layer runs. A path changes speed, never the answer.
enum class Path : std::uint8_t {
  automatic,  ///< The fastest that the layer, the batch and the device permit.
  cudnn,      ///< One cuDNN call.
  onednn,     ///< One oneDNN call.
  fused,      ///< cornu's own loop.
  unrolled,   ///< The cell's ops, step by step. It defines what the others must compute.
};

/// "auto", "cudnn", "onednn", "fused" or "unrolled".
std::string to_string(Path path);
/// The path of that name. An unknown one is a ValueError.
Path parse_path(std::string_view name);

}  // namespace cornu
