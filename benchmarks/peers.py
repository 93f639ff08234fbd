#!/usr/bin/env python3
"""Time the benchmark workloads on one peer, as cornu-bench does on cornu.

Prints one JSON line per workload: the median milliseconds of each form that the work can take, and
the least of them. `jax` and `tensorflow` are Keras 3 on that backend. Compiling is not timed.
"""

import argparse
import gc
import importlib
import json
import os
import sys
from types import ModuleType

from peer_data import Forms, Workloads, median_ms, repeat_ms

MODULES = {
    "torch": "peer_torch",
    "jax": "peer_keras",
    "tensorflow": "peer_keras",
    "onnxruntime": "peer_onnx",
}


def serve(peer: ModuleType, workloads: Workloads) -> None:
    """Answers the requests that compare/worker.py describes."""
    # What a library prints must not pass for an answer.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    prepared: dict[str, Forms] = {}

    def answer(request: str, argument: str) -> dict[str, object]:
        if request == "prepare":
            prepared[argument] = workloads[argument]() if argument in workloads else {}
            return {"forms": list(prepared[argument])}
        if request == "time":
            name, seconds, form = argument.split(" ", 2)
            return {"ms": repeat_ms(prepared[name][form], float(seconds))}
        if request == "forget":
            prepared.clear()
            gc.collect()
        elif request == "save":
            peer.save_small_model(argument)
        elif request == "predict":
            peer.predict_from(argument)
        else:
            raise SystemExit(f'There is no request "{request}".')
        return {}

    print(json.dumps({"pid": os.getpid(), "version": peer.VERSION}), file=answers, flush=True)
    for line in sys.stdin:
        request, _, argument = line.rstrip("\n").partition(" ")
        print(json.dumps(answer(request, argument)), file=answers, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=MODULES)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help="those it lacks are skipped")
    parser.add_argument("--seconds", type=float, default=3.0, help="for each form")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--serve", action="store_true", help="work for scripts/compare")
    args = parser.parse_intermixed_args()

    os.environ["KERAS_BACKEND"] = args.peer
    peer = importlib.import_module(MODULES[args.peer])
    workloads: Workloads = peer.workloads(args.threads)
    if args.serve:
        serve(peer, workloads)
        return
    for name in args.names or workloads:
        if name in workloads:
            calls = workloads[name]()
            forms = {form: round(median_ms(call, args.seconds), 6) for form, call in calls.items()}
            line = {"peer": args.peer, "workload": name, "ms": min(forms.values()), "forms": forms}
            print(json.dumps(line), flush=True)


if __name__ == "__main__":
    main()
