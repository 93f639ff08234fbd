#include <cornu/models/streaming/internal/stream_state.h>

#include <algorithm>
#include <cstddef>
#include <utility>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/message.h>

namespace cornu::internal {

std::vector<Memory> StreamState::remembered(std::int64_t rows) const {
  if (batch == 0) return fresh_memories(*plan, rows);
  return is_banked ? bank->saved(batch) : memories;
}

void StreamState::remember(std::vector<Memory> now, std::int64_t rows) {
  memories = std::move(now);
  batch = rows;
  is_banked = false;
}

StateBank& StreamState::banked(std::int64_t rows) {
  if (!bank || bank->capacity() < rows) {
    if (batch > 0) remember(remembered(), batch);
    bank.emplace(*plan, std::max(rows, batch));
  }
  if (batch > 0 && !is_banked) bank->load(memories, batch);
  is_banked = true;
  return *bank;
}

const Preparation& StreamState::current_preparation() {
  if (!preparation->is_current()) prepare(preparation->largest());
  return *preparation;
}

void StreamState::prepare(ChunkSize largest) {
  const ContextScope alone(capped_context(1));
  preparation = Preparation(*plan, *model, largest);
  banked(std::max(largest.rows, batch));
  inputs.reserve(plan->inputs.size());
  outputs.reserve(plan->output_is_sequence.size());
}

Tensors arranged(const Tensors& given, const std::vector<std::string>& names, const char* noun) {
  if (given.names().empty()) {
    check_count(given.size(), names, noun);
    return given;
  }
  Tensors result;
  result.resize(names.size());
  for (std::size_t i = 0; i < given.size(); ++i) {
    const auto found = std::find(names.begin(), names.end(), given.names()[i]);
    if (found == names.end()) {
      fail("This stream has no {} \"{}\". {}", noun, given.names()[i],
           suggestion(given.names()[i], names));
    }
    result[found - names.begin()] = given[i];
  }
  return result;
}

void check_count(std::size_t given, const std::vector<std::string>& names, const char* noun) {
  if (given == names.size()) return;
  fail("This stream has {} {}{} ({}), but got {}.", names.size(), noun,
       names.size() == 1 ? "" : "s", join(names), given);
}

Tensor own_host_copy(const Tensor& x) {
  return x.device() == Device() ? stop_gradient(x).clone() : stop_gradient(x).to(Device());
}

}  // namespace cornu::internal
