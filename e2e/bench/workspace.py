"""`up --repo` and `diff` on the local provider, beside what git takes for the like."""

import itertools
import random
from pathlib import Path

from measure import Figures, in_turns, measure, output, row, table

FILES = 20_000
EDITED = 20
ABX = ["abx", "--provider", "local"]
EDIT = f"for file in $(git ls-files | head -{EDITED}); do echo edited >> $file; done"


def make_repository() -> None:
    """Files of about 2 KB of words, a hundred to a directory, in one pack as after a clone."""
    chance = random.Random(0)
    words = [chance.randbytes(3).hex() for _ in range(2000)]
    for number in range(FILES):
        path = Path(f"project/{number // 100}/{number}.txt")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(" ".join(chance.choices(words, k=8)) + "\n" for _ in range(36)))
    author = "-c user.name=bench -c user.email=bench@localhost -c gc.auto=0"
    output("sh", "-c", f"cd project && git init && git add . && git {author} commit -m files && git gc && sync")


def compare() -> None:
    make_repository()
    numbers = itertools.count()

    def clone() -> Figures:
        output("sync")
        return measure(["git", "clone", "--quiet", "--no-local", "project", f"clone-{next(numbers)}"], "", 1)

    def up() -> Figures:
        output("sync")
        return measure([*ABX, "up", f"copy-{next(numbers)}", "--repo", "project"], "l", 1)

    table(f"Work on {FILES:,} files", "git", "abx", "Ratio")
    theirs, ours = in_turns(clone, up, 5)
    row("`up --repo` beside `git clone --no-local`", theirs, ours, f"{ours.seconds / theirs.seconds:.2f}")

    output("sh", "-c", f"cd clone-0 && {EDIT}")
    output(*ABX, "shell", "copy-1", "--", EDIT)
    theirs, ours = in_turns(
        lambda: measure(["sh", "-c", "cd clone-0 && git status && git diff"], "+edited", 3),
        lambda: measure([*ABX, "diff", "copy-1"], "+edited", 3),
        5,
    )
    work = f"`diff` of {EDITED} edits beside `git status` and `git diff`"
    row(work, theirs, ours, f"{ours.seconds / theirs.seconds:.2f}")
