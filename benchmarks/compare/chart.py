"""Draws cornu's lead over the fastest peer at each workload that has a target, as SVG."""

import math

from report import MISSED, Standing, figure
from rows import PEERS

WIDTH, LEFT, RIGHT, TOP, PITCH, BAR = 820, 215, 560, 84, 26, 16
INK, FAINT, GRID, GOOD, SHORT = "#1f2328", "#59636e", "#d8dee4", "#1f6fb5", "#d9822b"


def label(x: float, y: float, words: str, anchor: str = "start", fill: str = INK) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="{fill}">{words}</text>'


def box(x: float, y: float, width: float, height: float, fill: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" fill="{fill}"/>'


def draw(standings: list[Standing]) -> str:
    bars = [(each, each.lead, each.row.target) for each in standings
            if each.lead and each.row.target]
    longest = math.ceil(max(max(lead, target) for _, lead, target in bars))
    scale, bottom = (RIGHT - LEFT) / longest, TOP + PITCH * len(bars)
    title = "How many times as fast as the fastest peer"
    parts = [
        f"<title>{title}</title>",
        # Opaque, so that it can be read on a dark page too.
        box(0, 0, WIDTH, bottom + 32, "#ffffff"),
        f'<text x="16" y="28" font-size="17" font-weight="bold" fill="{INK}">{title}</text>',
        box(16, 43, 14, 12, GOOD), label(36, 54, "target met"),
        box(126, 43, 14, 12, SHORT), label(146, 54, "target missed"),
        box(256, 40, 2, 18, INK), label(264, 54, "target"),
        label(RIGHT + 56, TOP - 8, "lead", "end", FAINT),
        label(RIGHT + 76, TOP - 8, "over", fill=FAINT),
    ]
    for times in range(0, longest + 1, math.ceil(longest / 10)):
        x = LEFT + times * scale
        parts += [box(x - 0.5, TOP, 1, bottom - TOP, GRID),
                  label(x, bottom + 18, f"{times}×", "middle", FAINT)]
    for index, (each, lead, target) in enumerate(bars):
        y = TOP + PITCH * index + (PITCH - BAR) / 2
        parts += [
            label(LEFT - 10, y + 12, each.row.name, "end"),
            box(LEFT, y, lead * scale, BAR, SHORT if each.verdict == MISSED else GOOD),
            box(LEFT + target * scale - 1, y - 3, 2, BAR + 6, INK),
            label(RIGHT + 56, y + 12, figure(lead, "×"), "end"),
            label(RIGHT + 76, y + 12, PEERS[each.fastest_peer or ""], fill=FAINT),
        ]
    size = f'width="{WIDTH}" height="{bottom + 32}" viewBox="0 0 {WIDTH} {bottom + 32}"'
    opening = (f'<svg xmlns="http://www.w3.org/2000/svg" {size} role="img" '
               'font-family="Helvetica, Arial, sans-serif" font-size="13">')
    return "\n".join([opening, *parts, "</svg>\n"])
