#include <cstdlib>

#include <cornu/backends/plugin/loader.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

TEST(RealCudaPlugin, LoadsWithTheRealLibrariesAndReportsAMissingDriver) {
  unsetenv("CORNU_CUDA_PLUGIN");
  internal::PluginSearch search = internal::default_search("");
  if (internal::has_driver(search)) GTEST_SKIP() << "this machine has an NVIDIA driver";
  // Without the loader's own checks and search: the plug-in finds what it was linked with.
  search.driver.clear();
  search.libraries.clear();
  EXPECT_TRUE(
      throws<DeviceError>(internal::load_plugin(search).device_count, {"no NVIDIA driver"}));
}

}  // namespace
}  // namespace cornu::test
