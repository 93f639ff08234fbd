#include <cornu/models/streaming/internal/state_bank.h>

#include <algorithm>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/ops/creation.h>

namespace cornu::internal {

namespace {

template <class Memories, class Visit>
void for_each_tensor_in(Memories& memories, const Visit& visit) {
  for (auto& memory : memories) {
    for (auto& state : memory.states) visit(state);
    if (memory.output.defined()) visit(memory.output);
  }
}

}  // namespace

Tensors flattened(const std::vector<Memory>& memories) {
  Tensors all;
  for_each_tensor_in(memories, [&](const Tensor& tensor) { all.push_back(tensor); });
  return all;
}

void unflatten(std::span<const Tensor> tensors, std::vector<Memory>& memories) {
  std::size_t next = 0;
  for_each_tensor_in(memories, [&](Tensor& tensor) { tensor = tensors[next++]; });
}

StateBank::StateBank(const StreamPlan& plan, std::int64_t capacity)
    : capacity_(capacity), skeleton_(fresh_memories(plan, 0)) {
  const BackendScope on_host(host_backend());
  for (const Tensor& like : flattened(skeleton_)) {
    const Tensor all = zeros(like.shape().with(0, 3 * capacity), like.dtype());
    const auto row_bytes = like.shape().without(0).count() * std::int64_t(size_of(like.dtype()));
    std::byte* const data = view_of(all).as<std::byte>();
    const std::int64_t bytes = capacity * row_bytes;
    states_.push_back({all, {data, data + bytes, data + 2 * bytes}, row_bytes});
  }
  for (std::size_t i = 0; i < plan.calls.size(); ++i) {
    if (!plan.calls[i].takes_initial_state) continue;
    const Tensor flags = zeros({capacity}, DType::bool_);
    waiting_.push_back({i, flags, view_of(flags).as<bool>()});
  }
}

void StateBank::commit(int generation) {
  current_ = generation;
  for (const Waiting& list : waiting_) std::fill_n(list.flags, capacity_, false);
}

bool StateBank::any_waits(std::int64_t first_row, std::int64_t rows) const {
  return std::any_of(waiting_.begin(), waiting_.end(), [&](const Waiting& list) {
    return std::count(list.flags + first_row, list.flags + first_row + rows, true) > 0;
  });
}

void StateBank::load(const std::vector<Memory>& memories, std::int64_t batch) {
  std::size_t next = 0;
  for_each_tensor_in(memories, [&](const Tensor& tensor) {
    const DType dtype = states_[next].generations.dtype();
    const View to{at(next++, current_, 0), dtype, tensor.shape(), row_major(tensor.shape())};
    if (tensor.size() > 0) host_backend().copy(view_of(tensor), to);
  });
  for (const Waiting& list : waiting_) {
    const std::vector<bool>& rows = memories[list.call].waiting;
    for (std::int64_t row = 0; row < batch; ++row) list.flags[row] = !rows.empty() && rows[row];
  }
}

std::vector<Memory> StateBank::saved(std::int64_t batch) const {
  Tensors copies;
  const std::int64_t first = current_ * capacity_;
  for (const State& state : states_) {
    copies.push_back(state.generations[Slice{first, first + batch}].clone());
  }
  std::vector<Memory> memories = skeleton_;
  unflatten(copies, memories);
  for (const Waiting& list : waiting_) {
    memories[list.call].waiting.assign(list.flags, list.flags + batch);
  }
  return memories;
}

}  // namespace cornu::internal
