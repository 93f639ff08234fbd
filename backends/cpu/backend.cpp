#include <cornu/backends/cpu/backend.h>
