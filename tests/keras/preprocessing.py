#!/usr/bin/env python3
"""Exchange models with preprocessing layers with real Keras, which needs TensorFlow for them."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

os.environ["KERAS_BACKEND"] = "tensorflow"

import keras  # noqa: E402
import numpy as np  # noqa: E402
import tensorflow as tf  # noqa: E402
from keras import layers  # noqa: E402

CORPUS = np.array(["The cat sat, the end.", "Émile's CAT\tsat", "a  dog! 猫", "the the\u00a0dog"])
TEXTS = np.array([["the Cat and ÉMILE Émiles"], ["dog\ndog? 猫"], [""]])
WORDS = np.array([["b", "zz", ""], ["a", "c", "a"]])
IDS = np.array([[7, -3, 0, 12], [5, 5, 2, 900]])
REALS = np.random.default_rng(0).normal(2, 3, (40, 4)).astype("float32")

TEXT_OPTIONS: list[dict[str, Any]] = [
    {},
    {"max_tokens": 5, "output_sequence_length": 4, "standardize": None},
    {"split": "character", "standardize": "lower"},
    {"split": None, "standardize": "strip_punctuation"},
    {"ngrams": 3, "output_mode": "count"},
    {"ngrams": (2, 1), "output_mode": "tf_idf"},
    {"output_mode": "multi_hot", "max_tokens": 20, "pad_to_max_tokens": True},
]


def adapted(layer: keras.Layer, data: np.ndarray) -> keras.Layer:
    layer.adapt(data)
    return layer


def cases() -> Iterator[tuple[keras.Layer, np.ndarray]]:
    for options in TEXT_OPTIONS:
        yield adapted(layers.TextVectorization(**options), CORPUS), TEXTS
    weighted = {"idf_weights": [0.5, 2.0], "output_mode": "tf_idf"}
    padded = {"max_tokens": 6, "pad_to_max_tokens": True}
    yield layers.TextVectorization(vocabulary=["dog", "the"], **weighted, **padded), TEXTS
    for mode in ("int", "one_hot", "multi_hot", "count", "tf_idf"):
        yield adapted(layers.StringLookup(mask_token="", output_mode=mode), WORDS[1:]), WORDS
        yield adapted(layers.IntegerLookup(num_oov_indices=3, output_mode=mode), IDS[1:]), IDS
    yield layers.StringLookup(vocabulary=list("abcd\né"), mask_token="", invert=True), IDS
    yield layers.IntegerLookup(vocabulary=[9, 4, 1, 8, 6], mask_token=0, invert=True), IDS
    for mode in ("int", "one_hot", "multi_hot", "count"):
        yield adapted(layers.Discretization(num_bins=5, output_mode=mode), REALS), REALS
    for mode in ("one_hot", "multi_hot", "count"):
        yield layers.CategoryEncoding(13, mode), IDS.clip(0, 12)
    yield adapted(layers.Normalization(), REALS), REALS
    yield adapted(layers.Normalization(axis=None, invert=True), REALS), REALS
    yield layers.Normalization(mean=[1, 2, 3, 4], variance=[4, 3, 2, 1]), REALS


def agree(got: Any, want: Any) -> bool:
    got, want = np.array(got), np.array(want)
    if want.dtype.kind == "O":
        return bool(tf.constant(got).numpy().tolist() == want.tolist())
    return got.shape == want.shape and np.allclose(got, want, rtol=1e-5, atol=1e-6)


def faults(layer: keras.Layer, x: np.ndarray, cornu: Path, folder: Path) -> Iterator[str]:
    given = tf.constant(x)
    model = keras.Sequential([keras.Input(x.shape[1:], dtype=given.dtype.name), layer])
    want = model(given)
    model.save(folder / "keras.keras")
    np.save(folder / "x.npy", x)

    def run(*arguments: str) -> None:
        subprocess.run([cornu, *arguments], cwd=folder, check=True)

    run("predict", "keras.keras", "--input", "x.npy", "--output", "y.npy", "--batch-size", "64")
    if not agree(np.load(folder / "y.npy"), want):
        yield "cornu's result"
    # Keras's .h5 loader drops an `axis` that is not one number, from its own files too.
    loses_axis = len(getattr(layer, "axis", [0])) != 1
    for name in ["cornu.keras"] if loses_axis else ["cornu.keras", "cornu.h5"]:
        run("convert", "keras.keras", name)
        if not agree(keras.saving.load_model(folder / name)(given), want):
            yield f"Keras's result from {name}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cornu", type=Path, required=True)
    cornu = parser.parse_args().cornu.resolve()
    passed = []
    with tempfile.TemporaryDirectory() as folder:
        for layer, x in cases():
            try:
                found = list(faults(layer, x, cornu, Path(folder)))
            except Exception as error:
                found = [repr(error)[:500]]
            passed.append(not found)
            if found:
                print(f"FAIL {layer.name}: {'; '.join(found)}")
    print(f"{sum(passed)} of {len(passed)} preprocessing models agree in both directions")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
