#!/usr/bin/env python3
"""Check each keras.ops operation that cornu knows against real Keras, in both directions."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

os.environ.setdefault("KERAS_BACKEND", "jax")

import keras  # noqa: E402
import numpy as np  # noqa: E402
from keras import activations, ops  # noqa: E402

RANDOM = np.random.default_rng(0)
# x and y are (batch, 4, 6), p is positive, u lies inside (-1, 1), and image is (batch, 4, 6, 2).
X, Y = RANDOM.normal(size=(2, 3, 4, 6)).astype("float32")
ROW, MATRIX = RANDOM.uniform(0.5, 2, 6), RANDOM.normal(size=(6, 2)).astype("float32")

OF_ANY = """abs absolute arcsinh arctan cbrt ceil copy cos cosh deg2rad erf erfc exp exp2 expm1
    fabs fliplr floor isfinite isinf isnan isneginf isposinf logical_not negative rad2deg
    reciprocal round sign sin sinh square stop_gradient tanh trunc hard_sigmoid hard_silu hard_tanh
    log_sigmoid relu relu6 selu sigmoid silu softplus softsign elu gelu leaky_relu softmax
    log_softmax nan_to_num ones_like zeros_like normalize tril triu diff sort argsort"""
OF_POSITIVE = "log log10 log1p log2 rsqrt sqrt"
OF_UNIT = "arccos arcsin arctanh tan"
OF_TWO = """add divide true_divide divide_no_nan equal floor_divide greater greater_equal less
    less_equal maximum minimum mod multiply not_equal subtract arctan2 heaviside hypot logaddexp
    logical_and logical_or logical_xor isclose fmax fmin"""
OVER_AXES = "all any logsumexp amax max mean median amin min nanmean nansum prod ptp std sum var"


def expressions(x, y):
    p, u, image = ops.abs(x) + 1, ops.tanh(x) * 0.9, ops.stack([x, y], -1)
    ids, chances = ops.argmax(x, -1), ops.softmax(y)
    for names, operands in [(OF_ANY, [x]), (OF_POSITIVE, [p]), (OF_UNIT, [u]), (OF_TWO, [x, y])]:
        for name in names.split():
            yield name, getattr(ops, name)(*operands)
    for name in OVER_AXES.split():
        # Keras cannot load its own nansum or nanmean of several axes.
        axes = 2 if name.startswith("nan") else (1, 2)
        yield name, getattr(ops, name)(x, axis=axes, keepdims=True) * 1.0
        yield name + " of rows", getattr(ops, name)(x, axis=1)
    yield from {
        "numbers": 2 - x / 3 + p**0.5 * np.float32(2),
        "constants": x * ROW + np.arange(6),
        "arccosh": ops.arccosh(p),
        "round": ops.round(x, 1),
        "clip": ops.clip(x, -0.3, 0.4),
        "cast": ops.cast(x * 3, "int32"),
        "full_like": ops.full_like(x, 2.5),
        "where": ops.where(x > y, x, 0.5),
        "relu with options": activations.relu(x, 0.1, 0.8, 0.2),
        "argmin": ops.argmin(x, 1, keepdims=True),
        "average": ops.average(x, 2, weights=ROW.astype("float32")),
        "count_nonzero": ops.count_nonzero(ops.relu(x), 1),
        "cumsum": ops.cumsum(x, 1),
        "cumprod": ops.cumprod(x, -1),
        "top_k": ops.top_k(x, 2)[0],
        "expand_dims": ops.squeeze(ops.expand_dims(x, 2), 2),
        "flip": ops.flip(x, (1, 2)),
        "moveaxis": ops.moveaxis(image, (1, 2), (3, 1)),
        "pad": ops.pad(x, ((0, 0), (1, 2), (0, 1)), constant_values=3),
        "reflect": ops.pad(x, ((0, 0), (3, 1), (0, 2)), "reflect"),
        "symmetric": ops.pad(x, ((0, 0), (0, 4), (1, 0)), "symmetric"),
        "repeat": ops.repeat(x, 2, 1),
        "reshape": ops.reshape(x, (-1, 8, 3)),
        "roll": ops.roll(x, (1, -8), (1, 2)),
        "swapaxes": ops.swapaxes(x, 1, 2),
        "tile": ops.tile(x, (1, 2, 1)),
        "get_item": x[:, None, ::-2, ..., 1],
        "take": ops.take(x, [2, 0], axis=2),
        "take_along_axis": ops.take_along_axis(y, ops.expand_dims(ids, -1), 2),
        "append": ops.append(x, y, 1),
        "concatenate": ops.concatenate([x, y, x], -1),
        "hstack": ops.hstack([x, y]),
        "dstack": ops.dstack([x, y]),
        "split": ops.split(x, [1, 4], 2)[1],
        "unstack": ops.unstack(x, axis=1)[3],
        "dot": ops.dot(x, MATRIX),
        "inner": ops.inner(x, MATRIX.T),
        "matmul": x @ ops.transpose(y, (0, 2, 1)),
        "tensordot": ops.tensordot(image, MATRIX, 2),
        "batch_normalization": ops.batch_normalization(x, ROW, ROW, -1, ROW, ROW),
        "layer_normalization": ops.layer_normalization(x, ROW.astype("float32"), epsilon=1e-3),
        "rms_normalization": ops.rms_normalization(x, axis=(1, 2)),
        "moments": ops.moments(x, [1])[1],
        "normalize by 3": ops.normalize(x, 1, 3),
        "one_hot": ops.one_hot(ids, 6),
        "binary_crossentropy": ops.binary_crossentropy(chances, x, from_logits=True),
        "categorical_crossentropy": ops.categorical_crossentropy(chances, x, from_logits=True),
        "sparse_categorical_crossentropy": ops.sparse_categorical_crossentropy(ids, chances),
        "softmax of two axes": ops.softmax(x, (1, 2)),
        "Softmax with a mask of keys": keras.layers.Softmax()(x, mask=y[:, :1] > 0),
        "Softmax with one mask for all": keras.layers.Softmax()(x, mask=ops.tril(X[0] * 0 + 1)),
        "einsum": ops.einsum("bqd,bkd->bqk", x, y),
        "diagonal": ops.diagonal(image, 1, 2, 1),
        "trace": ops.trace(x, -1, 1, 2),
        "extract_sequences": ops.extract_sequences(x, 3, 2),
    }.items()
    yield from attentions(image, ops.stack([y, x * y], -1))
    yield from image_expressions(ops.concatenate([image, image**2], -1))


def attentions(query, key):
    def attend(keys=key, **options):
        return ops.dot_product_attention(query, keys, ops.sin(keys), **options)

    products = ops.einsum("bqhd,bkhd->bhqk", query, key)
    yield "attention", attend(key[:, 1:])
    yield "grouped causal attention", attend(key[:, :, :2], is_causal=True, scale=0.3)
    yield "masked attention", attend(bias=products * 0.5, mask=products > 0)


def image_expressions(image):
    resize, first = ops.image.resize, {"data_format": "channels_first"}
    yield from {
        "resize": resize(image, (7, 5)),
        "resize to the nearest": resize(image, (3, 9), "nearest", **first),
        "resize a crop": resize(image, (3, 3), "bicubic", True, crop_to_aspect_ratio=True),
        "resize with margins": resize(image, (5, 5), pad_to_aspect_ratio=True, fill_value=2.0),
        "rgb_to_grayscale": ops.image.rgb_to_grayscale(image[..., :3]),
        "extract_patches": ops.image.extract_patches(image, (2, 3)),
        "overlapping patches": ops.image.extract_patches(image, 3, 2, padding="same", **first),
        "pad_images": ops.image.pad_images(image, 1, None, 0, 2, target_width=9),
        "crop_images": ops.image.crop_images(image, 1, 2, None, 1, target_height=2),
        "depth_to_space": ops.depth_to_space(image, 2),
        "depth_to_space, channels first": ops.depth_to_space(
            ops.tile(image, (1, 2, 1, 1)), 2, **first
        ),
        "space_to_depth": ops.space_to_depth(image, 2),
        "space_to_depth, channels first": ops.space_to_depth(image, 2, **first),
    }.items()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cornu", required=True, type=Path, help="the command to test")
    command = parser.parse_args().cornu.resolve()
    inputs = [keras.Input(X.shape[1:]), keras.Input(Y.shape[1:])]
    names, outputs = zip(*expressions(*inputs), strict=True)
    model = keras.Model(inputs, list(outputs))
    wanted = model.predict_on_batch([X, Y])

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model.save(folder / "keras.keras")
        np.save(folder / "x.npy", X)
        np.save(folder / "y.npy", Y)
        files = [f"{i}.npy" for i in range(len(names))]
        predict = ["predict", "keras.keras", "--input=x.npy", "--input=y.npy"]
        predict += [f"--output={file}" for file in files]
        for arguments in (predict, ["convert", "keras.keras", "cornu.keras"]):
            subprocess.run([command, *arguments], cwd=folder, check=True, timeout=60)
        results = {
            "in cornu": [np.load(folder / file) for file in files],
            "handed back": keras.saving.load_model(folder / "cornu.keras").predict_on_batch([X, Y]),
        }

    failed = 0
    for where, arrays in results.items():
        for name, got, want in zip(names, arrays, wanted, strict=True):
            if got.shape != want.shape or not np.allclose(got, want, rtol=1e-4, atol=1e-5):
                print(f"FAIL {name}, {where}")
                failed += 1
    print(f"{2 * len(names) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
