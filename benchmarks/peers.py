#!/usr/bin/env python3
"""Time the benchmark workloads on one peer: peers.py torch|jax|tensorflow [WORKLOAD...].

Prints one JSON line per workload with the median milliseconds per call. `torch` is eager PyTorch,
and for a hand-written cell torch.compile too; the other two are Keras 3 on that backend, compiled,
with tracing excluded. Where a peer has several ways to do the work, all are timed and the fastest
counts.
"""

import argparse
import functools
import json
import os
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from peer_cells import FORMS, keras_layer, torch_loops

Array = NDArray[Any]
Call = Callable[[], object]
# Each workload sets itself up, and returns the ways in which the peer can do the work.
Workloads = dict[str, Callable[[], list[Call]]]

RNG = np.random.default_rng(0)


def median_ms(call: Call, seconds: float = 3.0) -> float:
    for _ in range(3):
        call()
    times: list[float] = []
    stop = time.perf_counter() + seconds
    while len(times) < 5 or time.perf_counter() < stop:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def floats(*shape: int) -> Array:
    return RNG.standard_normal(shape, dtype=np.float32)


def padded_tokens(batch: int, steps: int, shortest: int) -> tuple[Array, Array]:
    lengths = RNG.integers(shortest, steps + 1, batch)
    tokens = RNG.integers(1, 20000, (batch, steps)) * (np.arange(steps) < lengths[:, None])
    return tokens, lengths


def padded_floats(batch: int, steps: int, features: int) -> tuple[Array, Array]:
    lengths = RNG.integers(1, steps + 1, batch)
    kept = np.arange(steps) < lengths[:, None]
    return floats(batch, steps, features) * kept[..., None], lengths


