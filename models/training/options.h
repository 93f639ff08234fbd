#pragma once

#include <cornu/framework/tensor.h>

namespace cornu {

struct CompileOptions {};
struct FitOptions {};
struct EvaluateOptions {};
struct PredictOptions {};
class Optimizer;

}  // namespace cornu
