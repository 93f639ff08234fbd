// The operations of keras.ops that resample, cut and rearrange images.

#include <algorithm>
#include <array>
#include <utility>

#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/internal/windows.h>
#include <cornu/framework/ops.h>
#include <cornu/framework/ops/convolution.h>
#include <cornu/layers/image/internal/windows.h>
#include <cornu/layers/operations/internal/operation_table.h>

namespace cornu::internal {

namespace {

using Call = const OperationCall&;
using T = const Tensor&;

bool channels_first(Call c) { return is_channels_first(c.word("data_format", "channels_last")); }

Shape extents(Call c, std::string_view name, int rank = 2) {
  return per_axis(name, IntegerList::from_config(c.value(name)), rank);
}

/// Hands `function` a batch with the channels last, whichever form the call's images have.
template <Tensor (*function)(Call, T)>
Tensors on_images(Call c) {
  const Tensor x = c.x();
  if (x.rank() != 3 && x.rank() != 4)
    fail<ShapeError>("it needs one image or a batch of them, but got the shape {}.", x.shape());
  const Tensor batch = x.rank() == 3 ? expand_dims(x, 0) : x;
  const Tensor result =
      channels_first(c) ? moveaxis(function(c, moveaxis(batch, 1, -1)), -1, 1) : function(c, batch);
  return x.rank() == 3 ? squeeze(result, 0) : result;
}

Tensor resize(Call c, T images) {
  constexpr std::array<std::string_view, 5> kKnown = {"nearest", "bilinear", "bicubic", "lanczos3",
                                                      "lanczos5"};
  const std::string interpolation = c.word("interpolation", "bilinear");
  if (std::find(kKnown.begin(), kKnown.end(), interpolation) == kKnown.end())
    fail<UnsupportedError>("cornu lacks the interpolation \"{}\".", interpolation);
  if (c.word("fill_mode", "constant") != "constant") c.refuse("fill_mode");
  const Shape sizes = extents(c, "size");
  const ImageSize size{sizes[0], sizes[1]};
  const Tensor framed = c.flag("crop_to_aspect_ratio") ? middle_like(images, size)
                        : c.flag("pad_to_aspect_ratio")
                            ? padded_like(images, size, c.real("fill_value", 0))
                            : images;
  return in_dtype_of(images, resized(framed, size, interpolation, c.flag("antialias")));
}

Tensor grayscale(Call /*c*/, T images) {
  if (images.shape().back() == 1) return images;
  const Tensor wide = widened(as_floating(images));
  const Tensor shares = cast(Tensor({0.2989, 0.587, 0.114}), wide.dtype());
  return cast(sum(wide * shares, -1, true), images.dtype());
}

/// A convolution whose filters each pick one value of a window.
Tensor patches(Call c, T images) {
  const Shape size = extents(c, "size"), patch = size.inserted(-1, images.shape().back());
  const Tensor x = as_floating(images);
  const Shape shape = patch.inserted(-1, patch.count());
  const Tensor picks = is_placeholder(x) ? placeholder(shape, x.dtype())
                                         : reshape(cast(eye(patch.count()), x.dtype()), shape);
  const ConvOpOptions options{c.has("strides") ? extents(c, "strides") : size,
                              c.word("padding", "valid"), "channels_last",
                              c.has("dilation_rate") ? extents(c, "dilation_rate") : Shape{1, 1}};
  return cast(conv(x, picks, options), images.dtype());
}

/// What is added to both ends of an axis, or cut from them. Two of the three names are given.
std::pair<std::int64_t, std::int64_t> margins(Call c, std::string_view first, std::string_view last,
                                              std::string_view target, std::int64_t size) {
  const auto given = [&](std::string_view name) {
    return per_axis(name, c.integer(name), 1, 0).front();
  };
  if (c.has(first) && c.has(last)) return {given(first), given(last)};
  const std::int64_t both =
      first.ends_with("padding") ? given(target) - size : size - given(target);
  const std::int64_t before = c.has(first) ? given(first) : both - given(last);
  if (before < 0 || before > both)
    fail<ShapeError>("{} is {}, which a size of {} cannot give.", target, given(target), size);
  return {before, both - before};
}

Tensor pad_images(Call c, T images) {
  return pad(images,
             {{0, 0},
              margins(c, "top_padding", "bottom_padding", "target_height", images.shape()[1]),
              margins(c, "left_padding", "right_padding", "target_width", images.shape()[2]),
              {0, 0}});
}

Tensor crop_images(Call c, T images) {
  const std::int64_t height = images.shape()[1], width = images.shape()[2];
  const auto [top, bottom] = margins(c, "top_cropping", "bottom_cropping", "target_height", height);
  const auto [left, right] = margins(c, "left_cropping", "right_cropping", "target_width", width);
  if (top + bottom > height || left + right > width)
    fail<ShapeError>("it cuts more than there is of an image of {} by {}.", height, width);
  return window(images, top, left, {height - top - bottom, width - left - right});
}

/// The cells of a block vary slowest among the channels, or fastest if the channels come first.
template <bool to_space>
Tensor blocks(Call c, T images) {
  const std::int64_t block = extents(c, "block_size", 1).front();
  const Shape& shape = images.shape();
  const bool divides =
      to_space ? shape[3] % (block * block) == 0 : shape[1] % block == 0 && shape[2] % block == 0;
  if (!divides) fail<ShapeError>("block_size is {}, which does not fit {}.", block, c.x().shape());
  if (to_space) {
    const std::int64_t depth = shape[3] / (block * block);
    const Tensor cells =
        channels_first(c)
            ? moveaxis(reshape(images, {shape[0], shape[1], shape[2], depth, block, block}), 3, -1)
            : reshape(images, {shape[0], shape[1], shape[2], block, block, depth});
    return reshape(swapaxes(cells, 2, 3), {shape[0], shape[1] * block, shape[2] * block, depth});
  }
  const std::int64_t rows = shape[1] / block, columns = shape[2] / block;
  const Tensor cells =
      swapaxes(reshape(images, {shape[0], rows, block, columns, block, shape[3]}), 2, 3);
  return reshape(channels_first(c) ? moveaxis(cells, -1, 3) : cells,
                 {shape[0], rows, columns, shape[3] * block * block});
}

}  // namespace

std::vector<OperationRule> image_operations() {
  return {
      {"CropImages", kImage, "images",
       "top_cropping left_cropping bottom_cropping right_cropping target_height target_width "
       "data_format",
       Steps::mixed, on_images<crop_images>},
      {"DepthToSpace", kNn, "x", "block_size data_format", Steps::mixed, on_images<blocks<true>>},
      {"ExtractPatches", kImage, "images", "size strides dilation_rate padding data_format",
       Steps::mixed, on_images<patches>},
      {"PadImages", kImage, "images",
       "top_padding left_padding bottom_padding right_padding target_height target_width "
       "data_format",
       Steps::mixed, on_images<pad_images>},
      {"Resize", kImage, "images",
       "size interpolation antialias crop_to_aspect_ratio pad_to_aspect_ratio fill_mode fill_value "
       "data_format",
       Steps::mixed, on_images<resize>},
      {"RGBToGrayscale", kImage, "images", "data_format", Steps::mixed, on_images<grayscale>},
      {"SpaceToDepth", kNn, "x", "block_size data_format", Steps::mixed, on_images<blocks<false>>},
  };
}

}  // namespace cornu::internal
