// Every test program starts here. CORNU_DEVICE chooses the device under test.

#include <gtest/gtest.h>

#include <cstdlib>

#include <cornu/framework/internal/transfer.h>

int main(int argc, char** argv) {
  ::testing::InitGoogleTest(&argc, argv);
  if (std::getenv("CORNU_TEST_DATA_ON_DEVICE") != nullptr) {
    cornu::internal::set_literal_device(cornu::default_device());
  }
  return RUN_ALL_TESTS();
}
