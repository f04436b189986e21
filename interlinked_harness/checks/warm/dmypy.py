"""Keeps mypy's daemon warm, and uses it for edits within a function's body.

After other changes it both misses errors and makes some up, so then the answer comes from mypy itself, with its
cache.
"""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from interlinked_harness.checks.findings import Finding, NotApplicable
from interlinked_harness.checks.inspection import CannotCheck, Inspection
from interlinked_harness.checks.result_cache import Look
from interlinked_harness.checks.tools import mypy
from interlinked_harness.checks.warm.channel import Server
from interlinked_harness.checks.warm.disk import Changes
from interlinked_harness.checks.warm.keeper import NeedsColdRun, Outdated
from interlinked_harness.checks.warm.python import WarmPython
from interlinked_harness.graph.python.bodies import surface_of

_POLL_S = 0.01
# Its client starts a daemon of its own if the config changes under it. That one then ends by itself.
_STRAY_LIFETIME_S = 5


@dataclass(frozen=True)
class _Known:
    texts: dict[str, str]
    plan: mypy.Plan
    findings: list[Finding]
    disputed: set[str]  # files on which the daemon and mypy disagree


class WarmMypy(WarmPython):
    def __init__(self, inspection: Inspection) -> None:
        program = Path(inspection.program("mypy", "pip install mypy")).resolve().with_name("dmypy")
        if not program.is_file() or (plan := mypy.plan_for(inspection)) is None:
            raise NeedsColdRun
        super().__init__(inspection, str(program))
        self._status_file = inspection.cache / f"dmypy-{os.getpid()}.json"
        self._status_file.unlink(missing_ok=True)
        self._client = (str(program), f"--status-file={self._status_file}")
        self._plan = plan
        self._options = (*mypy.options(inspection, plan), f"--cache-dir={os.devnull}")
        self._seconds = {path: _size_and_second(path) for path in self.disk.texts}
        self._known: _Known | None = None
        self._has_answered = False
        self.server = Server("dmypy", [*self._client, "daemon", "--", *self._options], inspection, plan.environment)

    def notice(self, changes: Changes, inspection: Inspection) -> None:
        if self._has_answered and self.server.process.poll() is not None:
            raise Outdated
        for path in changes.created | changes.modified:
            # It takes a file of the same size, written within the same second, to be unchanged.
            if self._seconds.get(path) == (seen := _size_and_second(path)):
                raise Outdated
            self._seconds[path] = seen

    def check(self, inspection: Inspection) -> Look:
        if (plan := mypy.plan_for(inspection)) is None:
            return NotApplicable()
        if (plan.bases, bool(plan.sources)) != (self._plan.bases, bool(self._plan.sources)):
            raise Outdated
        if tuple(mypy.options(inspection, plan)) != self._options[:-1]:
            raise Outdated
        known, self._known = self._known, None
        is_current = known and known.plan.sources == plan.sources and not known.plan.leaves_out(inspection)
        quick = self._after_body_edits(known, inspection) if known and is_current else None
        self._known = quick or self._exactly(plan, inspection)
        if self._known.plan.leaves_out(inspection):
            raise NeedsColdRun
        self._known.plan.note_in(inspection)
        return self._known.findings

    def _after_body_edits(self, known: _Known, inspection: Inspection) -> _Known | None:
        texts = self.disk.texts
        if texts.keys() != known.texts.keys():
            return None
        if not (changed := {path for path, text in texts.items() if text != known.texts[path]}):
            return known
        if changed & known.disputed or any(each.halts for each in known.findings):
            return None
        if any(surface_of(texts[path]) != surface_of(known.texts[path]) for path in changed):
            return None
        found = self._ask(known.plan, inspection)
        if found is None or any(each.halts for each in found):
            return None
        kept = [each for each in known.findings if each.path not in changed]
        return replace(known, texts=dict(texts), findings=kept + [each for each in found if each.path in changed])

    def _exactly(self, plan: mypy.Plan, inspection: Inspection) -> _Known:
        with ThreadPoolExecutor(1) as beside:
            asked = beside.submit(self._ask, plan, inspection)
            found, left = mypy.past_obstacles(inspection, plan)
        its_own = asked.result() if left == plan else self._ask(left, inspection)
        disputed = set(self.disk.texts) if its_own is None else {each.path for each in set(found) ^ set(its_own)}
        return _Known(dict(self.disk.texts), left, found, disputed)

    def _ask(self, plan: mypy.Plan, inspection: Inspection) -> list[Finding] | None:
        """Ask the daemon for its findings, or return None if it gives no answer.

        It refuses some configs, such as `follow_imports = silent`.
        """
        deadline = time.monotonic() + inspection.timeout_s
        while self.server.process.poll() is None and time.monotonic() < deadline:
            if not (self._status_file.exists() and self._status_file.stat().st_size):
                time.sleep(_POLL_S)
                continue
            try:
                argv = [*self._client, "run", f"--timeout={_STRAY_LIFETIME_S}", "--", *self._options, *plan.targets]
                found = mypy.findings_of(inspection.run(argv), inspection, plan)
            except CannotCheck:
                return None
            self._has_answered = True
            return found
        return None


def _size_and_second(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, int(status.st_mtime)
