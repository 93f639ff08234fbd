#!/usr/bin/env python3
"""Write the table in docs/keras.md from cornu's registry and a real Keras, or check it."""

import argparse
import inspect
import os
import subprocess
import sys
from pathlib import Path

os.environ.setdefault("KERAS_BACKEND", "jax")

import keras  # noqa: E402

PAGE = Path(__file__).resolve().parents[2] / "docs" / "keras.md"
START, END = "<!-- table start -->\n", "<!-- table end -->\n"
FAMILIES = {
    "layer": (keras.layers, keras.Layer),
    "loss": (keras.losses, keras.Loss),
    "metric": (keras.metrics, keras.Metric),
    "optimizer": (keras.optimizers, keras.Optimizer),
}
# Base classes, which no file holds.
ABSTRACT = {"Layer", "Wrapper", "Loss", "Metric", "Optimizer"}


def groups_of(module, base):
    """Keras's classes, under the folder of its source that each lies in."""
    groups = {}
    for name, value in sorted(vars(module).items()):
        if inspect.isclass(value) and issubclass(value, base):
            if name != value.__name__ and hasattr(module, value.__name__):
                continue  # An alias.
            folders = value.__module__.split(".")[2:-1]
            group = folders[-1] if folders[0] == "layers" and len(folders) > 1 else ""
            if name not in ABSTRACT:
                groups.setdefault(group.replace("_", " "), []).append(name)
    return groups


def table(registered):
    lines = [f"| Keras {keras.__version__} | in cornu | refused |", "| --- | --- | --- |"]
    for family, (module, base) in FAMILIES.items():
        for group, names in sorted(groups_of(module, base).items()):
            present = [name for name in names if f"{family} {name}" in registered]
            absent = [name for name in names if name not in present]
            title = family + ("es" if family == "loss" else "s") + (f": {group}" if group else "")
            lines.append(f"| {title} | {', '.join(present)} | {', '.join(absent)} |")
    return "\n".join(lines) + "\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--classes", required=True, type=Path, help="the program cornu-classes")
    parser.add_argument("--check", action="store_true", help="fail if the page is out of date")
    args = parser.parse_args()
    listing = subprocess.run([args.classes, *FAMILIES], capture_output=True, text=True, check=True)
    page = PAGE.read_text()
    head, tail = page[: page.index(START) + len(START)], page[page.index(END) :]
    fresh = head + table(set(listing.stdout.splitlines())) + tail
    if not args.check:
        PAGE.write_text(fresh)
    elif fresh != page:
        print(f"{PAGE.name} is out of date. Run {sys.argv[0]} --classes {args.classes}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
