#pragma once

#include <functional>
#include <string>
#include <vector>

namespace cornu::probe {

/// Something that cuDNN's documentation leaves open. The names of timed ones begin with "cost_".
struct Question {
  std::string name;
  std::string text;
  /// Prints the answer piece by piece, so that a crash loses only the rest.
  std::function<void()> ask;
};

std::vector<Question> all_questions();

}  // namespace cornu::probe
