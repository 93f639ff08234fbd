"""Copy the installed headers for Doxygen, with each class as its user sees it.

Doxygen cannot see through a base such as `LayerOf<LSTM, detail::BuiltinRNN>`. So a copy derives
from its nearest public base, and takes in the public members of those in `detail`. This relies on
clang-format's layout, and every line keeps its number.
"""

import argparse
import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ROOMS = ("framework", "layers", "models")

DETAIL = re.compile(r"^namespace (?:\w+::)*detail \{$.*?^\}(?:  // namespace.*?)?$", re.M | re.S)
CLASS = re.compile(r"^class (\w+)\s+: public ([\w:]+) \{$(.*?)^\};", re.M | re.S)
PUBLIC_PART = re.compile(r"^ public:$(.*?)(?=^ \w+:$|\Z)", re.M | re.S)
WRAPPED_BASE = re.compile(
    r"(?P<head>^class (?P<name>\w+)\s+: public )(?:(?P<family>\w+)Of|Implements)"
    r"<(?P=name)(?:<[^>]*>)?(?:, (?P<base>[\w:]+))?> \{",
    re.M,
)
# Doxygen 1.9 takes some of these for constructors.
FRIEND_CLASS = re.compile(r"^ *friend [^(\n]*;$", re.M)


@dataclass(frozen=True)
class HiddenBase:
    base: str
    members: str


def on_one_line(code: str) -> str:
    code = re.sub(r"///(@[{}])", r"/**\1*/", code)
    code = re.sub(r"(?: *///.*\n)+", lambda run: f"/**{run[0].replace('///', '')}*/", code)
    return re.sub(r"//.*", "", code).replace("\n", " ")


def hidden_bases_in(header: str) -> dict[str, HiddenBase]:
    return {
        name: HiddenBase(base, on_one_line("".join(PUBLIC_PART.findall(body))))
        for namespace in DETAIL.findall(header)
        for name, base, body in CLASS.findall(namespace)
    }


def as_seen(header: str, hidden: dict[str, HiddenBase]) -> str:
    def unwrap(match: re.Match[str]) -> str:
        base, members = match["base"] or match["family"], ""
        while found := hidden.get(base.removeprefix("detail::")):
            base, members = found.base, members + found.members
        return f"{match['head']}{base} {{ public: {members} private:"

    return WRAPPED_BASE.sub(unwrap, FRIEND_CLASS.sub("", header))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the copies go")
    folder = parser.parse_args().folder

    paths = (file.relative_to(ROOT) for room in ROOMS for file in (ROOT / room).rglob("*.h"))
    headers = {path: (ROOT / path).read_text() for path in paths if "internal" not in path.parts}
    headers[Path("cornu.h")] = (ROOT / "cornu" / "cornu.h").read_text()
    hidden: dict[str, HiddenBase] = {}
    for header in headers.values():
        hidden |= hidden_bases_in(header)
    for path, header in headers.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(as_seen(header, hidden))


if __name__ == "__main__":
    main()
