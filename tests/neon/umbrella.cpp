// In place of cornu/cornu.cpp and the layers: the CPU alone, and no graphs.

#include <gtest/gtest.h>

#include <cornu/backends/cpu/backend.h>
#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/builtins.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/symbolic.h>

namespace cornu::internal {

Backend& backend_for(const Device&) {
  static Backend* const backend = make_cpu_backend().release();
  return *backend;
}

Device best_device() { return {}; }

void register_builtin_classes() {}

// NOLINTNEXTLINE(performance-unnecessary-value-param)
Tensors graph_nodes(std::string_view operation, std::vector<Argument>, Attributes) {
  fail<UnsupportedError>("This build has no graphs for {} to join.", operation);
}

Tensor with_mask_node(const Tensor&, const Tensor&) { return graph_nodes("with_mask", {})[0]; }

TEST(Kernels, AreNeonUnlessATestAsksForOthers) {
  const std::string description = backend_for({}).description();
  EXPECT_NE(description.find("NEON"), std::string::npos) << description;
}

}  // namespace cornu::internal
