#!/usr/bin/env python3
"""Check that full-size keras.applications models, with random weights, give Keras's outputs."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

os.environ.setdefault("KERAS_BACKEND", "jax")

import keras  # noqa: E402
import numpy as np  # noqa: E402

RANDOM = np.random.default_rng(0)


def random_model(name, images):
    """Its moving statistics are those of `images`. With Keras's first ones, some of these networks
    give the same output whatever the input, and a comparison would show nothing."""
    keras.utils.set_random_seed(0)
    model = getattr(keras.applications, name)(
        weights=None, input_shape=images.shape[1:], classifier_activation=None
    )
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
            layer.beta.assign(RANDOM.normal(0, 0.1, layer.beta.shape))
    model.compile(keras.optimizers.SGD(0.0), "mse")
    model.train_on_batch(images, np.zeros((len(images), *model.output_shape[1:])))
    return keras.Model(model.input, model.output)


def relative_error(got, want):
    """Against how much the outputs differ from image to image."""
    return float(np.abs(got - want).max() / np.abs(want - want.mean(0)).max())


def check(name, command, folder):
    images = RANDOM.uniform(0, 255, (2, 224, 224, 3)).astype("float32")
    images[1] *= np.linspace(0, 1, 224, dtype="float32")[:, None, None]
    model = random_model(name, images)
    want = model.predict_on_batch(images)
    model.save(folder / "keras.keras")
    np.save(folder / "x.npy", images)
    for arguments in (
        "predict keras.keras --input x.npy --output y.npy",
        "convert keras.keras cornu.keras",
    ):
        subprocess.run([command, *arguments.split()], cwd=folder, check=True, timeout=600)
    handed_back = keras.saving.load_model(folder / "cornu.keras").predict_on_batch(images)
    errors = relative_error(np.load(folder / "y.npy"), want), relative_error(handed_back, want)
    print(f"{name}: relative error {errors[0]:.1e} in cornu, {errors[1]:.1e} handed back")
    return all(error < 1e-3 for error in errors)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cornu", required=True, type=Path, help="the command to test")
    parser.add_argument("models", nargs="*", default=["ResNet50", "MobileNetV2", "EfficientNetB0"])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        passed = [check(name, args.cornu.resolve(), Path(folder)) for name in args.models]
    print(f"{sum(passed)} passed, {len(passed) - sum(passed)} failed")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
