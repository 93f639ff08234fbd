"""Pack a finished build into the GPU kit. scripts/gpu-kit calls it."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MOST_BYTES = 30_000_000
XZ = "xz -T0 --x86 --lzma2=preset=2,dict=32MiB"
PROGRAMS = ["cornu", "cornu-bench", "cornu-probe"]
# The test of exact resume starts it, and kills it.
TRAINEE = "tests/cornu-doomed-trainee"
SCRIPTS = {
    "run": "gpu-kit/run.py",
    "jobs.py": "gpu-kit/jobs.py",
    "stages.py": "gpu-kit/stages.py",
    "targets.py": "gpu-kit/targets.py",
    "benchmarks/peer_data.py": "benchmarks/peer_data.py",
    "benchmarks/target_peers.py": "benchmarks/target_peers.py",
    "README.md": "docs/gpu-kit.md",
    "LICENSE": "LICENSE",
}
# The machine has glibc and NVIDIA's libraries.
PROVIDED = re.compile(
    r"(ld-linux.*|lib(c|m|mvec|dl|rt|pthread|resolv|util|cuda|cudart|cublas\w*|cudnn\w*))\.so\."
)
# HDF5 links to curl for its S3 driver, which cornu never opens. The real one would bring two dozen
# libraries along, so the kit holds one that has only the names.
HOLLOW = "libcurl.so.4"

# The environment variables of each test program, by its file.
Tests = dict[Path, dict[str, str]]


def output(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"gpu-kit: {command[0]} failed: {done.stderr.strip()}")
    return done.stdout


def needed(file: Path) -> list[str]:
    return output("patchelf", "--print-needed", file).split()


def resolved(file: Path) -> dict[str, Path]:
    found = re.findall(r"(\S+) => (/.*) \(0x", output("env", "-u", "LD_LIBRARY_PATH", "ldd", file))
    return {name: Path(path) for name, path in found}


def closure(file: Path) -> dict[str, Path]:
    """The libraries that `file` needs and the machine lacks, as the loader finds them."""
    places, libraries, waiting = resolved(file), dict[str, Path](), [file]
    while waiting:
        for name in needed(waiting.pop()):
            if name in libraries or name == HOLLOW or PROVIDED.match(name):
                continue
            if name not in places:
                sys.exit(f"gpu-kit: {file} needs {name}, which is not found")
            libraries[name] = places[name]
            waiting.append(places[name])
    return libraries


def find_tests(build: Path) -> tuple[Tests, Tests]:
    """The programs that ctest runs on the stand-in without linking it, and the CPU backend's."""
    on_device: Tests = {}
    kernels: Tests = {}
    for test in json.loads(output("ctest", "--test-dir", build, "--show-only=json-v1"))["tests"]:
        if "command" not in test:
            sys.exit(f"gpu-kit: the test {test['name']} is not built in {build}")
        program = Path(test["command"][0])
        properties = {entry["name"]: entry["value"] for entry in test.get("properties", [])}
        variables = dict(entry.split("=", 1) for entry in properties.get("ENVIRONMENT", []))
        if variables.pop("CORNU_CUDA_PLUGIN", None):
            if not any("standin" in name for name in [program.name, *needed(program)]):
                on_device[program] = variables
        elif program.name.startswith("backends_cpu"):
            kernels[program] = variables
    if not (on_device and kernels):
        sys.exit(f"gpu-kit: ctest lists no device tests or no kernel tests in {build}")
    return on_device, kernels


def copy_binaries(build: Path, tests: list[Path], kit: Path) -> list[Path]:
    sources = {kit / "bin" / name: build / "bin" / name for name in PROGRAMS}
    sources |= {kit / "tests" / test.name: test for test in tests}
    sources[kit / "lib/libcornu_cuda.so"] = build / "lib/libcornu_cuda.so"
    # The command comes first, so its C++ runtime, which is new enough for oneDNN, is the one kept.
    for file in list(sources.values()):
        if not file.exists():
            sys.exit(f"gpu-kit: {file} is not built")
        for name, library in closure(file).items():
            sources.setdefault(kit / "lib" / name, library)
    # The tests' library has all that the programs' has.
    public = next(name for name in needed(build / "bin/cornu") if name.startswith("libcornu.so"))
    del sources[kit / "lib" / public]
    for copy, source in sources.items():
        copy.parent.mkdir(exist_ok=True)
        output("strip", "--strip-unneeded", "-o", copy, source)
        # Unlike a RUNPATH, an RPATH comes before the machine's LD_LIBRARY_PATH.
        output("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/../lib", copy)
        if public in needed(copy):
            output("patchelf", "--replace-needed", public, "libcornu_whole.so", copy)
    return list(sources)


