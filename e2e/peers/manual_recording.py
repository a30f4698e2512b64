"""Runs a page as manual.py does, and draws its agent's job as an animated SVG: manual_recording.py PAGE FILE.svg

The text is what the commands printed in this run. The pace is not, since each command gets the same pause.
"""

import sys
from html import escape
from itertools import dropwhile
from pathlib import Path

import manual

WIDTH = 800
LINE_HEIGHT = 19
MARGIN = 18
CHARACTER_WIDTH = 8.45
SECONDS_PER_KEY = 0.03
PAUSE = 1.1
FINAL_PAUSE = 8
COLOURS = {"$": "#f0f6fc", "+": "#7ee787", "-": "#ffa198", "@": "#79c0ff"}
PLAIN = "#b1bac4"
BACKGROUND = "#0d1117"


def timed_lines(steps: list[manual.Step]) -> list[tuple[str, float, float]]:
    """Returns each line with the second at which it appears, and the second by which it has been typed."""
    lines = []
    now = 0.0
    for step in steps:
        typed = now + len(step.line) * SECONDS_PER_KEY
        lines.append((f"$ {step.line}", now, typed))
        shown = typed + PAUSE / 2
        lines += [(line, shown, shown) for line in step.output.splitlines()]
        now = shown + PAUSE
    return lines


def draw(steps: list[manual.Step]) -> str:
    lines = timed_lines(steps)
    length = lines[-1][2] + FINAL_PAUSE
    height = 2 * MARGIN + len(lines) * LINE_HEIGHT
    rules = []
    texts = []
    for number, (text, appears, typed) in enumerate(lines):
        # Each line is uncovered from the left. A viewer that does not animate shows them all.
        hidden = f"0%,{100 * appears / length:.2f}%{{clip-path:inset(0 100% 0 0)}}"
        shown = f"{100 * typed / length + 0.01:.2f}%,100%{{clip-path:inset(0)}}"
        rules.append(f"@keyframes k{number}{{{hidden}{shown}}}")
        style = f"animation:k{number} {length:.1f}s steps({max(len(text), 1)}) infinite"
        y = MARGIN + number * LINE_HEIGHT + 14
        colour = COLOURS.get(text[:1], PLAIN)
        texts.append(f'<text x="{MARGIN}" y="{y}" fill="{colour}" style="{style}">{escape(text)}</text>')
    width = max(WIDTH, 2 * MARGIN + round(CHARACTER_WIDTH * max(len(text) for text, _, _ in lines)))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}">',
            "<style>",
            "text{font:14px ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace;white-space:pre}",
            "@media (prefers-reduced-motion){text{animation:none!important}}",
            *rules,
            "</style>",
            f'<rect width="100%" height="100%" rx="8" fill="{BACKGROUND}"/>',
            *texts,
            "</svg>\n",
        ]
    )


def main() -> None:
    steps = manual.run(Path(sys.argv[1]))
    if problems := manual.problems(steps):
        sys.exit("\n\n".join(problems))
    job = dropwhile(lambda step: not step.line.startswith("abx agent"), steps)
    Path(sys.argv[2]).write_text(draw([step for step in job if step.shown is not None]))


main()
