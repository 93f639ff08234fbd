"""Check the public API, as Doxygen's XML lists it.

Each class, enum and free function needs a comment, and each name must appear in one of the programs
that later versions have to compile.
"""

import argparse
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, parse

CLASS_KINDS = ("class", "struct", "union")
COMMENT_STRING_OR_INCLUDE = re.compile(
    r'//[^\n]*|/\*.*?\*/|R"\(.*?\)"|\'(?:\\.|")\'|"(?:\\.|[^"\\\n])*"|#include[^\n]*', re.DOTALL
)


@dataclass(frozen=True, order=True)
class Item:
    file: str
    line: int
    scope: str
    name: str
    needs_comment: bool
    has_comment: bool

    def report(self, finding: str) -> str:
        return f"{self.file}:{self.line}: {self.scope}::{self.name} {finding}"


def item_of(element: Element, located: Element, scope: str, name: str, needs_comment: bool) -> Item:
    place = next(located.iterfind("location")).attrib
    parts = element.findall("briefdescription") + element.findall("detaileddescription")
    has_comment = any(text.strip() for part in parts for text in part.itertext())
    file = place["file"].removeprefix("cornu/")
    return Item(file, int(place["line"]), scope, name, needs_comment, has_comment)


def items_in(compound: Element) -> Iterator[Item]:
    kind = compound.attrib["kind"]
    if kind not in (*CLASS_KINDS, "namespace") or compound.get("prot") == "private":
        return
    scope, *specialised = compound.findtext("compoundname", "").split("<")
    if kind in CLASS_KINDS and not specialised:
        outer, _, name = scope.rpartition("::")
        yield item_of(compound, compound, outer, name, needs_comment=True)
    for member in compound.iter("memberdef"):
        what = member.attrib["kind"]
        is_friend_class = what == "friend" and not member.findtext("argsstring")
        is_deleted = member.findtext("argsstring", "").endswith("=delete")
        if member.get("prot") == "private" or is_friend_class or is_deleted:
            continue
        needs_comment = what == "enum" or (what == "function" and kind == "namespace")
        yield item_of(member, member, scope, member.findtext("name", ""), needs_comment)
        for value in member.iterfind("enumvalue"):
            yield item_of(value, member, scope, value.findtext("name", ""), needs_comment=False)


def without_comment(items: list[Item]) -> list[Item]:
    """A comment on one overload serves those in the same header."""
    served = {(item.file, item.scope, item.name) for item in items if item.has_comment}
    return [i for i in items if i.needs_comment and (i.file, i.scope, i.name) not in served]


def unused_by(programs: Path, items: list[Item]) -> list[Item]:
    """This goes by the word, so it cannot tell overloads apart, and it leaves operators out."""
    sources = (file.read_text() for file in programs.glob("*/*.cpp"))
    code = "\n".join(COMMENT_STRING_OR_INCLUDE.sub(" ", source) for source in sources)
    words = set(re.findall(r"\w+", code))
    return [item for item in items if item.name.isidentifier() and item.name not in words]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("xml", type=Path, help="the folder of Doxygen's XML")
    parser.add_argument("programs", type=Path, help="holds a folder of sources for each version")
    args = parser.parse_args()

    compounds = (c for file in args.xml.glob("*.xml") for c in parse(file).iterfind("compounddef"))
    items = sorted(item for compound in compounds for item in items_in(compound))
    findings = [item.report("has no comment") for item in without_comment(items)]
    unused = unused_by(args.programs, items)
    findings += [item.report(f"is not used in {args.programs}") for item in unused]
    if not items:
        findings.append("Doxygen found no public names")
    for finding in dict.fromkeys(findings):
        print(finding, file=sys.stderr)
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