def torch_workloads() -> Workloads:
    import torch
    import torch.nn.functional as F
    from torch import nn
    from torch.nn.utils.rnn import pack_padded_sequence as pack

    t = torch.as_tensor

    def trainer(modules: list[Any], loss: Callable[[], Any]) -> list[Call]:
        optimizer = torch.optim.Adam(nn.ModuleList(modules).parameters(), fused=True)

        def step() -> None:
            optimizer.zero_grad()
            loss().backward()
            optimizer.step()

        return [step]

    def no_grad(call: Call) -> list[Call]:
        def run() -> None:
            with torch.inference_mode():
                call()

        return [run]

    def text(masked: bool) -> list[Call]:
        tokens, lengths = padded_tokens(32, 200, 20 if masked else 200)
        x, y = t(tokens), t(RNG.integers(0, 2, (32, 1))).float()
        embed, head = nn.Embedding(20000, 128), nn.Linear(128, 1)
        rnn = nn.LSTM(128, 64, 2, batch_first=True, bidirectional=True)

        def loss() -> Any:
            e = embed(x)
            _, (h, _) = rnn(pack(e, t(lengths), True, False) if masked else e)
            return F.binary_cross_entropy_with_logits(head(torch.cat([h[-2], h[-1]], 1)), y)

        return trainer([embed, rnn, head], loss)

    def chars(kind: Any) -> list[Call]:
        x, y = t(floats(64, 100, 128)), t(RNG.integers(0, 96, 6400))
        rnn, head = kind(128, 256, batch_first=True), nn.Linear(256, 96)
        return trainer([rnn, head], lambda: F.cross_entropy(head(rnn(x)[0]).flatten(0, 1), y))

    def recurrent_dropout() -> list[Call]:
        x, y = t(floats(100, 64, 128)), t(RNG.integers(0, 96, 6400))
        cell, head = nn.LSTMCell(128, 256), nn.Linear(256, 96)

        def loss() -> Any:
            h = c = torch.zeros(64, 256)
            keep, outputs = F.dropout(torch.ones(64, 256), 0.2), []
            for step in x:
                h, c = cell(step, (h * keep, c))
                outputs.append(h)
            return F.cross_entropy(head(torch.stack(outputs)).flatten(0, 1), y)

        return trainer([cell, head], loss)

    def custom(form: str) -> list[Call]:
        x, y = t(floats(100, 64, 128)), t(RNG.integers(0, 96, 6400))

        def variant(loop: Any) -> Call:
            head = nn.Linear(256, 96)
            return trainer([loop, head], lambda: F.cross_entropy(head(loop(x)).flatten(0, 1), y))[0]

        return [variant(loop) for loop in torch_loops(form, 128, 256)]

    def stack(rate: float) -> list[Call]:
        data, lengths = padded_floats(64, 1000, 14)
        x = pack(t(data).float(), t(lengths), True, False)
        rnn = nn.LSTM(14, 53, 3, dropout=rate, bidirectional=True)
        return no_grad(lambda: rnn(x))

    def classifier(net: Any, *shape: int) -> list[Call]:
        x, y = t(floats(*shape)), t(RNG.integers(0, 10, shape[0]))
        if len(shape) == 4:
            x = x.to(memory_format=torch.channels_last)
            net = net.to(memory_format=torch.channels_last)
        return trainer([net], lambda: F.cross_entropy(net(x), y))

    def latency(kind: Any, steps: int) -> list[Call]:
        x, rnn, head = t(floats(1, steps, 32)), kind(32, 64, batch_first=True), nn.Linear(64, 8)
        return no_grad(lambda: head(rnn(x)[0][:, -1]))

    def silu(backward: bool) -> list[Call]:
        x, g, out = (torch.rand(1024, 32768) for _ in range(3))
        if backward:
            return [lambda: torch.ops.aten.silu_backward(g, x),
                    lambda: torch.ops.aten.silu_backward.grad_input(g, x, grad_input=out)]
        return [lambda: F.silu(x), lambda: torch.ops.aten.silu.out(x, out=out)]

    return {
        "text_bilstm": lambda: text(False),
        "text_bilstm_masked": lambda: text(True),
        "char_lstm": lambda: chars(nn.LSTM),
        "char_gru": lambda: chars(nn.GRU),
        "char_lstm_recurrent_dropout": recurrent_dropout,
        **{name: functools.partial(custom, form) for name, form in FORMS.items()},
        "stack": lambda: stack(0.0),
        "stack_dropout": lambda: stack(0.5),
        "mlp": lambda: classifier(nn.Sequential(
            nn.Linear(784, 512), nn.SiLU(), nn.Dropout(0.2),
            nn.Linear(512, 512), nn.SiLU(), nn.Dropout(0.2), nn.Linear(512, 10)), 128, 784),
        "convnet": lambda: classifier(nn.Sequential(
            nn.Conv2d(1, 32, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(32, 64, 3), nn.ReLU(),
            nn.MaxPool2d(2), nn.Flatten(), nn.Dropout(0.5), nn.Linear(1600, 10)), 128, 1, 28, 28),
        "latency_lstm": lambda: latency(nn.LSTM, 100),
        "latency_gru_step": lambda: latency(nn.GRU, 1),
        "silu_forward": lambda: silu(False),
        "silu_backward": lambda: silu(True),
    }


def keras_workloads(peer: str) -> Workloads:
    os.environ["KERAS_BACKEND"] = peer
    import keras
    from keras import layers as L

    def trainer(stack: Callable[[], list[Any]], x: Array, y: Array, loss: Any) -> list[Call]:
        def variant(jit: bool) -> Call:
            model = keras.Sequential([keras.Input(x.shape[1:], dtype=x.dtype.name), *stack()])
            model.compile("adam", loss, jit_compile=jit)
            return lambda: model.train_on_batch(x, y)

        return [variant(jit) for jit in ([True] if peer == "jax" else [False, True])]

    def forward(stack: list[Any], data: Array, training: bool = False) -> list[Call]:
        model = keras.Sequential([keras.Input(data.shape[1:]), *stack])
        if peer == "jax":
            import jax

            groups = (model.trainable_variables, model.non_trainable_variables)
            state = [[variable.value for variable in group] for group in groups]
            run = jax.jit(lambda s, x: model.stateless_call(*s, x, training=training)[0])
            x = jax.numpy.asarray(data)
            return [lambda: run(state, x).block_until_ready()]
        import tensorflow as tf

        runs = [tf.function(lambda x: model(x, training=training), jit_compile=jit)
                for jit in (False, True)]
        x = tf.constant(data)
        return [functools.partial(run, x) for run in runs]

    sparse = keras.losses.SparseCategoricalCrossentropy(from_logits=True)

    def text(masked: bool) -> list[Call]:
        tokens, _ = padded_tokens(32, 200, 20 if masked else 200)
        labels = RNG.integers(0, 2, (32, 1)).astype("float32")
        return trainer(lambda: [
            L.Embedding(20000, 128, mask_zero=masked),
            L.Bidirectional(L.LSTM(64, return_sequences=True)),
            L.Bidirectional(L.LSTM(64)), L.Dense(1, "sigmoid")],
            tokens.astype("int32"), labels, "binary_crossentropy")

    def chars(kind: Any, **options: float) -> list[Call]:
        return trainer(lambda: [kind(256, return_sequences=True, **options), L.Dense(96)],
                       floats(64, 100, 128), RNG.integers(0, 96, (64, 100)), sparse)

    def stack(rate: float) -> list[Call]:
        def rnn() -> Any:
            return L.Bidirectional(L.LSTM(53, return_sequences=True))

        data, _ = padded_floats(64, 1000, 14)
        return forward([L.Masking(), rnn(), L.Dropout(rate), rnn(), L.Dropout(rate), rnn()],
                       data.astype("float32"), training=True)

    return {
        "text_bilstm": lambda: text(False),
        "text_bilstm_masked": lambda: text(True),
        "char_lstm": lambda: chars(L.LSTM),
        "char_gru": lambda: chars(L.GRU),
        "char_lstm_recurrent_dropout": lambda: chars(L.LSTM, recurrent_dropout=0.2),
        **{name: functools.partial(chars, functools.partial(keras_layer, form))
           for name, form in FORMS.items()},
        "stack": lambda: stack(0.0),
        "stack_dropout": lambda: stack(0.5),
        "mlp": lambda: trainer(lambda: [
            L.Dense(512, "silu"), L.Dropout(0.2), L.Dense(512, "silu"), L.Dropout(0.2),
            L.Dense(10)],
            floats(128, 784), RNG.integers(0, 10, 128), sparse),
        "convnet": lambda: trainer(lambda: [
            L.Conv2D(32, 3, activation="relu"), L.MaxPooling2D(),
            L.Conv2D(64, 3, activation="relu"), L.MaxPooling2D(),
            L.Flatten(), L.Dropout(0.5), L.Dense(10)],
            floats(128, 28, 28, 1), RNG.integers(0, 10, 128), sparse),
        "latency_lstm": lambda: forward([L.LSTM(64), L.Dense(8)], floats(1, 100, 32)),
        "latency_gru_step": lambda: forward([L.GRU(64), L.Dense(8)], floats(1, 1, 32)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["torch", "jax", "tensorflow"])
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help="those it lacks are skipped")
    args = parser.parse_args()

    workloads = torch_workloads() if args.peer == "torch" else keras_workloads(args.peer)
    for name in args.names or workloads:
        if name in workloads:
            ms = round(min(median_ms(call) for call in workloads[name]()), 4)
            print(json.dumps({"peer": args.peer, "workload": name, "ms": ms}), flush=True)


if __name__ == "__main__":
    main()
