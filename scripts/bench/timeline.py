"""Measure what the timeline adds to hooks, how that grows with a project, and how its storage grows with edits."""

import contextlib
import itertools
import os
import time
from pathlib import Path
from typing import Any

from scripts.bench.hook import Timer, medians_of
from scripts.bench.release import RELEASE, install_release
from scripts.bench.watching import wait_until_idle
from scripts.sandbox import Sandbox

_NOISE = 1.05
_MB = 1 << 20
_EDITS = 1_000


def cost(box: Sandbox) -> bool:
    """The timeline's cost. Targets: reads as before, edits 1.3x, 20,000 files 2x of 2,000, and storage by change."""
    with contextlib.ExitStack() as stack:

        def another(name: str) -> Sandbox:
            return stack.enter_context(Sandbox(box.home.parent / name).stopping())

        released = another("released")
        released.bin = install_release(released.home / "venv")
        boxes = {RELEASE: released, "today": box, "timeline off": another("off")}
        is_light = _against_the_release(boxes)
        is_flat = _against_size({name: another(name) for name in ("2,000 files", "20,000 files", "20,000 and 5 GB")})
        is_small = _storage(another("storage"), limit_mb=2048) & _storage(another("limited"), limit_mb=8)
    return is_light and is_flat and is_small


def _against_the_release(boxes: dict[str, Sandbox]) -> bool:
    timers: dict[str, Timer] = {}
    for name, box in boxes.items():
        _start(box, files=200, checkpoints={"enabled": name != "timeline off"})
        timers |= {f"read {name}": _read(box), f"edit {name}": _edit(box), f"script {name}": _script(box)}
    medians = medians_of(timers, 200)
    print("  Both hooks of a call:")
    for kind in ("read", "edit", "script"):
        today = medians[f"{kind} today"]
        others = (f"{today / medians[f'{kind} {name}']:.2f}x {name}" for name in boxes if name != "today")
        print(f"    {kind:<8}{today:7.2f} ms  {', '.join(others)}")
    is_read_free = medians["read today"] <= _NOISE * medians[f"read {RELEASE}"]
    return is_read_free and medians["edit today"] <= 1.3 * medians[f"edit {RELEASE}"]


def _against_size(boxes: dict[str, Sandbox]) -> bool:
    small, large, with_data = boxes.values()
    _add_ignored_data(with_data.project / "data")
    timers: dict[str, Timer] = {}
    for (name, box), files in zip(boxes.items(), (2_000, 20_000, 20_000), strict=True):
        print(f"  The first snapshot of {name} took {_start(box, files):.1f} s in the background.")
        timers |= {f"edit, {name}": _edit(box), f"script, {name}": _script(box)}
    medians, ratios = medians_of(timers, 100), []
    for kind, name in itertools.product(("edit", "script"), boxes):
        ratios.append(medians[f"{kind}, {name}"] / medians[f"{kind}, 2,000 files"])
        print(f"    {f'{kind}, {name}':<26}{medians[f'{kind}, {name}']:7.2f} ms{ratios[-1]:6.2f}x")
    is_recorded = all(_timeline(box)["steps"] >= 200 for box in (small, large, with_data))
    return is_recorded and max(ratios) <= 2


def _storage(box: Sandbox, limit_mb: int) -> bool:
    """Each edit replaces a file with 20 KB of new text, which compresses to about half."""
    _start(box, files=200, timeline={"max_mb": limit_mb})
    before, largest = _timeline(box)["disk_mb"], 0.0
    for number in range(_EDITS):
        box.edit(f"notes/0/{number % 50}.txt", os.urandom(10_240).hex())
        if number % 100 == 99:
            largest = max(largest, _timeline(box)["disk_mb"])
    written, after = _EDITS * 20_480 / _MB, _timeline(box)
    print(f"  With a limit of {limit_mb} MB, {_EDITS} edits wrote {written:.1f} MB. The storage went from", end=" ")
    print(f"{before} MB to at most {largest} MB, and keeps {after['steps']} steps.")
    return bool(largest <= min(limit_mb, before + written))


def _start(box: Sandbox, files: int, **settings: object) -> float:
    """Fill and enable a project, and return how many seconds its first snapshot takes."""
    notes = {f"notes/{number // 100}/{number % 100}.txt": f"Note {number}\n" * 100 for number in range(files)}
    box.commit({".gitignore": "data/\n", **notes})
    box.configure(**settings)
    began = time.monotonic()
    box.run("enable", "--clients", "claude").check_returncode()
    _script(box)()
    while any("time to copy" in each["cause"] for each in _timeline(box).get("unsaved", ())):
        time.sleep(0.2)
    seconds = time.monotonic() - began
    wait_until_idle(box)
    return seconds


def _add_ignored_data(folder: Path) -> None:
    """5 GB: four files beyond the limit for one file, and 1,000 within it. They are sparse, to spare the disk."""
    folder.mkdir()
    for number, size in enumerate([1024 * _MB] * 4 + [_MB + 25_000] * 1_000):
        (folder / f"{number}.bin").write_bytes(os.urandom(64))
        os.truncate(folder / f"{number}.bin", size)


def _timeline(box: Sandbox) -> dict[str, Any]:
    return box.status().get("timeline") or {}


def _read(box: Sandbox) -> Timer:
    numbers = itertools.count()
    return lambda: box.call("Bash", {"command": f"git status --short && head -{next(numbers)} notes/0/0.txt"})


def _edit(box: Sandbox) -> Timer:
    numbers = itertools.count()
    return lambda: box.edit("notes/0/1.txt", f"Edit {next(numbers)}\n" * 100)


def _script(box: Sandbox) -> Timer:
    numbers = itertools.count()

    def work() -> None:
        box.write({"notes/0/2.txt": f"Run {next(numbers)}\n" * 100})

    return lambda: box.call("Bash", {"command": "./generate"}, work)
