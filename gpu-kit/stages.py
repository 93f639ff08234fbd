"""What the kit checks. A stage gets its jobs and the settings, and fills in a report."""

import importlib.util
import json
import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import targets
from jobs import Jobs, Outcome

KIT = Path(__file__).resolve().parent
CORNU, BENCH, PROBE = (KIT / "bin" / name for name in ("cornu", "cornu-bench", "cornu-probe"))
# A rehearsal and the sanitizer take every eighth test.
SOME_TESTS = {"GTEST_TOTAL_SHARDS": "8", "GTEST_SHARD_INDEX": "0"}
REHEARSED_CASES = 4


@dataclass(frozen=True)
class Settings:
    device: str
    peers: Sequence[str]
    manifest: dict[str, Any]

    @property
    def on_gpu(self) -> bool:
        return self.device != "cpu"


@dataclass
class Report:
    summary: str = ""
    skipped: bool = False
    failures: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)

    def skip(self, why: str) -> None:
        self.skipped, self.summary = True, why

    def require(self, what: str, outcome: Outcome) -> bool:
        if not outcome.ok:
            self.failures.append(f"{what}: {outcome.complaint()}")
        return outcome.ok

    def status(self) -> str:
        return "failed" if self.failures else "skipped" if self.skipped else "passed"


def is_installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def pip_library_folders() -> list[str]:
    """Those of this Python's nvidia-* packages, if they are for CUDA 13."""
    spec = importlib.util.find_spec("nvidia")
    roots = (spec.submodule_search_locations or []) if spec else []
    folders = [folder for root in roots for folder in sorted(Path(root).glob("*/lib"))]
    # cuDNN's files have the same names for CUDA 12.
    if any((folder / "libcudart.so.12").exists() for folder in folders) and not any(
        (folder / "libcudart.so.13").exists() for folder in folders
    ):
        return []
    return list(map(str, folders))


def toolkit_folders(name: str) -> list[str]:
    homes = [Path(home)] if (home := os.environ.get("CUDA_HOME")) else []
    homes += sorted(Path("/usr/local").glob("cuda*"))
    return [str(home / name) for home in homes if (home / name).is_dir()]


def search_path(*folders: str) -> str:
    return ":".join(filter(None, folders))


def devices(jobs: Jobs, settings: Settings, report: Report) -> None:
    outcome = jobs.run([CORNU, "devices"])
    if not report.require("cornu devices", outcome):
        return
    report.details["devices"] = lines = outcome.stdout.splitlines()
    rows = [line.split(maxsplit=2) for line in lines if line.startswith(settings.device)]
    found = [row[2] for row in rows if row[1] == "available"]
    if found:
        report.summary = found[0]
    else:
        report.failures.append("there is no GPU: " + "; ".join(row[2] for row in rows))
    if found and settings.on_gpu and (smi := shutil.which("nvidia-smi")):
        jobs.run([smi], seconds=5)


def run_tests(jobs: Jobs, settings: Settings, report: Report, group: str, device: str) -> None:
    def run(name: str) -> dict[str, int]:
        variables = {**settings.manifest[group][name], "CORNU_DEVICE": device}
        if not settings.on_gpu:
            variables |= SOME_TESTS
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, "tests.json")
            outcome = jobs.run([KIT / "tests" / name, f"--gtest_output=json:{file}"], variables)
            suites = json.loads(file.read_text())["testsuites"] if file.exists() else []
        tests = {f"{s['name']}.{test['name']}": test for s in suites for test in s["testsuite"]}
        failed = [title for title, test in tests.items() if "failures" in test]
        passed = sum(t["result"] == "COMPLETED" and "failures" not in t for t in tests.values())
        report.failures += [f"{name}: {title}" for title in failed]
        if not failed and not outcome.ok:
            started = [
                line[13:] for line in outcome.stdout.splitlines() if line.startswith("[ RUN")
            ]
            where = f"in {started[-1]}, {outcome.ending()}" if started else outcome.complaint()
            report.failures.append(f"{name}: {where}")
        elif not failed and passed == 0 and settings.on_gpu:
            report.failures.append(f"{name}: no test ran")
        skipped = sum(test["result"] == "SKIPPED" for test in tests.values())
        return {"passed": passed, "failed": len(failed), "skipped": skipped}

    names = list(settings.manifest[group])
    counts = jobs.each(run, names)
    report.details = dict(zip(names, counts, strict=True))
    totals = {
        kind: sum(count[kind] for count in counts) for kind in ("passed", "failed", "skipped")
    }
    report.summary = ", ".join(f"{total} {kind}" for kind, total in totals.items())
    if totals["passed"] == 0:
        report.failures.append("no test passed")


