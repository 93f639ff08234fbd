#!/usr/bin/env python3
"""Train the models of intents.cpp and traffic.cpp in Keras, and print their scores and wall time.

KERAS_BACKEND chooses the backend. Keras's text layers need TensorFlow to be installed.
"""

import argparse
import math
import time
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
from keras import layers

WINDOW = 12
EPOCHS = 10


def intents(folder: Path) -> dict[str, float]:
    def read(part: str) -> tuple[list[str], list[str]]:
        text = (folder / f"{part}.tsv").read_text("utf-8")
        rows = [line.split("\t") for line in text.splitlines()]
        return [row[0] for row in rows], [row[1] for row in rows]

    parts = [read(part) for part in ("train", "val", "test")]
    words = layers.TextVectorization(output_sequence_length=24)
    labels = layers.StringLookup(num_oov_indices=0)
    words.adapt(parts[0][0])
    labels.adapt(parts[0][1])
    # Only the TensorFlow backend can hold these two in a model.
    train, val, test = ((np.array(words(x)), np.array(labels(np.array(y)))) for x, y in parts)

    model = keras.Sequential(
        [
            layers.Embedding(words.vocabulary_size(), 64, mask_zero=True),
            layers.Bidirectional(layers.GRU(64)),
            layers.Dropout(0.5),
            layers.Dense(labels.vocabulary_size(), activation="softmax"),
        ]
    )
    model.compile(
        keras.optimizers.Adam(5e-3), "sparse_categorical_crossentropy", metrics=["accuracy"]
    )
    stopping = keras.callbacks.EarlyStopping(patience=2, restore_best_weights=True)
    model.fit(*train, 64, 30, verbose=2, callbacks=[stopping], validation_data=val)
    return {"accuracy": model.evaluate(*test, verbose=0)[1]}


def traffic(folder: Path) -> dict[str, float]:
    train, test = (
        np.loadtxt(folder / name, "float32", delimiter=",", skiprows=1, usecols=1, encoding="utf-8")
        for name in ("train.csv", "test.csv")
    )
    (x, y), held_out = (
        (
            np.lib.stride_tricks.sliding_window_view(counts[:-1], WINDOW)[..., None],
            counts[WINDOW:, None],
        )
        for counts in (train, test)
    )
    statistics = {"mean": float(train.mean()), "variance": float(train.var())}
    model = keras.Sequential(
        [
            keras.Input((WINDOW, 1)),
            layers.Normalization(**statistics),
            layers.LSTM(64, return_sequences=True),
            layers.LSTM(64),
            layers.Dense(1),
            layers.Normalization(**statistics, invert=True),
        ]
    )
    rate = keras.optimizers.schedules.CosineDecay(1e-2, EPOCHS * math.ceil(len(x) / 64))
    model.compile(keras.optimizers.Adam(rate), "mean_squared_error", metrics=["mae"])
    model.fit(x, y, 64, EPOCHS, verbose=2)
    loss, mae = model.evaluate(*held_out, 64, verbose=0)
    return {"MAE": mae, "RMSE": math.sqrt(loss)}


def main() -> None:
    twins: dict[str, Callable[[Path], dict[str, float]]] = {"intents": intents, "traffic": traffic}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("example", choices=twins)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    keras.utils.set_random_seed(arguments.seed)
    wall, cpu = time.perf_counter(), time.process_time()
    for name, score in twins[arguments.example](arguments.folder).items():
        print(f"Test {name}: {score:.4f}")
    print(
        f"Keras {keras.__version__} on {keras.backend.backend()}, after its import: "
        f"{time.perf_counter() - wall:.1f} s of wall time, {time.process_time() - cpu:.1f} s of CPU"
    )


if __name__ == "__main__":
    main()