def write_hollow_library(binaries: list[Path], kit: Path) -> list[Path]:
    """Defines each function that `binaries` take from curl. Calling one ends the program."""
    users = [file for file in binaries if HOLLOW in needed(file)]
    if not users:
        return []
    listing = output("nm", "--dynamic", "--undefined-only", *users)
    names = sorted(set(re.findall(r"\bcurl_\w+", listing)))
    version = re.search(r"\bcurl_\w+@(\w+)", listing)
    source, script = kit.parent / "hollow.c", kit.parent / "hollow.map"
    library = kit / "lib" / HOLLOW
    source.write_text("".join(f"void {name}(void) {{ __builtin_abort(); }}\n" for name in names))
    script.write_text(f"{version[1] if version else ''} {{ global: curl_*; local: *; }};\n")
    flags = ["-shared", "-fPIC", "-s", f"-Wl,-soname,{HOLLOW},--version-script,{script}"]
    output("cc", *flags, "-o", library, source)
    return [library]


def verify(build: Path, kit: Path, binaries: list[Path]) -> None:
    for file in binaries:
        if "standin" in file.name:
            sys.exit(f"gpu-kit: {file.name} must never be packed")
        content = file.read_bytes()
        for folder in (build / "bin", build / "lib", build / "tests"):
            if bytes(folder) in content:
                sys.exit(f"gpu-kit: {file.name} names {folder}, which the machine will lack")
        places = resolved(file)
        for name in needed(file):
            inside = name in places and places[name].resolve().is_relative_to(kit)
            if not inside and not PROVIDED.match(name):
                sys.exit(f"gpu-kit: {file.name} takes {name} from outside the kit")


def least_glibc(binaries: list[Path]) -> str:
    found = re.findall(r"Name: GLIBC_2\.(\d+)", output("readelf", "--version-info", *binaries))
    return f"2.{max(map(int, found))}"


def copy_texts(kit: Path, cases: Path, suites: list[str]) -> None:
    (kit / "benchmarks").mkdir()
    for name, source in SCRIPTS.items():
        shutil.copyfile(ROOT / source, kit / name)
    (kit / "run").chmod(0o755)
    if cases.is_dir():
        for suite in suites:
            shutil.copytree(cases / suite, kit / "cases" / suite)
        shutil.copyfile(cases / "check.py", kit / "cases/check.py")
    else:
        print(f"There is no {cases}, so the kit holds no conformance cases.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--archive", type=Path, required=True)
    parser.add_argument("--commit", required=True)
    parser.add_argument("--cases", type=Path, required=True)
    parser.add_argument("suites", nargs="*")
    args = parser.parse_args()

    build, archive = args.build.resolve(), args.archive
    archive.unlink(missing_ok=True)
    on_device, kernels = find_tests(build)
    with tempfile.TemporaryDirectory() as scratch:
        kit = Path(scratch).resolve() / "gpu-kit"
        kit.mkdir()
        binaries = copy_binaries(build, [*on_device, *kernels, build / TRAINEE], kit)
        binaries += write_hollow_library(binaries, kit)
        verify(build, kit, binaries)
        copy_texts(kit, args.cases, args.suites)
        manifest = {
            "commit": args.commit,
            "least_glibc": least_glibc(binaries),
            "device_tests": {test.name: variables for test, variables in on_device.items()},
            "kernel_tests": {test.name: variables for test, variables in kernels.items()},
        }
        (kit / "manifest.json").write_text(json.dumps(manifest, indent=1) + "\n")
        packed = Path(scratch, "packed")
        flags = ["--sort=name", "--owner=0", "--group=0", f"--use-compress-program={XZ}"]
        output("tar", "--create", *flags, "--file", packed, "--directory", kit.parent, kit.name)
        if (size := packed.stat().st_size) >= MOST_BYTES:
            sys.exit(f"gpu-kit: the kit has {size} bytes, and must have under {MOST_BYTES}")
        archive.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(packed, archive)
    print(f"{archive}: {size / 1e6:.1f} MB, for glibc {manifest['least_glibc']} or later")


if __name__ == "__main__":
    main()
