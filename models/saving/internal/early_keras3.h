#pragma once

#include <cornu/framework/config.h>

namespace cornu::internal {

/// The config that Keras 3.`minor` wrote, with its nodes marked so that masks go where they went.
Config with_masks_of_its_release(const Config& model_config, int minor);

}  // namespace cornu::internal
