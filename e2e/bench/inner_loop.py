"""`sync` and a directory's upload, beside rsync, `exec true` and `tar cz`."""

import itertools
import os
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from measure import Figures, exactly, in_turns, measure, output, row, table
from relay import slow_link

FILES = 50_000
DEBOUNCE = 0.04
LOCAL = ["abx", "--provider", "local", "--quiet"]


def report(work: str, ours: float, peer: str, theirs: float) -> None:
    row(work, f"{ours * 1000:.{1 if ours < 0.1 else 0}f} ms", peer, f"{ours / theirs:.2f}")


def compare_sync() -> None:
    for number in range(FILES):
        path = Path(f"large/{number // 2500}/{number // 50}/{number}.txt")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{number:1999}\n")
    sandbox = output(*LOCAL, "up", "synced", "--timeout", "1800")
    sync = [*LOCAL, "sync", sandbox, "large", "large"]
    rsync = ["rsync", "-a", "--stats", "large/", "mirror"]
    output(*sync)
    output(*rsync)
    os.sync()
    edits = itertools.count()
    edited = Path("large/7/350/17500.txt")

    def timed(words: list[str], expected: str, edits_first: bool) -> Figures:
        if edits_first:
            # rsync compares whole seconds, so each edit has another size.
            edited.write_text("x" * next(edits))
        return measure(words, expected, 1)

    table(f"`sync` of {FILES:,} files", "Time", "Beside", "Ours over that")
    for work, copied in [("Nothing changed", 0), ("One file changed", 1)]:
        ours, theirs = in_turns(
            lambda n=copied: timed(sync, f"{n} copied, 0 deleted, {FILES - n} unchanged", n > 0),  # type: ignore[misc]
            lambda n=copied: timed(rsync, f"regular files transferred: {n}\n", n > 0),  # type: ignore[misc]
            21,
        )
        report(work, ours.seconds, "`rsync -a`", theirs.seconds)

    arrived = Path(f".abx/local/sandboxes/{sandbox}/fs/root/home/user") / edited
    with subprocess.Popen([*sync, "--watch"], stdout=subprocess.PIPE) as watching:
        try:
            assert watching.stdout
            watching.stdout.readline()
            saves, commands = [], []
            for _ in range(11):
                # Longer than the round that follows a save, so each save finds the command at rest.
                time.sleep(2)
                commands.append(measure([*LOCAL, "exec", sandbox, "true"], exactly(0), 3).seconds)
                saves.append(save(edited, arrived, str(next(edits))))
        finally:
            watching.terminate()
    work = "`--watch`, from a save until the file is there, less 40 ms of debounce"
    report(work, statistics.median(saves) - DEBOUNCE, "`exec true`", statistics.median(commands))


def save(file: Path, arrived: Path, text: str) -> float:
    """Returns the seconds until the sandbox's writable layer has the text."""
    began = time.perf_counter()
    file.write_text(text)
    while arrived.read_text() != text:
        if time.perf_counter() - began > 10:
            raise SystemExit("a save has not arrived")
        time.sleep(0.0005)
    return time.perf_counter() - began


def compare_upload(peers: Path, sandbox: str) -> None:
    """The files are Python and JavaScript sources of the installed peers."""
    found = [*sorted((peers / "venv").rglob("*.py")), *sorted((peers / "node_modules").rglob("*.js"))]
    sources = [path for path in found if path.is_file() and path.stat().st_size < 100_000]
    assert len(sources) >= 5000
    for path in sources[:5000]:
        copy = Path("sources") / path.relative_to(peers)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    places = (f"sources-{number}" for number in itertools.count())

    def send(line: str) -> Figures:
        place = next(places)
        with slow_link(round_trip=0.05, bits_per_second=20e6):
            figures = measure(["sh", "-c", line.format(sandbox=sandbox, place=place)], "", 1)
        assert output("abx", "exec", sandbox, f"find {place} -type f | wc -l") == "5000"
        return figures

    ours, theirs = in_turns(
        lambda: send("abx upload {sandbox} sources {place}"),
        lambda: send("tar cz -C sources . | abx exec {sandbox} 'mkdir {place}; tar xz -C {place}'"),
        3,
    )
    table("Over a link of 50 ms and 20 Mbit/s", "Time", "Beside", "Ours over that")
    report("Upload of 5,000 source files", ours.seconds, "`tar cz \\| abx exec tar xz`", theirs.seconds)
    length = int(output("sh", "-c", "tar cz -C sources . | wc -c"))
    report(
        "The same", ours.seconds, f"The link's own time for the {length / 1e6:.1f} MB of `tar cz`", length * 8 / 20e6
    )