def device_tests(jobs: Jobs, settings: Settings, report: Report) -> None:
    run_tests(jobs, settings, report, "device_tests", settings.device)


def kernel_tests(jobs: Jobs, settings: Settings, report: Report) -> None:
    run_tests(jobs, settings, report, "kernel_tests", "cpu")
    has_avx512 = "avx512f" in Path("/proc/cpuinfo").read_text()
    report.summary += f"; this CPU has {'' if has_avx512 else 'no '}AVX-512"


def sanitizer(jobs: Jobs, settings: Settings, report: Report) -> None:
    folders = search_path(os.environ.get("PATH", ""), *toolkit_folders("bin"))
    tool = shutil.which("compute-sanitizer", path=folders)
    if tool is None:
        return report.skip("compute-sanitizer is not installed")
    if not settings.on_gpu:
        return report.skip("it needs a GPU")
    # Tests of running out of memory make calls fail on purpose.
    memcheck = [tool, "--tool", "memcheck", "--error-exitcode", "9", "--report-api-errors", "no"]
    tests: dict[str, dict[str, str]] = settings.manifest["device_tests"]
    subset: dict[str, list[str | Path]] = {BENCH.name: [BENCH, "--device", "cuda", "--small"]}
    subset |= {name: [KIT / "tests" / name] for name in tests if name.startswith("backends_cuda")}
    outcomes = jobs.each(
        lambda name: jobs.run([*memcheck, *subset[name]], tests.get(name, {}) | SOME_TESTS), subset
    )
    if all("Device not supported" in outcome.stdout + outcome.stderr for outcome in outcomes):
        return report.skip("compute-sanitizer does not support this device")
    clean = [report.require(name, outcome) for name, outcome in zip(subset, outcomes, strict=True)]
    report.summary = f"memcheck passed {sum(clean)} of {len(clean)} programs"


def paths_for(jobs: Jobs, settings: Settings, report: Report, case: Path) -> list[str]:
    """The automatic path, and each that all the case's recurrent layers can be forced onto."""
    model = case / ("model.h5" if (case / "model.h5").exists() else "model.keras")
    count = len(list(case.glob("input[0-9]*.npy")))
    inputs = [f"--input={case}/input{index}.npy" for index in range(count)]
    outcome = jobs.run([CORNU, "explain", model, "--json", "--device", settings.device, *inputs])
    rows = json.loads(outcome.stdout) if report.require(f"explain {case.name}", outcome) else []
    fastest_first = ["cudnn" if settings.on_gpu else "onednn", "fused", "unrolled"]
    slowest = max((fastest_first.index(row["path"]) for row in rows), default=len(fastest_first))
    return ["auto", *fastest_first[slowest:]]


def cases(jobs: Jobs, settings: Settings, report: Report) -> None:
    folder = KIT / "cases"
    found = sorted(file.parent for file in folder.rglob("case.json"))
    if not found:
        return report.skip("the kit was packed with no cases")
    if not is_installed("numpy"):
        return report.skip("NumPy is not installed")
    found = found if settings.on_gpu else found[:REHEARSED_CASES]
    check = [sys.executable, str(folder / "check.py"), "--cornu", shlex.quote(str(CORNU))]

    def run(job: tuple[Path, str]) -> bool:
        case, path = job
        flags = [f"--flag=--device={settings.device}", f"--flag=--path={path}"]
        outcome = jobs.run([*check, *flags, case])
        if not outcome.ok:
            cause = outcome.stdout.partition("\n")[0].removeprefix(f"FAIL {case}: ")
            name = case.relative_to(folder)
            report.failures.append(f"{name} on {path}: {cause or outcome.complaint()}")
        return outcome.ok

    paths = jobs.each(lambda case: paths_for(jobs, settings, report, case), found)
    runs = [(case, path) for case, own in zip(found, paths, strict=True) for path in own]
    runs.sort(key=lambda job: job[1] != "auto")
    for (_, path), passed in zip(runs, jobs.each(run, runs), strict=True):
        count = report.details.setdefault(path, {"passed": 0, "of": 0})
        count["passed"] += passed
        count["of"] += 1
    counts = report.details.items()
    report.summary = ", ".join(f"{path} {n['passed']}/{n['of']}" for path, n in counts)


