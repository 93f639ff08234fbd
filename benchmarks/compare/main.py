"""The work of scripts/compare, whose --help says what the options are."""

import argparse
import json
import platform
import re
import signal
import sys
import time
from contextlib import closing
from pathlib import Path

import chart
import report
from measure import Bench, Results
from rows import NAMES, PEERS, ROWS, STUDIES, groups
from worker import WorkerError

DOCS = Path(__file__).resolve().parents[2] / "docs"
PARTS = ("versions", "times", "ratios", "memory", "studies", "failures")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "compare", "scripts/compare [OPTION...] [NAME...]; see --help", add_help=False,
        allow_abbrev=False)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--peers", default=",".join(PEERS))
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=0.25)
    parser.add_argument("--no-memory", action="store_true")
    parser.add_argument("--stock-malloc", action="store_true")
    parser.add_argument("--output", type=Path)
    parser.add_argument("--from", type=Path, dest="saved")
    parser.add_argument("--record", action="store_true")
    # From scripts/compare itself.
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--python", required=True)
    parser.add_argument("--needs", action="store_true")
    args = parser.parse_intermixed_args()

    args.peers = [] if args.peers == "none" else args.peers.split(",")
    for kind, given, known in (("peer", args.peers, PEERS), ("name", args.names, NAMES)):
        if unknown := set(given) - set(known):
            parser.error(f'there is no {kind} "{min(unknown)}"; there are {", ".join(known)}')
    if args.rounds < 1 or not 0 <= args.seconds <= 10:
        parser.error("--rounds must be 1 or more, and --seconds from 0 to 10")
    if args.stock_malloc and args.saved:
        parser.error("with --from, the peers have the malloc that they had in those results")
    is_partial = args.names or args.no_memory or set(args.peers) != set(PEERS)
    if args.record and is_partial and not args.saved:
        parser.error("--record needs a whole run, or --from with the results of one")
    args.names = args.names or ([] if args.saved else NAMES)
    args.output = args.output or args.saved or args.build / "compare.json"
    return args


def processor() -> str:
    named = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return named[1].strip() if named else platform.machine()


def starting_results(saved: Path | None, stock_malloc: bool = False) -> Results:
    results: Results = {"processor": processor(), "stock_malloc": stock_malloc, "limits": []}
    results |= {part: {} for part in PARTS}
    if saved is None:
        return results
    try:
        loaded = json.loads(saved.read_text())
    except ValueError:
        loaded = None
    if not isinstance(loaded, dict) or not {"threads", *results} <= set(loaded):
        raise SystemExit(f"compare: {saved} does not hold the results of scripts/compare")
    return loaded


def measure(args: argparse.Namespace, results: Results) -> None:
    results["settings"] = {"peers": args.peers, "rounds": args.rounds, "seconds": args.seconds}
    args.output.parent.mkdir(parents=True, exist_ok=True)
    start = time.monotonic()

    def begin(what: str) -> None:
        # What is done is kept, should the run be cut short.
        args.output.write_text(json.dumps(results, indent=1) + "\n")
        print(f"==> {time.monotonic() - start:3.0f} s  {what}", file=sys.stderr, flush=True)

    with closing(Bench(args.build / "bin" / "cornu-bench", args.python, results)) as bench:
        for group in groups(args.names):
            begin(", ".join(row.name for row in group))
            bench.time_group(group)
        bench.close()
        for name in (*STUDIES, "start_up"):
            if name in args.names:
                begin(name)
                bench.study(name)
        weighed = [row for group in groups(args.names) for row in group
                   if row.target or row.trains or group[-1].scales]
        if weighed and not args.no_memory:
            begin("memory")
            bench.weigh(weighed)
    begin(f"the raw results are in {args.output}")


def record(results: Results) -> None:
    standings = report.standings(results)
    lacking = [each.row.name for each in standings if not each.is_whole]
    lacking += [name for name in NAMES if name not in results["times"] | results["studies"]]
    lacking += [row.name for row in ROWS
                if row.trains and len(results["memory"].get(row.name, {})) < 2]
    if lacking := list(dict.fromkeys([*lacking, *results["failures"]])):
        raise SystemExit("compare: nothing was recorded. With --from, measure these again: "
                         + " ".join(lacking))
    page = DOCS / "performance.md"
    text = page.read_text()
    for name, content in report.sections(results).items():
        opening, end = f"<!-- compare: {name} -->\n", "<!-- end -->"
        before, _, rest = text.partition(opening)
        if end not in rest:
            raise SystemExit(f"compare: {page} has no place marked {opening.strip()}")
        text = f"{before}{opening}\n{content}\n\n{rest[rest.index(end) :]}"
    page.write_text(text)
    (DOCS / "performance.svg").write_text(chart.draw(standings))


def main() -> int:
    args = parse_arguments()
    results = starting_results(args.saved, args.stock_malloc)
    if args.needs:
        print("bench" if args.names else "", "peers" if args.names and args.peers else "")
        return 0
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    if args.names:
        measure(args, results)
    text = "\n\n".join(filter(None, report.sections(results).values()))
    print(f"{text}\n\nTimes are in ms and memory in MB, unless it says otherwise. Targets: "
          f"{text.count(f' {report.MET} |')} met, {text.count(report.MISSED)} missed, "
          f"{text.count(report.UNKNOWN)} unknown for want of a peer.")
    for name, failure in results["failures"].items():
        print(f"compare: {name}: {failure}", file=sys.stderr)
    if args.record:
        record(results)
    return 1 if results["failures"] else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, WorkerError) as error:
        sys.exit(f"compare: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
