"""Keeps mypy's daemon warm, since it answers in a fraction of the time that mypy takes with its cache.

For an edit within a function's body the daemon is exact. After other changes it now and then misses an error or makes
one up. So its answer is then provisional, and mypy itself confirms it once the agent pauses.
"""

import os
import tempfile
import time
from concurrent import futures
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import orjson

from interlinked_harness.checks.findings import Finding, NotApplicable
from interlinked_harness.checks.inspection import PROVISIONAL, CannotCheck, Inspection, Paused, Run
from interlinked_harness.checks.matching import kind_of
from interlinked_harness.checks.result_cache import Look
from interlinked_harness.checks.tools import mypy
from interlinked_harness.checks.warm.channel import Channel, Server, ServerLate
from interlinked_harness.checks.warm.disk import Changes
from interlinked_harness.checks.warm.keeper import NeedsColdRun, Outdated
from interlinked_harness.checks.warm.python import WarmPython
from interlinked_harness.core.project.files import read_text
from interlinked_harness.graph.python.bodies import surface_of

_CLIENT = Path(__file__).with_name("dmypy_client.py")
_POLL_S = 0.01
_SLICE_S = 0.05  # how long a new edit may have to wait behind a confirming run
# A new error of any other kind may come from the order in which the daemon went over the files, so mypy is asked.
_PLAIN_ERRORS = frozenset(
    [
        "arg-type",
        "assignment",
        "attr-defined",
        "call-arg",
        "call-overload",
        "index",
        "name-defined",
        "no-untyped-def",
        "operator",
        "override",
        "return",
        "return-value",
        "union-attr",
    ]
)
# Its client starts a daemon of its own if the config changes under it. That one then ends by itself.
_STRAY_LIFETIME_S = 5


@dataclass(frozen=True)
class _Known:
    """The latest findings, with the file texts that they were found in."""

    texts: dict[str, str]
    plan: mypy.Plan
    findings: list[Finding]
    disputed: set[str]  # files on which the daemon and mypy disagree
    is_exact: bool


@dataclass(frozen=True)
class _Confirming:
    texts: dict[str, str]
    result: futures.Future[tuple[list[Finding], mypy.Plan]]


