"""Measure how often the built-in checks report on well-kept projects, and whether they still catch planted faults."""

import itertools
import random
import re
from collections import Counter
from collections.abc import Iterator

from interlinked_harness.core.syntax.profiles import JS, PYTHON, TS, has_type
from scripts.bench.packages import files_of
from scripts.bench.planting import plant_all
from scripts.sandbox import Sandbox

# The structural hints were tuned on these, and no other check.
# Each is a run of releases with none of their series left out between them.
_RELEASES = {
    "click==": "8.1.3 8.1.4 8.1.5 8.1.6 8.1.7 8.1.8 8.2.0 8.2.1",
    "flask==": "2.3.2 2.3.3 3.0.0 3.0.1 3.0.2 3.0.3 3.1.0 3.1.1",
    "httpx==": "0.25.0 0.25.1 0.25.2 0.26.0 0.27.0 0.27.1 0.27.2 0.28.0",
    "jsonschema==": "4.19.2 4.20.0 4.21.0 4.21.1 4.22.0 4.23.0",
    "pydantic==": "2.8.2 2.9.0 2.9.1 2.9.2 2.10.0 2.10.1",
    "rich==": "13.6.0 13.7.0 13.7.1 13.8.0 13.8.1 13.9.0",
    "tornado==": "6.3.3 6.4 6.4.1 6.4.2 6.5",
    "immer@": "10.0.1 10.0.2 10.0.3 10.0.4 10.1.0 10.1.1",
    "rxjs@": "7.5.6 7.5.7 7.6.0 7.7.0 7.8.0 7.8.1 7.8.2",
    "zod@": "4.0.15 4.0.16 4.0.17 4.1.0 4.1.1 4.1.2 4.1.3",
    "@trpc/server@": "11.0.4 11.1.0 11.1.1 11.1.2 11.1.3 11.1.4 11.2.0 11.3.0",
    "@tanstack/query-core@": "5.59.20 5.60.5 5.60.6 5.61.4 5.61.5 5.62.0 5.62.1 5.62.2",
}
_GUESS = re.compile(r"^\[interlinked:([\w-]+)\] \[heuristic\]", re.M)


def replay(box: Sandbox) -> bool:
    """Each file's changes between releases, through the hook. Target: 1 in 200 blocked, 1 in 20 with a guess."""
    # One package configures Prettier, and no tool is installed.
    box.configure(post_tool_wait_ms=100_000, quality_checks={"prettier_format": {"enabled": False}})
    box.run("enable", "--clients", "claude").check_returncode()
    edits, blocked, spoken_of = 0, Counter[str](), 0
    guesses, erring = Counter[str](), 0
    hosts: dict[str, str] = {}
    for package, versions in _RELEASES.items():
        releases = [_sources(package, version) for version in versions.split()]
        box.commit(releases[0])
        for name, text in _differences(releases):
            if name.endswith("/pyproject.toml"):  # we made it up, so it is nobody's edit
                box.write({name: text})
                continue
            session = {"session_id": f"edit-{edits}"}
            answers = box.both_hooks(name, text, **session)
            answer = answers[-1]
            edits += 1
            if answer.decision:
                blocked[answer.told.partition("]")[0].removeprefix("[interlinked:")] += 1
                box.write({name: text})
            stop = box.send("Stop", box.payload("Stop", **session))
            if "NOT CHECKED" in answer.told + stop.stdout:
                raise RuntimeError(f"{name}: {answer.told} {stop.stdout}")
            found = set(_GUESS.findall("\n".join((*(each.told for each in answers), stop.told, stop.notice))))
            box.event("SessionEnd", "claude", **session)
            guesses.update(found)
            spoken_of += bool(found)
            erring += "[proven]" in answer.told
        hosts |= releases[-1]
    print(f"  {edits} edits to {len(_RELEASES)} packages: {blocked.total()} blocked {dict(blocked) or ''}")
    print(f"  {spoken_of} ({spoken_of / edits:.1%}) drew a guess or advice: {dict(guesses.most_common())}")
    print(f"  {erring} left an import broken until a later file of the same release")
    planted, missed = plant_all(box, hosts, random.Random(1))
    summary = f"  {planted - len(missed)} of {planted} planted faults caught"
    if missed:
        summary += f"; missed: {', '.join(missed)}"
    print(summary)
    return blocked.total() <= edits / 200 and spoken_of <= edits / 20 and not missed


def _sources(package: str, version: str) -> dict[str, str]:
    folder = package.strip("@=").replace("/", "-")
    return {
        f"{folder}/{name}": text
        for name, text in files_of(package + version).items()
        if has_type(name, PYTHON)
        or name in ("package.json", "pyproject.toml")
        or (name.startswith("src/") and has_type(name, (*TS, *JS)))
    }


def _differences(releases: list[dict[str, str]]) -> Iterator[tuple[str, str]]:
    for earlier, later in itertools.pairwise(releases):
        yield from (
            (name, text) for name, text in sorted(later.items(), key=_manifest_first) if earlier.get(name) != text
        )


def _manifest_first(file: tuple[str, str]) -> tuple[bool, str]:
    return not file[0].endswith("/pyproject.toml"), file[0]
