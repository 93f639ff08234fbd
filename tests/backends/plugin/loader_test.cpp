#include <cornu/backends/plugin/cuda_devices.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {

namespace {

using internal::CudaDevices;
using internal::PluginSearch;

// Libraries that every Linux has play the driver and the rest.
constexpr const char* kPresent = "libm.so.6";
constexpr const char* kFile = "/proc/self/exe";

std::string why_none(const PluginSearch& search) {
  CudaDevices devices(search);
  const std::vector<DeviceInfo> list = devices.list();
  EXPECT_EQ(list.size(), 1);
  EXPECT_FALSE(list.at(0).available);
  EXPECT_TRUE(
      throws<DeviceError>([&] { devices.backend("cuda"); }, {"cuda:0", list[0].description}));
  return list[0].description;
}

TEST(PluginLoader, SaysExactlyWhatIsMissing) {
  EXPECT_EQ(why_none({kFile, "", "libnone.so.1", {}, {}}),
            "no NVIDIA driver (libnone.so.1 was not found)");
  EXPECT_TRUE(mentions(why_none({"/none/plugin.so", "nvcc was not found", kPresent, {}, {}}),
                       {"not built", "/none/plugin.so", "nvcc was not found"}));
  EXPECT_TRUE(mentions(why_none({"/none/plugin.so", "", "libnone.so.1", {}, {}}),
                       {"no NVIDIA driver", "not built"}));
  EXPECT_TRUE(mentions(
      why_none(
          {kFile, "", kPresent, {{kPresent, "cuBLAS"}, {"libnone.so.9", "cuDNN 9"}}, {"/none/*"}}),
      {"no cuDNN 9", "libnone.so.9", "CORNU_CUDA_LIBRARY_PATH"}));
  EXPECT_TRUE(mentions(why_none({kFile, "", kPresent, {}, {}}), {"cannot be loaded"}));
}

TEST(PluginLoader, FindsALibraryInAFolderThatMatchesAPattern) {
  const PluginSearch search{EMPTY_LIBRARY,
                            "",
                            kPresent,
                            {{EMPTY_LIBRARY_NAME, "cuDNN 9"}},
                            {"/none", EMPTY_LIBRARY_FOLDER "*"}};
  EXPECT_TRUE(mentions(why_none(search), {"is not a plug-in"}));
}

TEST(PluginLoader, WarnsOfFallingBackToTheCpuOnlyWhereThereIsADriver) {
  std::vector<std::string> lines;
  set_log_sink([&](LogLevel /*level*/, std::string_view line) { lines.emplace_back(line); });
  EXPECT_FALSE(CudaDevices({"/none/plugin.so", "", "libnone.so.1", {}, {}}).offer());
  EXPECT_FALSE(CudaDevices({"/none/plugin.so", "", kPresent, {}, {}}).offer());
  set_log_sink({});
  ASSERT_EQ(lines.size(), 1);
  EXPECT_TRUE(mentions(lines[0], {"not built", "Running on the CPU"}));
}

}  // namespace

}  // namespace cornu::test
