"""The inference workloads on ONNX Runtime, with every graph optimisation and bound buffers.

The graphs are written here and not exported, so each is checked against NumPy before it is timed.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort
from peer_data import Array, Call, Forms, Workloads, floats, padded_floats, thread_counts

VERSION = ort.__version__
GATES = {"LSTM": 4, "GRU": 3}


def sigmoid(x: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-x)))


def reference(cell: str, x: Array, kernel: Array, recurrent: Array, bias: Array) -> Array:
    """One direction over one row's steps, with the gates in ONNX's order."""
    h = c = np.zeros(recurrent.shape[1])
    input_bias, recurrent_bias = np.split(bias, 2)
    outputs = []
    for from_x in x @ kernel.T + input_bias:
        from_h = recurrent @ h + recurrent_bias
        if cell == "LSTM":
            i, o, f, g = (from_x + from_h).reshape(4, -1)
            c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
            h = sigmoid(o) * np.tanh(c)
        else:
            z, r, _ = sigmoid(from_x + from_h).reshape(3, -1)
            h = z * h + (1 - z) * np.tanh(from_x[-len(h) :] + r * from_h[-len(h) :])
        outputs.append(h)
    return np.array(outputs)


def recurrent_weights(cell: str, ways: int, features: int, units: int) -> list[Array]:
    width = GATES[cell] * units
    shapes = (width, features), (width, units), (2 * width,)
    return [floats(ways, *shape) / np.float32(units**0.5) for shape in shapes]


class Graph:
    """A chain of nodes from one time-major input. Each takes the result of the one before."""

    def __init__(self, x: Array) -> None:
        self.x = x
        self.nodes: list[tuple[str, list[Array], int, dict[str, Any]]] = []

    def add(self, op: str, *constants: Array, output: int = 0, **attributes: Any) -> None:
        self.nodes.append((op, list(constants), output, attributes))

    def serialized(self) -> bytes:
        # Imported here, as a program that only loads a model goes without it.
        from onnx import TensorProto, helper, numpy_helper

        nodes, initializers, last = [], [], "x"
        for at, (op, constants, output, attributes) in enumerate(self.nodes):
            names = [f"constant_{at}_{index}" for index in range(len(constants))]
            initializers += list(map(numpy_helper.from_array, constants, names))
            result = "y" if at == len(self.nodes) - 1 else f"value_{at}"
            outputs = [""] * output + [result]
            nodes.append(helper.make_node(op, [last, *names], outputs, **attributes))
            last = result
        x = helper.make_tensor_value_info("x", TensorProto.FLOAT, self.x.shape)
        y = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
        graph = helper.make_graph(nodes, "workload", [x], [y], initializers)
        model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
        return bytes(model.SerializeToString())


def session_for(model: bytes | str, threads: int) -> Any:
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    # This rewrite would remove a Dropout even in training mode.
    return ort.InferenceSession(
        model, options, ["CPUExecutionProvider"], disabled_optimizers=["EliminateDropout"]
    )


def bound(graph: Graph, threads: int) -> tuple[Call, Array]:
    """A call that allocates no result, and the array that it fills."""
    session = session_for(graph.serialized(), threads)
    y = np.zeros_like(session.run(None, {"x": graph.x})[0])
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", ort.OrtValue.ortvalue_from_numpy(graph.x))
    binding.bind_ortvalue_output("y", ort.OrtValue.ortvalue_from_numpy(y))
    call = partial(session.run_with_iobinding, binding)
    # The binding only points into the arrays.
    call.__dict__["arrays"] = graph.x, y
    call()
    return call, y


def latency_graph(cell: str, steps: int) -> tuple[Graph, Array]:
    """The graph, and what it must give."""
    graph = Graph(floats(steps, 1, 32))
    weights, kernel, bias = recurrent_weights(cell, 1, 32, 64), floats(64, 8), floats(8)
    # Keras's GRU has reset_after.
    variant = {"linear_before_reset": 1} if cell == "GRU" else {}
    graph.add(cell, *weights, output=1, hidden_size=64, **variant)
    graph.add("Squeeze", np.array([0]))
    graph.add("Gemm", kernel, bias)
    states = reference(cell, graph.x[:, 0], *(weight[0] for weight in weights))
    return graph, states[-1:] @ kernel + bias


def latency(cell: str, steps: int, threads: int) -> Forms:
    graph, expected = latency_graph(cell, steps)
    forms = {}
    for label, count in thread_counts(threads).items():
        forms[label], y = bound(graph, count)
        np.testing.assert_allclose(y, expected, atol=1e-4)
    return forms


def stack(rate: float, threads: int) -> Forms:
    data, lengths = padded_floats(64, 1000, 14)
    graph = Graph(data.transpose(1, 0, 2).copy())
    row = np.argsort(lengths)[len(lengths) // 2]
    expected = data[row, : lengths[row]]
    for depth, features in enumerate((14, 106, 106)):
        if depth > 0 and rate > 0:
            graph.add("Dropout", np.array(rate, np.float32), np.array(True))
        weights = recurrent_weights("LSTM", 2, features, 53)
        graph.add("LSTM", *weights, lengths.astype(np.int32), hidden_size=53,
                  direction="bidirectional")
        graph.add("Transpose", perm=[0, 2, 1, 3])
        graph.add("Reshape", np.array([0, 0, -1]))
        ahead, back = zip(*weights, strict=True)
        ways = reference("LSTM", expected, *ahead), reference("LSTM", expected[::-1], *back)[::-1]
        expected = np.concatenate(ways, -1)
    forms = {}
    for label, count in thread_counts(threads).items():
        forms[label], y = bound(graph, count)
        if np.allclose(y[: lengths[row], row], expected, atol=1e-4) != (rate == 0):
            raise AssertionError("The dropout did not run." if rate else "The stack is wrong.")
    return forms


def save_small_model(path: str) -> None:
    Path(path).write_bytes(latency_graph("LSTM", 100)[0].serialized())


def predict_from(path: str) -> None:
    session_for(path, 1).run(None, {"x": np.ones((100, 1, 32), np.float32)})


def workloads(threads: int) -> Workloads:
    return {
        "stack": partial(stack, 0.0, threads),
        "stack_dropout": partial(stack, 0.5, threads),
        "latency_lstm": partial(latency, "LSTM", 100, threads),
        "latency_gru_step": partial(latency, "GRU", 1, threads),
    }
