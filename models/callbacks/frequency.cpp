#include <cornu/models/callbacks/frequency.h>

#include <string_view>

#include <cornu/framework/internal/message.h>

namespace cornu {

using internal::fail;

Frequency::Frequency(const char* name) {
  const std::string_view word = name;
  if (word == "batch") batches_ = 1;
  if (word == "batch" || word == "epoch") return;
  fail(R"(A frequency must be "epoch", "batch" or a number of batches, but is "{}".)", word);
}

std::int64_t Frequency::checked(std::int64_t batches) {
  if (batches < 1) fail("A frequency must be at least 1 batch, but is {}.", batches);
  return batches;
}

}  // namespace cornu
