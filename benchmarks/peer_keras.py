"""The workloads on Keras 3, compiled, on the backend that KERAS_BACKEND names."""

import importlib
import os
from collections.abc import Callable
from functools import partial
from typing import Any

import keras
from keras import layers as L
from peer_cells import FORMS, keras_layer
from peer_data import RNG, Array, Call, Forms, Workloads, floats, padded_floats, padded_tokens

ON_JAX = keras.backend.backend() == "jax"
BACKEND = importlib.import_module(keras.backend.backend())
VERSION = f"{BACKEND.__version__} with Keras {keras.__version__}"
COMPILERS = {"XLA": True} if ON_JAX else {"graph": False, "XLA": True}


def trainer(layers: Callable[[], list[Any]], x: Array, y: Array, loss: Any = None) -> Forms:
    loss = loss or keras.losses.SparseCategoricalCrossentropy(from_logits=True)

    def form(jit: bool) -> Call:
        model = keras.Sequential([keras.Input(x.shape[1:], dtype=x.dtype.name), *layers()])
        model.compile("adam", loss, jit_compile=jit)
        return lambda: model.train_on_batch(x, y)

    return {name: form(jit) for name, jit in COMPILERS.items()}


def forward(layers: list[Any], data: Array, training: bool = False) -> Forms:
    model = keras.Sequential([keras.Input(data.shape[1:]), *layers])
    x = keras.ops.convert_to_tensor(data)
    if not ON_JAX:
        trace = partial(BACKEND.function, lambda x: model(x, training=training))
        return {name: partial(trace(jit_compile=jit), x) for name, jit in COMPILERS.items()}
    groups = (model.trainable_variables, model.non_trainable_variables)
    state = [[variable.value for variable in group] for group in groups]
    run = BACKEND.jit(lambda state, x: model.stateless_call(*state, x, training=training)[0])
    return {"XLA": lambda: run(state, x).block_until_ready()}


def text(masked: bool) -> Forms:
    tokens, _ = padded_tokens(32, 200, 20 if masked else 200)
    labels = RNG.integers(0, 2, (32, 1)).astype("float32")
    return trainer(lambda: [
        L.Embedding(20000, 128, mask_zero=masked),
        L.Bidirectional(L.LSTM(64, return_sequences=True)),
        L.Bidirectional(L.LSTM(64)), L.Dense(1, "sigmoid")],
        tokens.astype("int32"), labels, "binary_crossentropy")


def characters(kind: Any, **options: float) -> Forms:
    return trainer(lambda: [kind(256, return_sequences=True, **options), L.Dense(96)],
                   floats(64, 100, 128), RNG.integers(0, 96, (64, 100)))


def stack(rate: float) -> Forms:
    def rnn() -> Any:
        return L.Bidirectional(L.LSTM(53, return_sequences=True))

    layers = [L.Masking(), rnn(), L.Dropout(rate), rnn(), L.Dropout(rate), rnn()]
    return forward(layers, padded_floats(64, 1000, 14)[0], training=True)


def mlp() -> Forms:
    return trainer(lambda: [
        L.Dense(512, "silu"), L.Dropout(0.2), L.Dense(512, "silu"), L.Dropout(0.2), L.Dense(10)],
        floats(128, 784), RNG.integers(0, 10, 128))


def convnet() -> Forms:
    return trainer(lambda: [
        L.Conv2D(32, 3, activation="relu"), L.MaxPooling2D(),
        L.Conv2D(64, 3, activation="relu"), L.MaxPooling2D(),
        L.Flatten(), L.Dropout(0.5), L.Dense(10)],
        floats(128, 28, 28, 1), RNG.integers(0, 10, 128))


def workloads(threads: int) -> Workloads:
    """Neither backend can change its threads once it has run, so each count needs a process."""
    if not keras.__version__.startswith("3.15."):
        raise SystemExit(f"This is Keras {keras.__version__}. Use 3.15, whose masks are cornu's.")
    if ON_JAX:
        os.environ["NPROC"] = str(threads)  # What XLA sizes its pools by.
        BACKEND.config.update("jax_platforms", "cpu")
        # Handing a small call to another thread costs more than the call.
        BACKEND.config.update("jax_cpu_enable_async_dispatch", threads > 1)
    else:
        BACKEND.config.set_visible_devices([], "GPU")
        BACKEND.config.threading.set_intra_op_parallelism_threads(threads)
        BACKEND.config.threading.set_inter_op_parallelism_threads(threads)
    return {
        "text_bilstm": partial(text, False),
        "text_bilstm_masked": partial(text, True),
        "char_lstm": partial(characters, L.LSTM),
        "char_gru": partial(characters, L.GRU),
        "char_lstm_recurrent_dropout": partial(characters, L.LSTM, recurrent_dropout=0.2),
        **{name: partial(characters, partial(keras_layer, form)) for name, form in FORMS.items()},
        "stack": partial(stack, 0.0),
        "stack_dropout": partial(stack, 0.5),
        "mlp": mlp,
        "convnet": convnet,
        "latency_lstm": lambda: forward([L.LSTM(64), L.Dense(8)], floats(1, 100, 32)),
        "latency_gru_step": lambda: forward([L.GRU(64), L.Dense(8)], floats(1, 1, 32)),
    }
