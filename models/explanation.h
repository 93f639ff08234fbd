#pragma once

#include <string>
#include <vector>

#include <cornu/framework/path.h>

namespace cornu {

struct ExplainOptions {};
struct Explanation {};

}  // namespace cornu