def probe(jobs: Jobs, settings: Settings, report: Report) -> None:
    folders = [
        jobs.environment.get(name, "") for name in ("LD_LIBRARY_PATH", "CORNU_CUDA_LIBRARY_PATH")
    ]
    variables = {"LD_LIBRARY_PATH": search_path(*folders, *toolkit_folders("lib64"))}
    listing = jobs.run([PROBE, "--list"], variables)
    if not settings.on_gpu:
        count = len(listing.stdout.splitlines())
        state = (
            f"lists {count} questions" if listing.ok else f"does not start: {listing.complaint()}"
        )
        return report.skip(f"it needs a GPU; the probe {state}")
    if not report.require("cornu-probe --list", listing):
        return
    questions = dict(line.split("\t") for line in listing.stdout.splitlines())

    def ask(name: str) -> None:
        outcome = jobs.run([PROBE, name], variables, seconds=25)
        answer = " ".join(outcome.stdout.split())
        if not outcome.ok:
            answer = f"{answer} [{outcome.complaint()}]".lstrip()
        if not outcome.crashed:
            report.require(name, outcome)
        report.details[name] = {"question": questions[name], "answer": answer}

    timed = [name for name in questions if name.startswith("cost_")]
    jobs.each(ask, timed, most=1)
    jobs.each(ask, [name for name in questions if name not in timed])
    for name in questions:
        print(f"  {name}: {report.details[name]['answer']}")
    report.summary = f"{len(questions) - len(report.failures)} of {len(questions)} answered"


def measure(jobs: Jobs, report: Report, peer: str, command: list[str | Path]) -> dict[str, float]:
    """Times every workload. After one that fails, a new process takes up the rest."""
    variables = {"NVIDIA_TF32_OVERRIDE": "0", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    times: dict[str, float] = {}
    left, fruitless = list(targets.WORKLOADS), 0
    # Two failures in a row mean that the peer cannot run at all.
    while left and fruitless < 2 and jobs.time_left() > 0:
        outcome = jobs.run([*command, *left], variables, seconds=90)
        lines = [json.loads(line) for line in outcome.stdout.splitlines() if line.startswith("{")]
        report.details.setdefault("measurements", []).extend(lines)
        times |= {line["workload"]: line["ms"] for line in lines}
        left = [name for name in left if name not in times]
        fruitless = 0 if lines else fruitless + 1
        if left or not outcome.ok:
            report.failures.append(
                f"{peer} {left.pop(0) if left else 'at exit'}: {outcome.complaint()}"
            )
    if left:
        report.failures.append(f"{peer}: {len(left)} workloads were not tried")
    return times


def benchmark(jobs: Jobs, settings: Settings, report: Report) -> None:
    flags = ["--device", settings.device, *([] if settings.on_gpu else ["--small"])]
    times = {"cornu": measure(jobs, report, "cornu", [BENCH, "--json", *flags])}
    notes = []
    for peer in settings.peers:
        if not is_installed(peer):
            notes.append(f"{peer} is not installed")
            continue
        before = len(report.failures)
        script = KIT / "benchmarks" / "target_peers.py"
        times[peer] = measure(jobs, report, peer, [sys.executable, script, peer, *flags])
        # No target rests on JAX, so its troubles fail nothing.
        if peer == "jax":
            notes += report.failures[before:]
            del report.failures[before:]
    report.details["times"] = times
    missed = [row for row in targets.judge(times, settings.on_gpu) if row.verdict == targets.MISSED]
    report.failures += [f"{row.workload}: {row.measure} is not {row.bound}" for row in missed]
    report.summary = "; ".join([", ".join(f"{len(t)} on {p}" for p, t in times.items()), *notes])
