"""How a check is declared."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.model.findings import Finding, NotApplicable, Severity


@dataclass(frozen=True)
class Check:
    id: str
    description: str
    file_types: tuple[str, ...]  # endings or whole names; "" is every file
    locate: Callable[[Path, Path], Path | None]  # (file, tree) to the folder to run in; None if the tool is not in use
    inspect: Callable[[Inspection], list[Finding] | NotApplicable]  # raises CannotCheck
    timeout_ms: float
    severity: Severity = "error"
    pool: str = "quality"
    quick: bool = False  # takes well under a second on any project
    whole_folder: bool = False  # its findings depend on other files, so one run covers all the edits in a folder
    command: str | None = None

    def covers(self, path: str) -> bool:
        name = path.rpartition("/")[2].lower()
        kinds = (kind.lower() for kind in self.file_types)
        return any(not kind or name == kind or name.endswith(f".{kind.lstrip('*.')}") for kind in kinds)
