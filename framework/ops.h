#pragma once

// The ops have the names, argument order and defaults of keras.ops, and broadcast as NumPy does.

#include <cornu/framework/ops/activations.h>
#include <cornu/framework/ops/arithmetic.h>
#include <cornu/framework/ops/composite_activations.h>
#include <cornu/framework/ops/convolution.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/framework/ops/crossentropy.h>
#include <cornu/framework/ops/ctc.h>
#include <cornu/framework/ops/einsum.h>
#include <cornu/framework/ops/indexing.h>
#include <cornu/framework/ops/logic.h>
#include <cornu/framework/ops/math.h>
#include <cornu/framework/ops/matmul.h>
#include <cornu/framework/ops/pooling.h>
#include <cornu/framework/ops/reductions.h>
#include <cornu/framework/ops/shaping.h>
