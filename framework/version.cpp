#include <cornu/framework/version.h>

#include <cornu/framework/internal/message.h>

namespace cornu {

std::string library_version() {
  return internal::text("{}.{}.{}", CORNU_VERSION_MAJOR, CORNU_VERSION_MINOR, CORNU_VERSION_PATCH);
}

}  // namespace cornu
