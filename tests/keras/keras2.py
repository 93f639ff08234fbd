#!/usr/bin/env python3
"""Open files from a real Keras 2 (tf_keras) with the cornu command, and compare the numbers."""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
os.environ["TF_USE_LEGACY_KERAS"] = "1"

import numpy as np  # noqa: E402
import tensorflow as tf  # noqa: E402
import tf_keras as keras  # noqa: E402
from tf_keras import layers, optimizers  # noqa: E402

RANDOM = np.random.default_rng(0)
STEPS = RANDOM.normal(size=(4, 6, 4)).astype("float32")
PADDED = STEPS * (np.arange(6) < [[6], [3], [1], [4]])[..., None].astype("float32")
IMAGES = RANDOM.normal(size=(2, 8, 7, 4)).astype("float32")


def chain(x, *stack):
    for layer in stack:
        x = layer(x)
    return x


def functions(x):
    a, b, c = tf.split(x, [1, -1, 2], axis=-1)
    rows = tf.reshape(x, [tf.shape(x)[0], 3, 8])
    return [
        tf.math.squared_difference(a, b) ** 2 / (1 + tf.abs(c)) - [1.0, 2.0],
        tf.nn.softmax(tf.matmul(rows, rows, transpose_b=True)),
        tf.nn.gelu(x) + tf.nn.leaky_relu(x, 0.3) + tf.nn.silu(x) + tf.math.l2_normalize(x, 1),
        tf.squeeze(tf.expand_dims(x, 1), 1)[:, ::-2, None, 0],
        tf.stack(tf.unstack(x, axis=1)[:2], 2),
        tf.pad(tf.tile(x, [1, 1, 2]), [[0, 0], [1, 2], [0, 0]], "REFLECT"),
        tf.where(x > 0, tf.clip_by_value(x, 0.2, 0.5), tf.zeros_like(x)),
        tf.one_hot(tf.argmax(x, -1), 4) + tf.cast(tf.equal(x, 0), "float32") + tf.cumsum(x, 1),
        tf.gather(tf.reverse(x, [1]), [2, 0], axis=2) * tf.math.reduce_std(x, -1, keepdims=True),
    ]


def merged_masks(x):
    left, right = layers.Masking()(x), layers.Masking()(x[:, ::-1])
    joins = [layers.Add(), layers.Multiply(), layers.Concatenate(), layers.Maximum()]
    return [layers.GRU(2)(join([left, other])) for join in joins for other in (right, x)]


def masked_decoder(x):
    x = layers.Masking()(x)
    _, *states = layers.Bidirectional(layers.LSTM(2, return_state=True))(x)
    return layers.Bidirectional(layers.LSTM(2), "sum")(x, initial_state=states)


def masked_attention(x):
    x = layers.Masking()(x)
    for causal in (False, True):
        attended = layers.MultiHeadAttention(2, 2)(x, x, use_causal_mask=causal)
        x = layers.LayerNormalization()(layers.Add()([x, attended]))
    return layers.GlobalAveragePooling1D()(layers.Attention(use_scale=True)([x, x]))


def shared_submodels(x):
    inner = keras.Input((6, 4))
    masked = layers.Masking()(inner)
    towers = [layers.Dense(4)(inner), layers.GRU(4, return_sequences=True)(layers.Dense(4)(masked))]
    towers.append(layers.BatchNormalization(trainable=False)(layers.Dense(4)(inner)))
    block = keras.Model(inner, towers)
    stack = keras.Sequential([layers.Dense(4), layers.BatchNormalization()])
    first, second, _ = block(stack(x))
    return [first, *block(stack(second), training=False)]


def time_major(x):
    forward = layers.GRU(3, time_major=True, return_sequences=True, return_state=True)
    *sequences, h, _ = layers.Bidirectional(forward, None)(tf.transpose(x, [1, 0, 2]))
    return [tf.transpose(sequences[1], [1, 0, 2]), h]


def cells(x):
    stacked = layers.RNN([layers.GRUCell(3), layers.LSTMCell(2)], return_sequences=True)
    inner = keras.Sequential([layers.Dense(3, "hard_sigmoid"), layers.BatchNormalization()])
    return chain(x, stacked, layers.TimeDistributed(inner), layers.SimpleRNN(2, "relu"))


def odd_options(x):
    constant = keras.initializers.Constant(np.ones((4, 3)).tolist())
    inner = keras.Sequential([layers.Dense(3, name="inner/a"), layers.Dense(3, name="inner/b")])
    inner.layers[0].trainable = False
    x = layers.Dense(3, layers.LeakyReLU(0.1), kernel_initializer=constant, name="block/dense")(x)
    return layers.Dense(2, tf.nn.softmax)(inner(x)) * tf.cast(x[:, :, :1] > 0, "float32")


def signals(x):
    return chain(
        x,
        layers.Conv1D(
            4, 2, padding="causal", kernel_regularizer="l2", kernel_constraint="max_norm"
        ),
        layers.SeparableConv1D(4, 2, padding="same"),
        layers.Conv1DTranspose(3, 3, 2),
        layers.SpatialDropout1D(0.1),
        layers.GaussianNoise(0.1),
        layers.AlphaDropout(0.1),
        layers.PReLU(shared_axes=[1]),
        layers.ELU(0.7),
        layers.AveragePooling1D(),
        layers.ZeroPadding1D(),
        layers.UpSampling1D(),
        layers.Cropping1D(),
        layers.Permute((2, 1)),
        layers.LayerNormalization([1, 2]),
        layers.ThresholdedReLU(0.1),
        layers.Normalization(mean=0.5, variance=2.0),
        layers.GlobalMaxPooling1D(),
        layers.RepeatVector(2),
        layers.Softmax(),
    )


