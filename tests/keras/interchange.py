#!/usr/bin/env python3
"""Pass small models back and forth between real Keras and the cornu command, in every format."""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

os.environ.setdefault("KERAS_BACKEND", "jax")

import graphs  # noqa: E402
import h5py  # noqa: E402
import keras  # noqa: E402
import numpy as np  # noqa: E402
from keras import layers, optimizers  # noqa: E402

Model = Any
Check = tuple[str, Callable[[], None]]

RANDOM = np.random.default_rng(0)
FEATURES = RANDOM.normal(size=(4, 3)).astype("float32")
TOKENS = np.array([[1, 2, 3], [4, 5, 0], [6, 0, 0], [0, 2, 2]], "int32")
TARGETS = RANDOM.normal(size=(4, 2)).astype("float32")


@dataclass(frozen=True)
class Case:
    """A model, and how far Keras trains it before the first save."""

    name: str
    make: Callable[[], Model]
    optimizer: Callable[[], Any] | None = None
    steps: int = 1
    inputs: Any = None
    tolerance: float = 2e-5
    # With .h5 files, Keras forgets that a layer is shared.
    h5: bool = True


def recurrent() -> Model:
    # One recurrent layer only: Keras 3.16.0 loses the mask after it, where 3.15 passes it on.
    return keras.Sequential(
        [
            keras.Input((None,), dtype="int32"),
            layers.Embedding(7, 3, mask_zero=True),
            layers.Bidirectional(layers.LSTM(2), backward_layer=layers.GRU(2, go_backwards=True)),
            layers.Activation("silu"),
            layers.Dense(2),
        ]
    )


def dense(dtype: str = "float32", built: bool = True) -> Model:
    stack = [layers.Dense(3, "tanh", dtype=dtype), layers.Dense(2, dtype=dtype, name="größe")]
    return keras.Sequential([keras.Input((3,)), *stack] if built else stack)


def nested(shared: bool) -> Model:
    first = layers.Dense(3, "tanh")
    inner = keras.Sequential(
        [layers.Dense(3, trainable=False), first if shared else layers.Dense(3), layers.Dense(3)]
    )
    return keras.Sequential([keras.Input((3,)), first, inner, layers.Dense(2)])


CASES = [
    Case("recurrent", recurrent, partial(optimizers.Adam, 0.02, amsgrad=True), inputs=TOKENS),
    Case("nested", partial(nested, False), partial(optimizers.RMSprop, 0.02, momentum=0.5)),
    Case("shared", partial(nested, True), partial(optimizers.SGD, 0.1, 0.9), h5=False),
    Case("before the first step", dense, partial(optimizers.Adam, 0.02), steps=0),
    Case("uncompiled", dense),
    Case("float16", partial(dense, "float16"), tolerance=1e-2),
    Case("bfloat16", partial(dense, "bfloat16"), tolerance=5e-2),
]


def state_of(model: Model) -> list[Any]:
    """The weights, and then the optimizer's variables."""
    variables = model.weights + (model.optimizer.variables if model.compiled else [])
    return [np.asarray(variable.numpy(), "float64") for variable in variables]


def load_in_keras(path: Path) -> Model:
    model = keras.saving.load_model(path)
    if path.suffix == ".h5" and model.compiled:
        # Keras builds the optimizer of any .h5 file for no weights, and then drops its state.
        model.optimizer = keras.optimizers.deserialize(keras.optimizers.serialize(model.optimizer))
        model.optimizer.build(model.trainable_variables)
        with h5py.File(path) as file:
            group = file["optimizer_weights"]
            model.optimizer.set_weights([group[name][()] for name in group.attrs["weight_names"]])
    return model


