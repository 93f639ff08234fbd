// A build without oneDNN has this in place of the sources that use it. Callers ask
// `may_use_onednn()` first, which is then false.

#include <cornu/backends/cpu/onednn_product.h>
#include <cornu/backends/cpu/onednn_version.h>
#include <cornu/backends/cpu/recurrent/onednn/rnn.h>
#include <cornu/framework/internal/message.h>

namespace cornu::internal::cpu {
namespace {

constexpr const char* kAbsent = "this cornu is built without oneDNN";

[[noreturn]] void refuse() { fail<UnsupportedError>("oneDNN was called, but {}.", kAbsent); }

}  // namespace

std::string onednn_version() { return "no oneDNN"; }

void multiply_by_sgemm(const Product<float>&, int) { refuse(); }

std::optional<std::string> onednn::declines_rnn(const RecurrentSpec&, DType, bool) {
  return kAbsent;
}

std::unique_ptr<SavedState> onednn::rnn(const RecurrentCall&) { refuse(); }

void onednn::rnn_gradient(const RecurrentCall&, SavedState&, const RecurrentGradients&) {
  refuse();
}

}  // namespace cornu::internal::cpu
