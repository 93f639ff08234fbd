#pragma once

#include <string>

#include <cornu/cornu.h>

namespace cornu::cli {

/// The fewest digits that read back as `value`.
std::string to_text(double value);

/// What Keras's CSVLogger writes: the epoch, then the logs by name, with NA for what was not
/// measured.
std::string to_csv(const History& history);

}  // namespace cornu::cli
