"""Measure how soon an agent is told what an edit broke, compared with the project's own cold type check."""

import json
import random
import re
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from scripts.bench.packages import files_of
from scripts.sandbox import Sandbox

_RXJS = ("rxjs@7.8.2",)
_EFFECT = ("effect@3.10.0", "fast-check@3.23.2")
_COMPILERS = Path(__file__).parents[2] / "tests/tools/node_modules"
_OPTIONS = {"strict": True, "target": "es2022", "module": "preserve", "types": [], "skipLibCheck": True, "noEmit": True}
_EDITS_OF_EACH_KIND = 9
# Each kind of edit is a pattern and what takes its place.
_KINDS = {
    "within a function": (r"\n( +)return ", r"\n\1const planted: number = 'a'\n\1return "),
    "a new export": (r"\n\Z", r"\nexport const planted: number = 'a'\n"),
    "a renamed export": (r"(?s)\nexport (const|function) (\w+)(.*)", r"\nexport \1 \2Renamed\3\nvoid planted\n"),
}


def rxjs5(box: Sandbox) -> bool:
    """Both hooks of an edit that adds a type error to rxjs 7.8.2, against a cold tsc 5. Target: 20x sooner."""
    return _speed_up(box, _RXJS, "typescript") >= 20


def rxjs7(box: Sandbox) -> bool:
    """The same against a cold tsc 7. Target: 3x sooner."""
    return _speed_up(box, _RXJS, "typescript7") >= 3


def effect5(box: Sandbox) -> bool:
    """The same on effect 3.10.0, whose files are large and whose types are hard, against tsc 5. Target: 20x."""
    return _speed_up(box, _EFFECT, "typescript") >= 20


def effect7(box: Sandbox) -> bool:
    """The same against a cold tsc 7. Target: 3x sooner."""
    return _speed_up(box, _EFFECT, "typescript7") >= 3


def _speed_up(box: Sandbox, releases: tuple[str, ...], compiler: str) -> float:
    release, *dependencies = releases
    sources = {
        name: text for name, text in files_of(release).items() if name.startswith("src/") and name.endswith(".ts")
    }
    own_name = {f"{release.partition('@')[0]}/*": ["./src/*"]}
    config = json.dumps({"compilerOptions": _OPTIONS | {"paths": own_name}, "include": ["src"]})
    box.commit(sources | {"tsconfig.json": config, ".gitignore": "node_modules"})
    for each in dependencies:
        box.write({f"node_modules/{each.partition('@')[0]}/{name}": text for name, text in files_of(each).items()})
    tsc = box.project / "node_modules/.bin/tsc"
    tsc.parent.mkdir(parents=True)
    tsc.symlink_to(_COMPILERS / compiler / "bin/tsc")
    cold = min(
        _timed(lambda: subprocess.run([tsc], cwd=box.project, env=box.env, capture_output=True, check=False))
        for _ in range(3)
    )
    print(f"  {len(sources)} files; cold, best of 3: {cold:.0f} ms")
    box.configure(post_tool_wait_ms=100_000)
    box.run("enable", "--clients", "claude").check_returncode()
    box.event("SessionStart")
    first = min(sources)
    box.edit(first, sources[first] + "\n")
    chance, everything = random.Random(1), []
    for kind, (pattern, replacement) in _KINDS.items():
        names = chance.sample(
            [name for name in sorted(sources) if re.search(pattern, sources[name])], _EDITS_OF_EACH_KIND
        )
        times = [
            _edit_and_undo(box, name, sources[name], re.sub(pattern, replacement, sources[name], count=1))
            for name in names
        ]
        everything += times
        _show(kind, times, cold)
    _show("all", everything, cold)
    return cold / statistics.median(everything)


def _edit_and_undo(box: Sandbox, name: str, text: str, broken: str) -> float:
    def edit() -> None:
        if "[interlinked:typescript] [proven]" not in (told := box.edit(name, broken).told):
            raise RuntimeError(f"unexpected answer for {name}: {told!r}")

    elapsed = _timed(edit)
    box.edit(name, text)
    return elapsed


def _show(kind: str, times: list[float], cold: float) -> None:
    median = statistics.median(times)
    print(f"  {kind:<20} median {median:6.0f} ms {cold / median:6.1f}x   slowest {max(times):6.0f} ms", flush=True)


def _timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000
