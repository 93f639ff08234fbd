#pragma once

#include <string>

namespace cornu::internal::cpu {

/// Such as "oneDNN 3.6.1", or "no oneDNN".
std::string onednn_version();

}  // namespace cornu::internal::cpu
