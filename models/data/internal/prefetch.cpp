#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>

#include <cornu/framework/internal/backends.h>
#include <cornu/models/data/internal/source.h>

namespace cornu::internal {
namespace {

class PrefetchCursor final : public Cursor {
 public:
  PrefetchCursor(std::unique_ptr<Cursor> inner, std::int64_t capacity)
      : inner_(std::move(inner)), capacity_(capacity) {}
  PrefetchCursor(const PrefetchCursor&) = delete;
  PrefetchCursor& operator=(const PrefetchCursor&) = delete;
  ~PrefetchCursor() override {
    if (!worker_.joinable()) return;
    {
      const std::lock_guard lock(mutex_);
      abandoned_ = true;
    }
    changed_.notify_all();
    worker_.join();
  }

  std::optional<Batch> next() override {
    if (!worker_.joinable()) {
      worker_ = std::thread([this, backend = &current_backend()] { work(*backend); });
    }
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return !ready_.empty() || finished_; });
    if (ready_.empty()) {
      // An error comes in its turn, after the batches that were made before it.
      if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
      return std::nullopt;
    }
    Batch batch = std::move(ready_.front());
    ready_.pop_front();
    changed_.notify_all();
    return batch;
  }

  void skip(std::int64_t count) override {
    if (worker_.joinable()) return Cursor::skip(count);
    inner_->skip(count);
  }

 private:
  /// New tensors lie where they would on the reader's thread.
  void work(Backend& backend) {
    const BackendScope as_reader(backend);
    std::exception_ptr error;
    try {
      while (wait_for_room()) {
        std::optional<Batch> batch = inner_->next();
        if (!batch) break;
        const std::lock_guard lock(mutex_);
        ready_.push_back(std::move(*batch));
        changed_.notify_all();
      }
    } catch (...) {
      error = std::current_exception();
    }
    const std::lock_guard lock(mutex_);
    error_ = std::move(error);
    finished_ = true;
    changed_.notify_all();
  }

  /// False if no more is wanted.
  bool wait_for_room() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return abandoned_ || std::ssize(ready_) < capacity_; });
    return !abandoned_;
  }

  std::unique_ptr<Cursor> inner_;
  std::int64_t capacity_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Batch> ready_;
  std::exception_ptr error_;
  bool finished_ = false;
  bool abandoned_ = false;
  std::thread worker_;
};

}  // namespace

std::unique_ptr<Cursor> prefetching(std::unique_ptr<Cursor> inner, std::int64_t count) {
  return std::make_unique<PrefetchCursor>(std::move(inner), count);
}

}  // namespace cornu::internal
