#include <cornu/framework/internal/plan/hooks.h>

#include <utility>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/plan/recording.h>

namespace cornu::internal {

namespace {

class HostStep final : public PlanStep {
 public:
  using Work = std::function<void(const View&, const View&)>;

  HostStep(const View& x, const View& out, Work work) : x_(x), out_(out), work_(std::move(work)) {
    reads_from(x_);
    writes_to(out_);
  }
  void run() const override { work_(x_, out_); }

 private:
  View x_, out_;
  Work work_;
};

}  // namespace

void abandon_plan(std::string_view deed) {
  if (Recording* recording = thread_context().recording) recording->abandon(deed);
}

void note_user_code() {
  Recording* const recording = thread_context().recording;
  if (recording != nullptr && !recording->is_explicit()) recording->abandon("runs a user's code");
}

void note_host_read(const Tensor& tensor) {
  Recording* const recording = thread_context().recording;
  if (recording != nullptr && !is_placeholder(tensor)) recording->host_read(*impl(tensor).storage);
}

void plan_depends_on(const Tensor& tensor) {
  Recording* const recording = thread_context().recording;
  if (recording != nullptr && !is_placeholder(tensor)) recording->depend_on(*impl(tensor).storage);
}

void plan_depends_on(const Revision& revision) {
  if (Recording* recording = thread_context().recording) recording->watch(revision);
}

void plan_updates(const Tensor& state) {
  if (&backend_of(state) != &host_backend()) abandon_plan("runs on a GPU");
  if (Recording* recording = thread_context().recording) recording->add_state(*impl(state).storage);
}

void run_on_host(const Tensor& x, const Tensor& out,
                 std::function<void(const View& x, const View& out)> work) {
  work(view_of(x), view_of(out));
  if (!is_recording_plan()) return;
  thread_context().recording->keep(
      std::make_unique<HostStep>(view_of(x), view_of(out), std::move(work)));
}

}  // namespace cornu::internal
