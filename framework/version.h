#pragma once

#include <string>

/// The first number of the version of these headers.
#define CORNU_VERSION_MAJOR 0
/// The second number.
#define CORNU_VERSION_MINOR 1
/// The third number.
#define CORNU_VERSION_PATCH 0

/// Whether these headers are of that version or a later one: `#if CORNU_VERSION_AT_LEAST(0, 2, 0)`.
#define CORNU_VERSION_AT_LEAST(major, minor, patch)                                    \
  (CORNU_VERSION_MAJOR * 1000000 + CORNU_VERSION_MINOR * 1000 + CORNU_VERSION_PATCH >= \
   (major)*1000000 + (minor)*1000 + (patch))

namespace cornu {

/// The version of the library that the program runs with, such as "0.1.0".
std::string library_version();

}  // namespace cornu
