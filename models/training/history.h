#pragma once

#include <cornu/framework/tensor.h>

namespace cornu {

class Logs {};
class History {};

}  // namespace cornu