def run_cornu(command: str, folder: Path, *arguments: str) -> str:
    """Returns what it logged."""
    done = subprocess.run(
        [command, *arguments], cwd=folder, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0, done.stderr
    return done.stderr


def compare(got: Sequence[Any], want: Sequence[Any], tolerance: float = 2e-5) -> None:
    for ours, theirs in zip(got, want, strict=True):
        assert ours.shape == theirs.shape, f"shape {ours.shape}, not {theirs.shape}"
        np.testing.assert_allclose(ours, np.asarray(theirs, "float64"), tolerance, tolerance)


class Exchange:
    """One case: the files that Keras wrote, and what Keras itself makes of them."""

    def __init__(self, case: Case, command: str, folder: Path) -> None:
        self.case, self.command, self.folder = case, command, folder
        self.x = FEATURES if case.inputs is None else case.inputs
        np.save(folder / "x.npy", self.x)
        np.save(folder / "y.npy", TARGETS)
        keras.utils.set_random_seed(1)
        self.model = case.make()
        if case.optimizer:
            self.model.compile(case.optimizer(), "mse", metrics=["mse", "accuracy"])
            for _ in range(case.steps):
                self.step(self.model)
        self.model.save(folder / "keras.keras")
        self.model.save_weights(folder / "keras.weights.h5")
        if case.h5:
            self.model.save(folder / "keras.h5")
        self.outputs = self.model.predict_on_batch(self.x)
        # Cornu takes the next step, and Keras the one after.
        self.handed_back = self.step(self.model)
        self.resumed = self.step(self.model)

    def step(self, model: Model) -> list[Any]:
        if self.case.optimizer:
            model.reset_metrics()
            logs = model.train_on_batch(self.x, TARGETS, return_dict=True)
            assert sorted(logs) == ["accuracy", "loss", "mse"], f"the logs are {sorted(logs)}"
        return state_of(model)

    def cornu(self, *arguments: str) -> None:
        log = run_cornu(self.command, self.folder, *arguments)
        assert "warning" not in log, log

    def predicts(self, source: str) -> None:
        self.cornu("predict", source, "--input", "x.npy", "--output", "out.npy")
        compare([np.load(self.folder / "out.npy")], [self.outputs], self.case.tolerance)

    def reads_weights(self) -> None:
        """The command takes whole models only, so the weights file is zipped with its config."""
        with zipfile.ZipFile(self.folder / "keras.keras") as original:
            config = original.read("config.json")
        with zipfile.ZipFile(self.folder / "zipped.keras", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("config.json", config)
            archive.write(self.folder / "keras.weights.h5", "model.weights.h5")
        self.predicts("zipped.keras")

    def hands_back(self, source: str, destination: str) -> None:
        if self.case.optimizer:
            data = ["--input", "x.npy", "--target", "y.npy", "--no-shuffle"]
            self.cornu("fit", source, *data, "--epochs", "1", "--save", "trained.keras")
            source = "trained.keras"
        self.cornu("convert", source, destination)
        if destination.endswith(".weights.h5"):
            model = self.model
            model.set_weights([np.zeros_like(weight) for weight in model.get_weights()])
            model.load_weights(self.folder / destination)
        else:
            model = load_in_keras(self.folder / destination)
        compare(state_of(model), self.handed_back)
        compare(self.step(model), self.resumed)

    def checks(self) -> Iterator[Check]:
        sources = ["keras.keras", "keras.h5"] if self.case.h5 else ["keras.keras"]
        for source in sources:
            yield f"predict with {source}", partial(self.predicts, source)
        yield "predict with keras.weights.h5", self.reads_weights
        for suffix in ["keras", "weights.h5"] + (["h5"] if self.case.h5 else []):
            source = sources[-1] if suffix == "keras" else sources[0]
            yield f"{source} to .{suffix}", partial(self.hands_back, source, f"cornu.{suffix}")


def stays_unbuilt(exchange: Exchange, suffix: str) -> None:
    dense(built=False).save(exchange.folder / f"unbuilt.{suffix}")
    exchange.cornu("convert", f"unbuilt.{suffix}", f"cornu.{suffix}")
    model = keras.saving.load_model(exchange.folder / f"cornu.{suffix}")
    assert not model.built and [layer.units for layer in model.layers] == [3, 2]


class GraphExchange:
    """A functional model: as Keras saves it, and as cornu saves the same graph built in C++."""

    def __init__(self, graph: graphs.Graph, command: str, folder: Path) -> None:
        self.graph, self.command, self.folder = graph, command, folder
        keras.utils.set_random_seed(1)
        self.model = graph.make()
        self.outputs = graphs.outputs_of(self.model, graph.inputs)
        for index, array in enumerate(graph.inputs):
            np.save(folder / f"x{index}.npy", array)

    def agree(self, source: str, suffixes: Sequence[str], want: Sequence[Any]) -> None:
        """Cornu predicts `want` from the file, and both do from what cornu saves of it."""
        files = [f"--input=x{index}.npy" for index in range(len(self.graph.inputs))]
        files += [f"--output=y{index}.npy" for index in range(len(want))]
        for suffix in suffixes:
            run_cornu(self.command, self.folder, "convert", source, f"cornu.{suffix}")
            for name in (source, f"cornu.{suffix}"):
                run_cornu(self.command, self.folder, "predict", name, *files)
                compare([np.load(self.folder / f"y{i}.npy") for i in range(len(want))], want)
            if self.graph.way_back:
                loaded = keras.saving.load_model(self.folder / f"cornu.{suffix}")
                compare(graphs.outputs_of(loaded, self.graph.inputs), want)

    def from_keras(self, suffix: str) -> None:
        self.model.save(self.folder / f"keras.{suffix}")
        self.agree(f"keras.{suffix}", [suffix], self.outputs)

    def from_cornu(self) -> None:
        want = self.outputs
        if self.graph.with_masks_kept:
            careful = self.graph.with_masks_kept()
            careful.set_weights(self.model.get_weights())
            want = graphs.outputs_of(careful, self.graph.inputs)
            assert not np.allclose(want[0], self.outputs[0], atol=1e-4), "no mask was lost"
        self.model.save(self.folder / "keras.keras")
        graphs.rewrite_as_built_in_cornu(self.folder / "keras.keras", self.folder / "own.keras")
        self.agree("own.keras", ["keras"], want)

    def checks(self) -> Iterator[Check]:
        for suffix in ["keras", "h5"] if self.graph.h5 else ["keras"]:
            yield f"from Keras as .{suffix}", partial(self.from_keras, suffix)
        if self.graph.from_cornu:
            yield "from cornu", self.from_cornu


def all_checks(command: str) -> Iterator[Check]:
    for case in CASES:
        with tempfile.TemporaryDirectory() as folder:
            exchange = Exchange(case, command, Path(folder))
            for name, check in exchange.checks():
                yield f"{case.name}: {name}", check
            if case is CASES[-1]:
                for suffix in ("keras", "h5"):
                    yield f"unbuilt: .{suffix}", partial(stays_unbuilt, exchange, suffix)
    for graph in graphs.GRAPHS:
        with tempfile.TemporaryDirectory() as folder:
            for name, check in GraphExchange(graph, command, Path(folder)).checks():
                yield f"{graph.name}: {name}", check


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cornu", required=True, type=Path, help="the command to test")
    command = str(parser.parse_args().cornu.resolve())
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)

    passed = failed = 0
    for name, check in all_checks(command):
        try:
            check()
            passed += 1
        except Exception as error:  # Keras raises every kind of exception for a bad file.
            print(f"FAIL {name}: {type(error).__name__}: {' '.join(str(error).split())[:600]}")
            failed += 1
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
