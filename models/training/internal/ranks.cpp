#include <cornu/models/training/internal/ranks.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/distributed/shard.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/recurrent/rnn.h>
#include <cornu/models/data/internal/rows.h>
#include <cornu/models/training/internal/inputs.h>
#include <cornu/models/training/internal/preflight.h>

namespace cornu::internal {

namespace {

/// Far above what other processors or thread counts do to an update's last bits.
constexpr double kDrift = 1e-4;

void refuse_fixed_rows(const Model& model) {
  for_each_layer(model, [](const Layer& layer) {
    const auto* rnn = dynamic_cast<const RNN*>(&layer);
    if (rnn == nullptr || !rnn->stateful()) return;
    fail<UnsupportedError>(
        "{} is stateful, and its states cannot be shared out among ranks. Train it with no "
        "distribution.",
        LayerAccess::label(layer));
  });
  for (const Tensor& input : model.input_tensors()) {
    if (input.rank() == 0 || input.shape().front() == kAnySize) continue;
    fail<UnsupportedError>(
        "The model \"{}\" takes only batches of {} samples, but each rank has a part of a batch. "
        "Leave the batch size out of its Input.",
        model.name(), input.shape().front());
  }
}

void build_ahead(const Model& model, const Tensors& x, std::int64_t batch_size) {
  try {
    build_for(model, x, batch_size);
  } catch (Error& error) {
    // A step of the user's own may call the parts of a model, and never the whole.
    if (!has_default_steps(model) && !model.weights().empty()) return;
    error.add_context("A distributed model must have its weights before the first step");
    throw;
  }
}

std::vector<Weight> state_of(const Model& model) {
  std::vector<Weight> state = model.weights();
  for (const AnyOptimizer& optimizer : model.optimizers()) {
    const std::vector<Weight> variables = optimizer->variables();
    state.insert(state.end(), variables.begin(), variables.end());
  }
  std::erase_if(state, [](const Weight& weight) { return weight.dtype() == DType::string; });
  return state;
}

void require_one_outline(Job& job, const Model& model, const std::vector<Weight>& state) {
  const bool on_gpu = model.device() != Device();
  if (job.first_rank_where(on_gpu) && job.first_rank_where(!on_gpu)) {
    fail<DeviceError>(
        "The model \"{}\" is on a GPU in some ranks, and on the CPU in others. Give all one kind "
        "of device, as with CORNU_DEVICE.",
        model.name());
  }
  std::string outline;
  for (const Weight& weight : state)
    outline += text("{} {} {};", weight.dtype(), weight.shape(), weight.trainable());
  if (const std::optional<int> other = job.first_rank_where(job.broadcast(outline) != outline)) {
    fail<StateError>(
        "The weights of \"{}\", or those of its optimizer, differ in number, shape or trainable "
        "between ranks 0 and {}. Make or load the same model on every rank.",
        model.name(), *other);
  }
}

bool has_other_bits_than_the_chief(Job& job, const std::vector<Weight>& state) {
  std::string digests;
  for (const Weight& weight : state) {
    const Tensor values = contiguous(stop_gradient(weight).to(Device()));
    const std::string_view bytes(view_of(values).as<char>(),
                                 values.size() * size_of(values.dtype()));
    digests += text("{};", std::hash<std::string_view>()(bytes));
  }
  return job.broadcast(digests) != digests;
}

/// The first of `state` whose magnitude has drifted from rank 0's.
const Weight* first_to_drift(Job& job, const std::vector<Weight>& state) {
  std::vector<double> own;
  own.reserve(state.size());
  for (const Weight& weight : state) own.push_back(sum(abs(cast(weight, DType::float64))).item());
  std::vector<double> chiefs = own;
  job.broadcast(chiefs.data(), chiefs.size() * sizeof(double));
  for (std::size_t i = 0; i < own.size(); ++i) {
    const bool both_broken = !std::isfinite(own[i]) && !std::isfinite(chiefs[i]);
    if (!both_broken && !(std::abs(own[i] - chiefs[i]) <= kDrift * chiefs[i])) return &state[i];
  }
  return nullptr;
}

bool has_code_of_its_own(const Model& model) {
  bool found = !has_default_steps(model);
  for_each_layer(model, [&](const Layer& layer) { found = found || !is_builtin(layer); });
  return found;
}

/// What a rank would take for the penalties of a batch of `total` copies of the first sample.
std::vector<double> penalties_seen_by(Job& job, const Model& model, const Tensors& x,
                                      std::int64_t rows, std::int64_t total) {
  const std::vector<std::int64_t> positions(rows, 0);
  Tensors copies = x;
  for (Tensor& array : copies) array = pick_rows(array, positions);
  const Shard shard{.job = &job, .rows = rows, .total = total};
  const ShardScope scope(&shard);
  const RandomStreamScope frozen(true);
  std::vector<double> values;
  try {
    model.outputs(copies, {.training = false});
  } catch (const Error&) {
    // A step of the user's own may give the data a meaning of its own.
    if (has_default_steps(model)) throw;
    return values;
  }
  for (const Tensor& penalty : model.losses()) values.push_back(sum(penalty).item());
  return values;
}

}  // namespace

Job* working_job() {
  Job* job = Job::active();
  return job != nullptr && active_shard() == nullptr ? job : nullptr;
}

void agree_on_model(const Model& model, const Tensors& x, std::int64_t batch_size) {
  Job* job = working_job();
  if (job == nullptr) return;
  build_ahead(model, x, batch_size);
  refuse_fixed_rows(model);
  const std::vector<Weight> state = state_of(model);
  require_one_outline(*job, model, state);
  job->connect(LayerAccess::backend(model));
  if (!job->first_rank_where(has_other_bits_than_the_chief(*job, state))) return;
  for (const Weight& weight : state) {
    const Tensor values = copy(weight).to(Device());
    job->broadcast(view_of(values).data, values.size() * size_of(values.dtype()));
    if (job->rank() != 0) weight.assign(values.to(weight.device()));
  }
}

void check_penalties(const Model& model, const Tensors& x, std::int64_t batch_size) {
  Job* job = working_job();
  if (job == nullptr || !has_code_of_its_own(model)) return;
  const std::int64_t rows = Shard::of(*job, batch_size).rows;
  const std::vector<double> of_half = penalties_seen_by(*job, model, x, rows, 2 * rows);
  const std::vector<double> of_all = penalties_seen_by(*job, model, x, 2 * rows, 2 * rows);
  // Noise makes the two differ as well, but not by this very factor.
  const auto is_double = [](double a, double b) {
    return std::abs(a - 2 * b) < kDrift * std::abs(a);
  };
  for (std::size_t i = 0; i < std::min(of_half.size(), of_all.size()); ++i) {
    if (!is_double(of_all[i], of_half[i]) && !is_double(of_half[i], of_all[i])) continue;
    fail<UnsupportedError>(
        "A penalty of \"{}\" would change with the number of ranks. Give add_loss a value for each "
        "sample, or else a scalar that is a mean over the samples or does not depend on them.",
        model.name());
  }
}

void check_weights_agree(const Model& model) {
  Job* job = working_job();
  if (job == nullptr) return;
  const std::vector<Weight> state = state_of(model);
  if (const Weight* weight = first_to_drift(*job, state)) {
    fail<StateError>(
        "\"{}\" is no longer the same on ranks 0 and {}. A layer, a step or a callback changes it "
        "by what one rank alone has seen.",
        weight->path(), job->rank());
  }
}

StopRequest agreed_request(Compilation& compilation) {
  Job* job = working_job();
  StopRequest own = compilation.stop_request;
  if (job == nullptr) return own;
  const auto agreed =
      static_cast<StopRequest>(job->align(Meeting::next_step, static_cast<int>(own)));
  // If another thread has just made a request, that one stays, for the next meeting.
  compilation.stop_request.compare_exchange_strong(own, agreed);
  return agreed;
}

}  // namespace cornu::internal
