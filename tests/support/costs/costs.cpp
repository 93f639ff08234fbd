#include <cornu/tests/support/costs/costs.h>

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <cstdlib>
#include <new>

namespace {

std::atomic<long> allocations = 0, frees = 0, locks = 0;

/// With no guard on the static, which would itself lock.
template <class Function>
Function* next_definition(std::atomic<Function*>& known, const char* name) {
  if (known == nullptr) known = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
  return known;
}

}  // namespace

// These stand before the libraries' own.

void* operator new(std::size_t bytes) {
  ++allocations;
  if (void* data = std::malloc(bytes > 0 ? bytes : 1)) return data;
  throw std::bad_alloc();
}

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(bytes > 0 ? bytes : 1);
}

void operator delete(void* data) noexcept {
  frees += data != nullptr ? 1 : 0;
  std::free(data);
}

void operator delete(void* data, std::size_t /*bytes*/) noexcept { operator delete(data); }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" int posix_memalign(void** data, std::size_t alignment, std::size_t bytes) noexcept {
  static std::atomic<int (*)(void**, std::size_t, std::size_t)> next = nullptr;
  ++allocations;
  return next_definition(next, "posix_memalign")(data, alignment, bytes);
}

extern "C" int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  static std::atomic<int (*)(pthread_mutex_t*)> next = nullptr;
  ++locks;
  return next_definition(next, "pthread_mutex_lock")(mutex);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace cornu::test {

Costs costs_of(const std::function<void()>& action) {
  const Costs before{allocations, frees, locks};
  action();
  return {allocations - before.allocations, frees - before.frees, locks - before.locks};
}

::testing::AssertionResult is_free(const std::function<void()>& action) {
  const Costs costs = costs_of(action);
  if (costs.allocations + costs.frees + costs.locks == 0) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << costs.allocations << " allocations, " << costs.frees
                                       << " frees and " << costs.locks << " locks";
}

}  // namespace cornu::test
