#pragma once

namespace cornu::internal::cpu {

/// Whether this thread is one of several in an OpenMP region, which has the cores already.
bool is_in_openmp_team();

}  // namespace cornu::internal::cpu
