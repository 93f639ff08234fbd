"""Run clang-tidy on sources in parallel, skipping those that have passed before.

A pass is remembered under a hash of all that could change it: clang-tidy's version and settings,
the compile command, and the content of every file included. The checkout's own path is left out,
so a fresh clone finds the passes of another.
"""

import argparse
import functools
import hashlib
import json
import platform
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SECONDS_TO_KEEP = 30 * 24 * 3600
# Clang's own warnings count, however build/ was configured. The commands are written for GCC.
CLANG_FLAGS = [
    "-Werror",
    "-Wno-unknown-warning-option",
    "-Wno-ignored-optimization-argument",
    "-Wno-deprecated-declarations",  # Clang finds them inside GCC 12's own std::stable_sort.
    "-Qunused-arguments",
]
# Highway includes a kernel's source once for each instruction set. One is enough here.
ONE_TARGET_FLAGS = ["-DHWY_COMPILE_ONLY_STATIC"] + (
    ["-march=haswell", "-maes"] if platform.machine() == "x86_64" else []
)


@dataclass(frozen=True)
class Unit:
    """A source file, and how the build compiles it."""

    source: Path
    directory: Path
    compiler: str
    flags: list[str]

    @staticmethod
    def from_entry(entry: dict[str, str]) -> "Unit":
        compiler, *words = shlex.split(entry["command"])
        output = words.index("-o")
        del words[output : output + 2]
        flags = [word for word in words if word not in ("-c", "-Werror", entry["file"])]
        return Unit(Path(entry["file"]).resolve(), Path(entry["directory"]), compiler, flags)

    def run(self, command: list[str]) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command, cwd=self.directory, capture_output=True, errors="replace", check=False
        )

    def inputs(self) -> list[Path] | None:
        """The source and all it includes, or None if it cannot be preprocessed."""
        scan = self.run([self.compiler, *self.flags, "-M", "-MT", "unit", str(self.source)])
        if scan.returncode:
            return None
        _, *names = re.findall(r"(?:\\[ #]|[^\s\\])+", scan.stdout)
        return [self.directory / name.replace("\\", "").replace("$$", "$") for name in names]


@functools.cache
def content_hash(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def key_of(unit: Unit, inputs: list[Path], command: list[str], version: str) -> str:
    folders = [folder for folder in unit.source.parents if folder.is_relative_to(ROOT)]
    settings = [file for folder in folders if (file := folder / ".clang-tidy").exists()]
    files = [f"{file} {content_hash(file)}" for file in settings + inputs]
    text = "\n".join([version, *command, *files]).replace(str(ROOT), "<root>")
    return hashlib.sha256(text.encode()).hexdigest()


def lint(unit: Unit, cache: Path, program: str, version: str) -> bool:
    inputs = unit.inputs()
    flags = unit.flags + CLANG_FLAGS
    if any(file.name == "foreach_target.h" for file in inputs or []):
        flags += ONE_TARGET_FLAGS
    arguments = ["--quiet", "--warnings-as-errors=*", str(unit.source), "--", *flags]
    record = cache / key_of(unit, inputs, arguments, version) if inputs else None
    if not (record and record.exists()):
        start = time.monotonic()
        result = unit.run([program, *arguments])
        line = f"{time.monotonic() - start:5.1f} s  {unit.source.relative_to(ROOT)}"
        if result.returncode:
            print(f"{line}\n{result.stdout}{result.stderr}", flush=True)
            return False
        print(line, flush=True)
    if record:
        record.touch()
    return True


def needs_cuda(source: Path) -> bool:
    """Such a file is linted as the stand-in's build compiles it: nvcc's commands are not listed."""
    folders = source.relative_to(ROOT).parts if source.is_relative_to(ROOT) else ()
    return "cuda" in folders or "standin" in folders


def forget_old_passes(cache: Path) -> None:
    for record in cache.iterdir():
        if record.stat().st_mtime < time.time() - SECONDS_TO_KEEP:
            record.unlink(missing_ok=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="clang-tidy")
    parser.add_argument("--build", type=Path, required=True, help="holds compile_commands.json")
    parser.add_argument("--cache", type=Path, required=True, help="where passes are remembered")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("sources", nargs="+", type=Path)
    args = parser.parse_args()

    entries = json.loads((args.build / "compile_commands.json").read_text())
    units = {unit.source: unit for unit in map(Unit.from_entry, entries)}
    # The largest go first, so that none is left running alone at the end.
    sources = sorted((file.resolve() for file in args.sources), key=lambda f: -f.stat().st_size)
    if not any(needs_cuda(source) for source in units) and any(map(needs_cuda, sources)):
        print("This build has no CUDA plug-in, so its sources and tests are left out.")
        sources = [source for source in sources if not needs_cuda(source)]
    if strays := [str(source) for source in sources if source not in units]:
        print("No target compiles:", *strays, file=sys.stderr)
        return 1

    about = subprocess.run([args.program, "--version"], capture_output=True, text=True, check=True)
    # The other lines describe the machine.
    version = "".join(line for line in about.stdout.splitlines() if "version" in line)
    args.cache.mkdir(parents=True, exist_ok=True)
    check = functools.partial(lint, cache=args.cache, program=args.program, version=version)
    with ThreadPoolExecutor(args.jobs) as pool:
        passed = list(pool.map(check, [units[source] for source in sources]))
    forget_old_passes(args.cache)
    print(f"{sum(passed)} of {len(passed)} passed")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
