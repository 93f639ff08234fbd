#include <cornu/backends/cpu/onednn_version.h>

#include <oneapi/dnnl/dnnl.h>

#include <cornu/framework/internal/message.h>

namespace cornu::internal::cpu {

std::string onednn_version() {
  const dnnl_version_t& version = *dnnl_version();
  return text("oneDNN {}.{}.{}", version.major, version.minor, version.patch);
}

}  // namespace cornu::internal::cpu
