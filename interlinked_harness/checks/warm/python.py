"""The base of the warm Python checkers. They check the whole project, and remember its recent states."""

from abc import abstractmethod
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from interlinked_harness.checks.environments import records
from interlinked_harness.checks.findings import Finding, NotApplicable
from interlinked_harness.checks.inspection import PROVISIONAL, Inspection
from interlinked_harness.checks.result_cache import Look
from interlinked_harness.checks.warm.disk import Changes, Disk
from interlinked_harness.checks.warm.keeper import STATES_KEPT, Checker, NeedsColdRun, Outdated
from interlinked_harness.core.project.files import folders_up
from interlinked_harness.core.syntax.profiles import PYTHON

_CONFIGS = ("pyproject.toml", "setup.cfg", "mypy.ini", ".mypy.ini", "pyrightconfig.json")


class _State(NamedTuple):
    texts: dict[str, str]
    findings: list[Finding]
    is_provisional: bool


class WarmPython(Checker):
    def __init__(self, inspection: Inspection, program: str) -> None:
        self.disk = Disk(lambda name: name.endswith(PYTHON))
        self.disk.cover(str(inspection.folder))
        self.disk.follow(self.disk.files)
        self.disk.depend_on((program, *_setup_files(inspection)))
        self._program_folders = inspection.program_folders
        self._earlier: deque[_State] = deque(maxlen=STATES_KEPT)

    @abstractmethod
    def notice(self, changes: Changes, inspection: Inspection) -> None: ...

    @abstractmethod
    def check(self, inspection: Inspection) -> Look: ...

    def check_as_if(self, texts: dict[str, str], inspection: Inspection) -> Look:
        raise NeedsColdRun

    def look(self, inspection: Inspection) -> Look:
        if inspection.overlay:
            return self._look_back(inspection)
        if self.disk.has_other_setup() or inspection.program_folders != self._program_folders:
            raise Outdated
        self._catch_up(inspection)
        found = self.check(inspection)
        # If a file was edited while the tool ran, nobody knows which text these findings are about.
        if not (self._catch_up(inspection) or isinstance(found, NotApplicable)):
            if self._earlier and self._earlier[-1].texts == self.disk.texts:
                self._earlier.pop()
            self._earlier.append(_State(dict(self.disk.texts), found, PROVISIONAL in inspection.notes))
        return found

    def _catch_up(self, inspection: Inspection) -> bool:
        changes = self.disk.changes()
        self.disk.follow(changes.created)
        self.notice(changes, inspection)
        return changes != Changes()

    def _look_back(self, inspection: Inspection) -> Look:
        """Return the findings from before the edit, from a remembered state if there is one."""
        texts = {path: text for path, text in self.disk.texts.items() if path not in inspection.overlay}
        texts |= {path: inspection.text(path) for path, content in inspection.overlay.items() if content is not None}
        for state in reversed(self._earlier):
            if state.texts == texts and (PROVISIONAL in inspection.notes or not state.is_provisional):
                return state.findings
        if texts.keys() != self.disk.texts.keys():
            raise NeedsColdRun
        return self.check_as_if(texts, inspection)


def _setup_files(inspection: Inspection) -> Iterator[str]:
    for folder in folders_up(inspection.folder, inspection.tree):
        yield from (f"{folder}/{name}" for name in (*_CONFIGS, ".venv/pyvenv.cfg", "venv/pyvenv.cfg"))
    yield from map(str, records.of_python(inspection.installation))
