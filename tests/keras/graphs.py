"""Functional models for interchange.py: each must mean the same in Keras and in cornu."""

import json
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers

Model = Any

IDS = np.array([[1, 2, 3, 0], [4, 0, 5, 6], [0, 0, 2, 1]], "int32")
STEPS = np.random.default_rng(1).normal(size=(3, 4, 2)).astype("float32")


@dataclass(frozen=True)
class Graph:
    """A model, and what its inputs are given."""

    name: str
    make: Callable[[], Model]
    inputs: tuple[Any, ...]
    # Where Keras 3 loses a mask, the model that it takes to keep it.
    with_masks_kept: Callable[[], Model] | None = None
    h5: bool = True
    from_cornu: bool = True
    # Keras cannot load its own file of a layer that two of the graphs in it share.
    way_back: bool = True


def ids(name: str | None = None) -> Any:
    return keras.Input((4,), dtype="int32", name=name)


def words() -> Any:
    return layers.Embedding(7, 2, mask_zero=True, embeddings_initializer="he_normal")


def translator(explicit: bool = False) -> Model:
    source, target, shared = ids(), ids(), words()
    _, *states = layers.LSTM(2, return_state=True)(shared(source))
    mask = {"mask": keras.ops.not_equal(target, 0)} if explicit else {}
    y = layers.LSTM(2, return_sequences=True)(shared(target), initial_state=states, **mask)
    return keras.Model([source, target], layers.GlobalAveragePooling1D()(y))


def transformer(explicit: bool = False) -> Model:
    tokens = ids()
    x = words()(tokens)
    mask = {"value_mask": keras.ops.not_equal(tokens, 0)} if explicit else {}
    for _ in range(2):
        dropped = layers.Dropout(0.1)(x)
        attended = layers.MultiHeadAttention(1, 2)(query=dropped, value=dropped, **mask)
        x = layers.Add()([x, attended])
    return keras.Model(tokens, layers.GlobalAveragePooling1D()(x))


def attention_inside() -> Model:
    steps = keras.Input((4, 2))
    block = keras.Model(steps, layers.MultiHeadAttention(1, 2)(steps, steps))
    tokens = ids()
    x = words()(tokens)
    return keras.Model(tokens, layers.GRU(2)(layers.Add()([x, block(x)])))


def order() -> Model:
    """Layers of one shape, whose order the operations for masks decide."""
    steps, tokens = keras.Input((4, 2)), ids()
    plain = layers.Dense(2)(layers.Dense(2)(layers.Dense(2)(steps)))
    masked = layers.Masking()(layers.Dense(2)(steps))
    joined = layers.Concatenate()([layers.Dense(2)(masked), layers.Dense(2)(words()(tokens))])
    return keras.Model([steps, tokens], [layers.GRU(2)(plain), layers.GRU(2)(joined)])


def structures() -> Model:
    """Shared models with several inputs and outputs, in dicts, lists and tuples."""
    z, a = keras.Input((4, 2), name="z"), keras.Input((4, 2), name="a")
    inner = keras.Model({"z": z, "a": a}, {"y": layers.GRU(2)(z), "b": layers.Dense(2)(a)})
    stack = keras.Sequential([layers.Dense(2)])
    tokens, steps = ids("tokens"), keras.Input((4, 2), name="steps")
    first = inner({"z": words()(tokens), "a": stack(steps)})
    second = inner({"z": stack(first["b"]) * 2, "a": steps})
    scores = layers.Attention()([steps, steps], mask=[tokens > 0, tokens > 1])
    outputs = {"pair": (first["y"], second["y"]), "alone": [scores]}
    return keras.Model({"tokens": tokens, "steps": steps}, outputs)


def wrapped() -> Model:
    """A layer that is used both bare and inside a wrapper."""
    steps, shared = keras.Input((4, 2)), layers.Dense(2)
    return keras.Model(steps, layers.TimeDistributed(shared)(shared(steps)))


def shared_with_nested() -> Model:
    inner_steps, steps, shared = keras.Input((4, 2)), keras.Input((4, 2)), layers.Dense(2)
    inner = keras.Model(inner_steps, layers.Dense(2)(shared(inner_steps)))
    return keras.Model(steps, inner(shared(steps)))


def bare_cells() -> Model:
    """One step of a decoder, with the states given by position and by keyword."""
    x, h = keras.Input((2,)), keras.Input((2,))
    y, states = layers.LSTMCell(2)(x, [h, x])
    y, _ = layers.GRUCell(2)(y, states=[states[1]])
    return keras.Model([x, h], layers.SimpleRNNCell(2)(y, h)[0])


GRAPHS = [
    Graph("translator", translator, (IDS, IDS[::-1]), lambda: translator(explicit=True)),
    Graph("transformer", transformer, (IDS,), lambda: transformer(explicit=True)),
    Graph("attention inside", attention_inside, (IDS,), from_cornu=False),
    Graph("order", order, (STEPS, IDS)),
    Graph("structures", structures, (STEPS, IDS)),
    Graph("bare cells", bare_cells, (STEPS[:, 0], STEPS[:, 1]), h5=False),
    Graph("wrapped", wrapped, (STEPS,), h5=False),
    Graph("shared with nested", shared_with_nested, (STEPS,), h5=False, way_back=False),
]


def outputs_of(model: Model, inputs: tuple[Any, ...]) -> list[Any]:
    given = keras.tree.pack_sequence_as(model.input, list(inputs))
    return [np.asarray(output) for output in keras.tree.flatten(model(given, training=False))]


def rewrite_as_built_in_cornu(source: Path, destination: Path) -> None:
    """Marks each call as cornu's own, and takes out the masks that Keras added to it."""
    with zipfile.ZipFile(source) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    config = json.loads(members["config.json"])
    for entry in config["config"]["layers"]:
        for node in entry["inbound_nodes"] if ".ops." not in entry["module"] else []:
            if entry["class_name"] != "Attention":
                node["kwargs"].pop("mask", None)
            node["kwargs"].pop("training", None)
            node["cornu"] = {}
    members["config.json"] = json.dumps(config).encode()
    with zipfile.ZipFile(destination, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
