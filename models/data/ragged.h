#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include <cornu/framework/tensor.h>

namespace cornu {

namespace detail {
template <class R>
concept NestedSequences = NestedNumbers<R> && Container<typename R::value_type>;
}  // namespace detail

/// Sequences of different lengths, held end to end on the CPU.
class Ragged {
 public:
  /// Copies a container of sequences, such as `vector<vector<int>>`. Steps may be containers too.
  template <detail::NestedSequences R>
  Ragged(const R& sequences) {
    std::vector<Tensor> tensors;
    tensors.reserve(sequences.size());
    for (const auto& sequence : sequences) tensors.emplace_back(sequence);
    *this = Ragged(tensors);
  }
  /// Copies tensors that differ only in the size of their first axis.
  explicit Ragged(const std::vector<Tensor>& sequences);

  /// The number of sequences.
  std::int64_t size() const { return static_cast<std::int64_t>(starts_.size()) - 1; }
  /// A view of one sequence.
  Tensor operator[](std::int64_t index) const;
  /// The steps of all the sequences, one after another.
  const Tensor& values() const { return values_; }
  /// Where each sequence begins in `values`, and then where the last one ends.
  const std::vector<std::int64_t>& starts() const { return starts_; }

 private:
  Tensor values_;
  std::vector<std::int64_t> starts_ = {0};
};

namespace detail {
/// One input, target or weight for every sample: a tensor's rows, or ragged sequences.
struct Column {
  Column(const Tensor& tensor) : dense(tensor) {}
  Column(const Ragged& sequences) : ragged(sequences) {}
  template <NestedSequences R>
  Column(const R& sequences) : ragged(sequences) {}

  Tensor dense;
  std::optional<Ragged> ragged;
};
}  // namespace detail

/// A parameter that takes `x` as well as `{x, y}`, each a tensor, a Ragged or nested containers.
struct DatasetColumns : std::vector<detail::Column> {
  DatasetColumns() = default;
  DatasetColumns(std::initializer_list<detail::Column> columns) : vector(columns) {}
  template <class C>
  requires std::is_convertible_v<const C&, detail::Column> DatasetColumns(const C& column)
      : vector(1, detail::Column(column)) {}
};

/// The options of pad_sequences().
struct PadSequencesOptions {
  /// By default the length of the longest.
  std::optional<std::int64_t> maxlen = {};
  /// By default that of the sequences.
  std::optional<DType> dtype = {};
  /// "pre" or "post": the end at which a short sequence is padded. Only "post" can run on cuDNN.
  std::string padding = "pre";
  /// "pre" or "post": the end at which a long sequence is cut.
  std::string truncating = "pre";
  double value = 0.0;
};

/// The sequences as one tensor of shape (sequences, maxlen, ...).
Tensor pad_sequences(const Ragged& sequences, const PadSequencesOptions& options = {});

}  // namespace cornu