def pictures(x):
    return chain(
        x,
        layers.Rescaling(0.5, 0.1),
        layers.RandomFlip(),
        layers.RandomRotation(0.1),
        layers.RandomZoom(0.1),
        layers.RandomContrast(0.1),
        layers.RandomTranslation(0.1, 0.1),
        layers.Resizing(9, 9),
        layers.CenterCrop(8, 8),
        layers.ZeroPadding2D(((0, 1), (0, 1))),
        layers.Conv2D(4, 3, 2, groups=2),
        layers.GroupNormalization(2),
        layers.ReLU(6.0),
        layers.Conv2DTranspose(2, 2, 2),
        layers.UpSampling2D(interpolation="bilinear"),
        layers.Reshape((2, 8, 16, 2)),
        layers.ConvLSTM2D(2, 3),
        layers.UnitNormalization(),
        layers.GlobalAveragePooling2D(keepdims=True),
    )


MODELS = [(f, STEPS) for f in (functions, time_major, cells, odd_options, signals)]
MODELS += [(pictures, IMAGES)]
MODELS += [(f, PADDED) for f in (merged_masks, masked_decoder, masked_attention, shared_submodels)]
OPTIMIZERS = [
    optimizers.SGD(0.1),
    optimizers.RMSprop(0.02, momentum=0.5, centered=True),
    optimizers.Adam(0.02, amsgrad=True),
    optimizers.AdamW(optimizers.schedules.ExponentialDecay(0.05, 2, 0.5)),
    optimizers.Nadam(0.02),
    optimizers.Adamax(0.02, use_ema=True, ema_momentum=0.5, ema_overwrite_frequency=1),
    optimizers.legacy.SGD(0.1, 0.9, decay=0.3),
    optimizers.legacy.RMSprop(0.02, epsilon=1e-2),
    optimizers.legacy.RMSprop(0.02, momentum=0.5, centered=True, clipnorm=0.1),
    optimizers.legacy.Adam(0.02, amsgrad=True),
    optimizers.legacy.Adagrad(0.1, epsilon=1e-1),
    optimizers.legacy.Adadelta(1.0),
    optimizers.legacy.Adamax(0.02),
    optimizers.legacy.Nadam(0.02),
]


def build(function, x):
    inputs = keras.Input(x.shape[1:])
    model = keras.Model(inputs, function(inputs))
    for weight in model.weights:
        weight.assign(weight + RANDOM.uniform(0, 0.3, weight.shape))
    return model


class Folder:
    def __init__(self, command, path):
        self.command, self.path = command, path

    def cornu(self, arguments):
        command = [self.command, *arguments.split()]
        done = subprocess.run(command, cwd=self.path, capture_output=True, text=True, timeout=60)
        assert done.returncode == 0 and "not loaded" not in done.stderr, done.stderr

    def compare(self, file, model, x):
        wanted = tf.nest.flatten(model(x, training=False))
        outputs = " ".join(f"--output={i}.npy" for i in range(len(wanted)))
        np.save(self.path / "x.npy", x)
        self.cornu(f"predict {file} --input=x.npy {outputs}")
        for i, want in enumerate(wanted):
            got = np.load(self.path / f"{i}.npy")
            np.testing.assert_allclose(got, want, 1e-4, 2e-5, err_msg=f"{file}, output {i}")

    def predicts(self, file, function, x):
        model = build(function, x)
        model.save(self.path / file)
        self.compare(file, model, x)
        self.cornu(f"convert {file} converted.keras")
        self.compare("converted.keras", model, x)

    def resumes(self, file, optimizer):
        model = build(lambda x: layers.Dense(2)(layers.Dense(4, "tanh")(x)), STEPS)
        model.compile(
            type(optimizer).from_config(optimizer.get_config()), "mse", ["mae"], run_eagerly=True
        )
        targets = STEPS[..., :2]
        for _ in range(2):
            model.train_on_batch(STEPS, targets)
        model.save(self.path / file)
        for _ in range(2):
            model.train_on_batch(STEPS, targets)
        np.save(self.path / "x.npy", STEPS)
        np.save(self.path / "y.npy", targets)
        for source in (file, "trained.keras"):
            self.cornu(f"fit {source} --input=x.npy --target=y.npy --epochs=1 --save=trained.keras")
        self.compare("trained.keras", model, STEPS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cornu", required=True, type=Path, help="the command to test")
    parser.add_argument("models", nargs="*", help="the names of some checks; by default all")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    keras.utils.set_random_seed(0)

    checks = []
    for file in ("model.h5", "model.keras"):
        for function, x in MODELS:
            checks.append((function.__name__, Folder.predicts, file, function, x))
        for optimizer in OPTIMIZERS:
            # Keras 2 does not save the state of its older optimizers in a .keras file.
            if file == "model.h5" or not isinstance(optimizer, optimizers.legacy.Optimizer):
                checks.append((type(optimizer).__name__, Folder.resumes, file, optimizer))
    checks = [check for check in checks if not args.models or check[0] in args.models]
    failed = 0
    for name, check, file, *arguments in checks:
        with tempfile.TemporaryDirectory() as path:
            try:
                check(Folder(args.cornu.resolve(), Path(path)), file, *arguments)
            except Exception as error:  # Keras raises every kind of exception.
                print(f"FAIL {name}, {file}: {' '.join(str(error).split())[:900]}")
                failed += 1
    print(f"{len(checks) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
