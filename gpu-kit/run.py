#!/usr/bin/env python3
"""Check cornu on this machine's GPU, and time it beside PyTorch and JAX, in under 8 minutes.

Use the Python that has them. A failed stage does not stop the others. The exit status is 1 if a
stage fails, a target is missed or there is no GPU.
"""

import argparse
import json
import os
import platform
import signal
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import stages
import targets
from jobs import Jobs
from stages import KIT, Report, Settings

# Each with its seconds. What one leaves over goes to the next.
STAGES: dict[str, tuple[Callable[[Jobs, Settings, Report], None], int]] = {
    "devices": (stages.devices, 20),
    "tests": (stages.device_tests, 100),
    "kernels": (stages.kernel_tests, 25),
    "sanitizer": (stages.sanitizer, 55),
    "cases": (stages.cases, 50),
    "probe": (stages.probe, 55),
    "benchmark": (stages.benchmark, 160),
}
SECONDS = sum(seconds for _, seconds in STAGES.values())
FAILURES_SHOWN = 5
REHEARSAL = "No GPU was used. This was a rehearsal on the CPU, and its figures mean nothing."


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="*", metavar="STAGE", help=f"of {', '.join(STAGES)}")
    parser.add_argument(
        "--device", choices=["cuda", "cpu"], default="cuda", help="cpu only rehearses the kit"
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=os.environ.get("OUT") or "results",
        help="for the logs and results.json (default: $OUT, or else ./results)",
    )
    parser.add_argument(
        "--without", choices=["torch", "jax"], action="append", default=[], help="leave a peer out"
    )
    args = parser.parse_intermixed_args()
    if unknown := [name for name in args.stages if name not in STAGES]:
        parser.error(f"there is no stage {unknown[0]}; there are {', '.join(STAGES)}")
    return args


def check_machine(least_glibc: str) -> None:
    def numbers(version: str) -> list[int]:
        return [int(part) for part in version.split(".") if part.isdigit()]

    name, version = platform.libc_ver()
    if name != "glibc" or numbers(version) < numbers(least_glibc):
        sys.exit(f"run: the kit needs glibc {least_glibc} or later, but this is {name} {version}")


def environment() -> dict[str, str]:
    # These would swap the plug-in, pick among the tests, or answer a question of the probe's.
    unwanted = ("CORNU_CUDA_PLUGIN", "CORNU_DEVICE", "GTEST_", "CUBLAS_WORKSPACE_CONFIG")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}
    variables["CORNU_CUDA_LIBRARY_PATH"] = stages.search_path(
        variables.get("CORNU_CUDA_LIBRARY_PATH", ""), *stages.pip_library_folders()
    )
    return variables


def run_stage(name: str, settings: Settings, out: Path, deadline: float) -> dict[str, Any]:
    start, report = time.monotonic(), Report()
    print(f"== {name}", flush=True)
    with (out / f"{name}.log").open("w") as log:
        try:
            STAGES[name][0](Jobs(log, deadline, environment()), settings, report)
        except Exception as error:
            traceback.print_exc(file=log)
            report.failures.append(f"the stage broke: {error!r}")
    for failure in report.failures[:FAILURES_SHOWN]:
        print(f"  FAILED {failure[:300]}")
    if (more := len(report.failures) - FAILURES_SHOWN) > 0:
        print(f"  and {more} more, in results.json")
    return {"status": report.status(), "seconds": round(time.monotonic() - start), **asdict(report)}


def print_tables(results: dict[str, Any]) -> None:
    print()
    for name, stage in results["stages"].items():
        print(f"{name:10} {stage['status']:8}{stage['seconds']:4} s  {stage['summary']}")
    if times := results["stages"].get("benchmark", {}).get("details", {}).get("times"):
        rows = targets.judge(times, results["gpu_used"])
        results["targets"] = {"verdicts": targets.verdicts(rows), "rows": list(map(asdict, rows))}
        print(f"\n{targets.times_table(times)}\n\n{targets.targets_table(rows)}")


def main() -> int:
    args = parse_arguments()
    manifest = json.loads((KIT / "manifest.json").read_text())
    check_machine(manifest["least_glibc"])
    peers = [peer for peer in ("torch", "jax") if peer not in args.without]
    settings = Settings(args.device, peers, manifest)
    try:
        args.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        sys.exit(f"run: cannot make the folder for results: {error}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    reports: dict[str, dict[str, Any]] = {}
    results = {"commit": manifest["commit"], "gpu_used": False, "passed": False, "stages": reports}

    def save() -> None:
        (args.out / "results.json").write_text(json.dumps(results, indent=1) + "\n")

    chosen = [name for name in STAGES if name in ["devices", *(args.stages or STAGES)]]
    # Fewer stages share the same time.
    stretch = SECONDS / sum(STAGES[name][1] for name in chosen)
    deadline = time.monotonic()
    for name in chosen:
        deadline += STAGES[name][1] * stretch
        reports[name] = run_stage(name, settings, args.out, deadline)
        has_device = reports["devices"]["status"] == "passed"
        results["gpu_used"] = has_device and settings.on_gpu
        save()
        if not has_device:
            print("\nFAILED. No GPU was used. `run --device cpu` rehearses the kit without one.")
            return 1

    print_tables(results)
    results["passed"] = all(report["status"] != "failed" for report in reports.values())
    save()
    print(f"\n{'PASSED' if results['passed'] else 'FAILED'}. Logs and results are in {args.out}.")
    if not settings.on_gpu:
        print(REHEARSAL)
    return 0 if results["passed"] else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("run: interrupted")
