#pragma once

#include <cstdint>

#include <cornu/framework/internal/message.h>

namespace cornu::internal {

// Every backend words these alike.

[[noreturn]] inline void refuse_index(std::int64_t index, std::int64_t lowest, std::int64_t size) {
  fail<IndexError>("Index {} is out of range for an axis of size {}: it must be in [{}, {}).",
                   index, size, lowest, size);
}

[[noreturn]] inline void refuse_label(std::int64_t label, std::int64_t classes) {
  fail<IndexError>(
      "A label must be in [0, {}), the number of classes, but got {}. Number the classes from 0, "
      "and give the output one unit for each.",
      classes, label);
}

}  // namespace cornu::internal
