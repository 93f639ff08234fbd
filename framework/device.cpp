#include <cornu/framework/device.h>

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <thread>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/cpu_quota.h>
#include <cornu/framework/internal/log.h>
#include <cornu/framework/internal/parse_count.h>

namespace cornu {

namespace {

// Far above any machine, and low enough that starting them does not exhaust the process.
constexpr int kMostThreads = 4096;

std::atomic<const Backend*> chosen_backend = nullptr;
std::atomic<bool> tf32 = false;
std::atomic<int> chosen_threads = 0;

int allowed_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(getpid(), sizeof(cores), &cores) == 0) return CPU_COUNT(&cores);
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

int default_threads() {
  const char* wanted = std::getenv("CORNU_NUM_THREADS");
  if (wanted != nullptr && *wanted != '\0') {
    const std::optional<int> count = internal::parse_count(wanted);
    if (count && *count >= 1 && *count <= kMostThreads) return *count;
    internal::log_at(LogLevel::warning,
                     "CORNU_NUM_THREADS must be from 1 to {}, but is \"{}\". Using every core.",
                     kMostThreads, wanted);
  }
  const int cores = allowed_cores();
  // Rounded up, as a thread that is held back now and then still does more than none.
  const double quota = std::ceil(internal::cpu_quota().value_or(cores));
  return quota < cores ? static_cast<int>(quota) : cores;
}

Device device_by_environment() {
  const char* wanted = std::getenv("CORNU_DEVICE");
  if (wanted == nullptr || *wanted == '\0') return internal::best_device();
  try {
    return internal::backend_for(wanted).device();
  } catch (Error& error) {
    error.add_context("CORNU_DEVICE");
    throw;
  }
}

}  // namespace

Device default_device() {
  if (const Backend* chosen = chosen_backend) return chosen->device();
  static const Device fallback = device_by_environment();
  return fallback;
}

void set_default_device(const Device& device) { chosen_backend = &internal::backend_for(device); }

void synchronize(const Device& device) { internal::backend_for(device).synchronize(); }

bool tf32_allowed() { return tf32; }

void set_tf32_allowed(bool allowed) { tf32 = allowed; }

int num_threads() {
  if (const int chosen = chosen_threads; chosen > 0) return chosen;
  static const int fallback = default_threads();
  return fallback;
}

void set_num_threads(int count) {
  if (count < 0 || count > kMostThreads) {
    internal::fail("The number of threads must be from 1 to {}, or 0 for the default, but is {}.",
                   kMostThreads, count);
  }
  chosen_threads = count;
}

MemoryUsage memory_usage(const Device& device) {
  return internal::backend_for(device).memory_usage();
}

void release_cached_memory(const Device& device) {
  internal::backend_for(device).release_cached_memory();
}

}  // namespace cornu