class WarmMypy(WarmPython):
    def __init__(self, inspection: Inspection) -> None:
        program = Path(inspection.program("mypy", "pip install mypy")).resolve().with_name("dmypy")
        if not (python := _interpreter_of(program)) or (plan := mypy.plan_for(inspection)) is None:
            raise NeedsColdRun
        super().__init__(inspection, str(program))
        self._status_file = inspection.cache / f"dmypy-{os.getpid()}.json"
        self._status_file.unlink(missing_ok=True)
        self._plan = plan
        self._options = (*mypy.options(inspection, plan), f"--cache-dir={os.devnull}")
        self._seconds = {path: _size_and_second(path) for path in self.disk.texts}
        self._known: _Known | None = None
        self._last_exact: _Known | None = None
        self._confirming: _Confirming | None = None
        self._beside = ThreadPoolExecutor(1)
        self._has_answered = False
        self._asked_about: tuple[object, ...] = ()
        self._client = Channel("dmypy", [python, str(_CLIENT)], inspection)
        argv = [str(program), f"--status-file={self._status_file}", "daemon", "--", *self._options]
        self.server = Server("dmypy", argv, inspection, plan.environment)

    def close(self) -> None:
        self._client.close()
        super().close()

    def notice(self, changes: Changes, inspection: Inspection) -> None:
        if self._has_answered and any(each.process.poll() is not None for each in (self.server, self._client)):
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
        self._known = self._answer(plan, inspection)
        if self._known.is_exact:
            self._last_exact = self._known
        if self._known.plan.leaves_out(inspection):
            raise NeedsColdRun
        self._known.plan.note_in(inspection)
        if not self._known.is_exact:
            inspection.notes[PROVISIONAL] = []
        return self._known.findings

    def _answer(self, plan: mypy.Plan, inspection: Inspection) -> _Known:
        if self._known is None or self._last_exact is None:
            return self._exactly(plan, inspection)
        is_taken_back = self._last_exact.texts == self.disk.texts
        if quick := self._from_daemon(self._last_exact if is_taken_back else self._known, plan, inspection):
            return quick
        is_awaited = inspection.may_be_provisional or not inspection.tuning.may_pause
        return self._exactly(plan, inspection) if is_awaited else self._confirmed(plan, inspection)

    def _from_daemon(self, known: _Known, plan: mypy.Plan, inspection: Inspection) -> _Known | None:
        """Answer from the daemon alone. Returns None if this change or this request needs a full run of mypy."""
        texts = self.disk.texts
        if known.texts.keys() - texts.keys() or set(known.plan.sources) - set(plan.sources):
            return None
        obstacles = set(known.plan.sources) - set(known.plan.targets)
        plan = replace(plan, targets=tuple(name for name in plan.targets if name not in obstacles))
        if plan.leaves_out(inspection):  # the edit may have mended a file that stopped mypy
            return None
        changed = {path for path, text in texts.items() if text != known.texts.get(path)}
        is_local = known.plan.sources == plan.sources and all(
            path in known.texts and surface_of(texts[path]) == surface_of(known.texts[path]) for path in changed
        )
        if not ((is_local and known.is_exact) or inspection.may_be_provisional):
            return None
        if is_local and not changed:
            return known
        if changed & known.disputed or any(each.halts for each in known.findings):
            return None
        found = self._ask(plan, inspection)
        if found is None or any(each.halts for each in found):
            return None
        trusted = changed if is_local else texts.keys() - known.disputed
        findings = [each for each in known.findings if each.path not in trusted]
        findings += (each for each in found if each.path in trusted)
        new = set(map(kind_of, findings)) - set(map(kind_of, known.findings))
        if not is_local and any(code not in _PLAIN_ERRORS for _, code, _ in new):
            return None
        return _Known(dict(texts), plan, findings, known.disputed, is_exact=is_local and known.is_exact)

    def _exactly(self, plan: mypy.Plan, inspection: Inspection) -> _Known:
        """Run mypy in full. The daemon is asked at the same time, to learn on which files the two disagree."""
        if self._confirming:
            futures.wait([self._confirming.result])  # two runs must not write one cache
        with ThreadPoolExecutor(1) as beside:
            asked = beside.submit(self._ask, plan, inspection)
            found, left = mypy.past_obstacles(inspection, plan)
        return self._compared(found, left, asked.result() if left == plan else self._ask(left, inspection))

    def _confirmed(self, plan: mypy.Plan, inspection: Inspection) -> _Known:
        """Run mypy on a thread, and pause until it has ended, so that the daemon can answer for new edits meanwhile."""
        run = self._confirming
        if run is None or (run.result.done() and run.texts != self.disk.texts):
            run = self._confirming = _Confirming(
                dict(self.disk.texts), self._beside.submit(_run_apart, plan, inspection)
            )
        if not futures.wait([run.result], _SLICE_S).done or run.texts != self.disk.texts:
            raise Paused("mypy is still running")
        self._confirming = None
        found, left = run.result.result()
        return self._compared(found, left, self._ask(left, inspection))

    def _compared(self, found: list[Finding], plan: mypy.Plan, daemons: list[Finding] | None) -> _Known:
        disputed = set(self.disk.texts) if daemons is None else {each.path for each in set(found) ^ set(daemons)}
        return _Known(dict(self.disk.texts), plan, found, disputed, is_exact=True)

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
                found = mypy.findings_of(self._run(plan, deadline), inspection, plan)
            except ServerLate:
                raise  # its answer would be taken for that of the next command
            except CannotCheck:
                return None
            self._has_answered = True
            return found
        return None

    def _run(self, plan: mypy.Plan, deadline: float) -> Run:
        """Send the daemon one command. While the files stay the same, that is the quicker `recheck`."""
        command = ["run", f"--timeout={_STRAY_LIFETIME_S}", "--", *self._options, *plan.targets]
        earlier, self._asked_about = self._asked_about, (plan.targets, set(self.disk.texts))
        is_again = self._has_answered and earlier == self._asked_about
        self._client.deadline = deadline
        self._client.send(
            orjson.dumps([f"--status-file={self._status_file}", *(["recheck"] if is_again else command)]) + b"\n"
        )
        return Run("dmypy", **self._client.receive())


def _interpreter_of(program: Path) -> str | None:
    """The Python that runs an installed script: the one that its first line names, or else the one beside it."""
    if not program.is_file():
        return None
    named = Path(read_text(program).partition("\n")[0].removeprefix("#!").strip())
    candidates = (named, program.with_name("python"), program.with_name("python3"))
    return next((str(each) for each in candidates if each.name.startswith("python") and each.is_file()), None)


def _run_apart(plan: mypy.Plan, inspection: Inspection) -> tuple[list[Finding], mypy.Plan]:
    """Run mypy with a scratch folder of its own, since it outlasts the job that began it."""
    with tempfile.TemporaryDirectory(dir=inspection.scratch.parent) as scratch:
        return mypy.past_obstacles(replace(inspection, scratch=Path(scratch)), plan)


def _size_and_second(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, int(status.st_mtime)
