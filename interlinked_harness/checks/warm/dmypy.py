"""mypy's daemon."""

import os
import time
from pathlib import Path

from interlinked_harness.checks.inspection import CannotCheck, Inspection
from interlinked_harness.checks.result_cache import Look
from interlinked_harness.checks.tools import mypy
from interlinked_harness.checks.warm.channel import Server, ServerLate
from interlinked_harness.checks.warm.disk import Changes
from interlinked_harness.checks.warm.keeper import NeedsColdRun, Outdated
from interlinked_harness.checks.warm.python import WarmPython
from interlinked_harness.model.findings import Finding, NotApplicable

_POLL_S = 0.01
# Its client starts a daemon of its own if the config changes under it. That one then ends by itself.
_STRAY_LIFETIME_S = 5


class WarmMypy(WarmPython):
    def __init__(self, inspection: Inspection) -> None:
        program = Path(inspection.program("mypy", "pip install mypy")).resolve().with_name("dmypy")
        if not program.is_file():
            raise NeedsColdRun
        super().__init__(inspection, str(program))
        self._status_file = inspection.cache / f"dmypy-{os.getpid()}.json"
        self._status_file.unlink(missing_ok=True)
        self._client = (str(program), f"--status-file={self._status_file}")
        self._options = (*mypy.options(inspection), f"--cache-dir={os.devnull}")
        self._targets: list[str] | None = None
        self._seconds = {path: _size_and_second(path) for path in self.disk.texts}
        self.server = Server("dmypy", [*self._client, "daemon", "--", *self._options], inspection)

    def notice(self, changes: Changes, inspection: Inspection) -> None:
        if changes.deleted:  # from then on it reports errors that mypy does not
            raise Outdated
        for path in changes.created | changes.modified:
            # It takes a file of the same size, written within the same second, to be unchanged.
            if self._seconds.get(path) == (seen := _size_and_second(path)):
                raise Outdated
            self._seconds[path] = seen
        if changes.created:
            self._targets = None

    def check(self, inspection: Inspection) -> Look:
        inspection.notes[mypy.MORE_OPTIONS] = ["--local-partial-types"]  # as the daemon always has it
        self._wait_for_start(inspection)
        if mypy.names_its_targets(inspection):
            return self._run([], inspection)
        edited = mypy.edited_targets(inspection)
        earlier = self._targets
        targets = earlier if earlier and set(edited) <= set(earlier) else mypy.all_targets(inspection)
        found, self._targets = mypy.past_obstacles(
            lambda names: self._run(names, inspection), targets, edited, inspection
        )
        if earlier and earlier != self._targets:
            self.forget_the_past()
        if not set(edited) <= set(self._targets):
            raise NeedsColdRun
        return NotApplicable() if inspection.files and not (edited or inspection.has_deletions) else found

    def _run(self, targets: list[str], inspection: Inspection) -> list[Finding]:
        run = inspection.run([*self._client, "run", f"--timeout={_STRAY_LIFETIME_S}", "--", *self._options, *targets])
        if self.server.process.poll() is not None or "Daemon crashed" in run.stdout + run.stderr:
            raise self.server.failure()
        try:
            return mypy.findings_of(run, inspection, targets)
        except CannotCheck as error:
            raise self.server.failure(str(error)) from error

    def _wait_for_start(self, inspection: Inspection) -> None:
        deadline = time.monotonic() + inspection.timeout_s
        while not (self._status_file.exists() and self._status_file.stat().st_size):
            if self.server.process.poll() is not None:
                raise NeedsColdRun  # the daemon refuses some configs, such as `follow_imports = silent`
            if time.monotonic() > deadline:
                raise ServerLate("dmypy did not start within the check's timeout_ms")
            time.sleep(_POLL_S)
        if self.server.process.poll() is not None:
            raise self.server.failure()


def _size_and_second(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, int(status.st_mtime)
