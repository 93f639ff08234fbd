#include <cornu/backends/cuda/recurrent/cudnn/batch.h>

#include <algorithm>
#include <vector>

#include <cornu/backends/cuda/recurrent/input_copies.h>
#include <cornu/framework/internal/message.h>

namespace cornu::internal::cuda::cudnn {
namespace {

std::vector<std::int32_t> row_lengths(Context& context, const View& mask, const CallSizes& sizes) {
  std::vector<std::int32_t> lengths(sizes.rows, static_cast<std::int32_t>(sizes.steps));
  if (!mask.present()) return lengths;
  const auto* row = static_cast<const std::uint8_t*>(mask.host);
  std::vector<std::uint8_t> downloaded;
  if (row == nullptr) {
    downloaded.resize(sizes.positions());
    context.download(mask.data, downloaded.data(), downloaded.size());
    row = downloaded.data();
  }
  for (std::int32_t& length : lengths) {
    length = static_cast<std::int32_t>(std::find(row, row + sizes.steps, 0) - row);
    row += sizes.steps;
  }
  return lengths;
}

RnnDataDescriptor sequence_descriptor(const CallSizes& sizes, std::int64_t width,
                                      const std::vector<std::int32_t>& lengths) {
  if (sizes.positions() * width > kMostCudnnElements) {
    fail<UnsupportedError>(
        "cuDNN takes sequences of at most {} elements in all, but got the shape {}. Use a smaller "
        "batch, or set use_cudnn = false.",
        kMostCudnnElements, Shape{sizes.rows, sizes.steps, width});
  }
  double padding = 0;  // Read as a float, it is zero too.
  RnnDataDescriptor descriptor;
  check(cudnnCreateRNNDataDescriptor(Into(descriptor)), "cudnnCreateRNNDataDescriptor");
  check(cudnnSetRNNDataDescriptor(descriptor.get(), cudnn_type(sizes.dtype),
                                  CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED,
                                  static_cast<int>(sizes.steps), static_cast<int>(sizes.rows),
                                  static_cast<int>(width), lengths.data(), &padding),
        "cudnnSetRNNDataDescriptor");
  return descriptor;
}

}  // namespace

Batch::Batch(Context& context, const RecurrentCall& call) {
  const CallSizes sizes = CallSizes::of(call);
  std::vector<std::int32_t> on_host = row_lengths(context, call.mask, sizes);
  full_rows = *std::min_element(on_host.begin(), on_host.end()) == sizes.steps;
  if (!full_rows || call.directions[0].reverse) {
    lengths = context.buffer(on_host.size() * sizeof(std::int32_t));
    context.upload(on_host.data(), lengths.data(), lengths.size());
  }
  // cuDNN accepts a length of 0, but has been seen to fail on it.
  std::replace(on_host.begin(), on_host.end(), 0, 1);
  x = sequence_descriptor(sizes, InputCopies::of(call).count * sizes.features, on_host);
  y = sequence_descriptor(sizes, sizes.directions * sizes.units, on_host);
  state = tensor_descriptor(sizes.dtype, {sizes.directions, sizes.rows, sizes.units});
}

}  // namespace cornu::internal::cuda::cudnn
