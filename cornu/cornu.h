#pragma once

// All of cornu's public API.

#include <cornu/framework/device.h>
#include <cornu/framework/error.h>
#include <cornu/framework/gradients.h>
#include <cornu/framework/logging.h>
#include <cornu/framework/ops.h>
#include <cornu/framework/random.h>
#include <cornu/framework/tensor.h>
#include <cornu/layers/core/activation.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/dropout.h>
#include <cornu/layers/core/embedding.h>
#include <cornu/layers/core/flatten.h>
#include <cornu/layers/core/masking.h>
#include <cornu/layers/initializers/constant_initializers.h>
#include <cornu/layers/initializers/random_initializers.h>
#include <cornu/layers/initializers/variance_scaling.h>
#include <cornu/layers/input.h>
#include <cornu/layers/layer.h>
#include <cornu/layers/recurrent/bidirectional.h>
#include <cornu/layers/recurrent/gru.h>
#include <cornu/layers/recurrent/lstm.h>
#include <cornu/layers/recurrent/rnn.h>
#include <cornu/layers/recurrent/simple_rnn.h>
#include <cornu/models/data/npy.h>
#include <cornu/models/losses/crossentropy.h>
#include <cornu/models/losses/regression.h>
#include <cornu/models/metrics/accuracy.h>
#include <cornu/models/metrics/crossentropy.h>
#include <cornu/models/metrics/regression.h>
#include <cornu/models/model.h>
#include <cornu/models/optimizers/adam.h>
#include <cornu/models/optimizers/rmsprop.h>
#include <cornu/models/optimizers/sgd.h>
#include <cornu/models/sequential.h>
