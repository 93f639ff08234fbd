#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <cornu/framework/internal/packed_cache.h>
#include <cornu/framework/internal/view.h>
#include <cornu/framework/tensor.h>

namespace cornu::internal {

/// A block of memory that tensors share.
struct Storage : std::enable_shared_from_this<Storage> {
  /// Allocates from the backend's pool.
  Storage(Backend& owner, std::size_t size);
  /// Borrows a user's memory.
  Storage(Backend& owner, void* external) : backend(&owner), data(external), borrowed(true) {}
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  Backend* backend;
  void* data = nullptr;
  std::size_t bytes = 0;
  bool borrowed = false;
  /// Whether a Weight was given these values, which a graph must then not take for a constant.
  std::atomic<bool> holds_weight = false;
  /// Counts the writes made after the values were first computed.
  std::atomic<std::uint64_t> version = 0;
  PackedCache cache;
  /// The same bytes on the host, for uploaded integers and bools. Valid while `version` is 0.
  std::shared_ptr<Storage> host_twin;
  /// For DType::string, whose elements are int64 positions in this list.
  std::shared_ptr<const std::vector<std::string>> texts;
};

/// Where a tensor's elements lie in its storage.
struct Layout {
  Shape shape;
  Shape strides;
  std::int64_t offset = 0;
};

/// What a symbolic tensor stands for. The layer graph defines the one kind there is.
class Symbol {
 public:
  virtual ~Symbol() = default;
};

/// The input of the `sigmoid` or `softmax` that made a tensor, for the cross-entropies.
struct Logits {
  Tensor values;
  std::optional<int> softmax_axis;  ///< Empty for sigmoid.
  std::uint64_t values_version = 0;
};

struct TensorImpl {
  TensorImpl();

  std::uint64_t id;     ///< Unique for the life of the process: the name by which tapes know it.
  bool defined = true;  ///< False only for a Weight that has not been built.
  DType dtype = DType::float32;
  /// For a weight under a mixed policy, and views of it: the dtype that it counts as in promotion.
  std::optional<DType> autocast;
  Layout layout;
  /// Null in a placeholder, which has a shape and no values. Ops on one give placeholders.
  std::shared_ptr<Storage> storage;
  Tensor mask;
  Logits logits;
  std::shared_ptr<const Symbol> symbol;
};

struct TensorAccess {
  /// Throws if `tensor` is undefined.
  static TensorImpl& impl(const Tensor& tensor);
  /// The same without the check, for a tensor known to have an impl.
  static TensorImpl& slot(const Tensor& tensor) { return *tensor.impl_; }
  static Tensor make(std::shared_ptr<TensorImpl> impl);
};

inline TensorImpl& impl(const Tensor& tensor) { return TensorAccess::impl(tensor); }

/// A contiguous tensor whose values are not set.
Tensor uninitialized(const Shape& shape, DType dtype, Backend& backend);
Tensor placeholder(const Shape& shape, DType dtype);
inline bool is_placeholder(const Tensor& tensor) { return !impl(tensor).storage; }
/// A new tensor on the storage of `base`. No tape hears of it.
Tensor untracked_view(const Tensor& base, const Layout& layout);

/// The backend that holds `tensor`; for a placeholder, the current one.
Backend& backend_of(const Tensor& tensor);
std::uint64_t version_of(const Tensor& tensor);

/// For a kernel to read, or to give a new tensor its first values. Absent if `tensor` is undefined.
View view_of(const Tensor& tensor);
/// For a kernel to overwrite: it moves the version on.
View view_for_update(const Tensor& tensor);
/// The view of a contiguous `tensor` under another shape.
View view_as(const Tensor& tensor, const Shape& shape);

}  // namespace cornu::internal
