"""How a check is declared."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from interlinked_harness.checks.environments.installation import Installation
from interlinked_harness.checks.findings import Finding, NotApplicable, Tuning
from interlinked_harness.checks.index import Coverage
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.core.config.schema import Severity


@dataclass(frozen=True, slots=True)
class Site:
    """Where a check runs for a file, and what shows that the project uses it."""

    folder: Path
    because: str
    program: str = ""


class Past(Enum):
    """How a check gets to see the project as it was before an edit."""

    VIEW = auto()  # it runs again in a private copy of the project's folders
    OVERLAY = auto()  # it runs again in place, and reads every file through `Inspection.text`
    OWN = auto()  # it runs once, and itself compares with `Inspection.text_before`


def is_above_or_within(config: Path, folder: Path) -> bool:
    """Tell whether a config file lies in this folder, in one above it, or in one below it."""
    return folder.is_relative_to(config.parent) or config.is_relative_to(folder)


@dataclass(frozen=True, slots=True)
class Setup:
    """What a check's findings depend on besides the source. When it changes, the whole project is checked at Stop."""

    configs: tuple[str, ...]  # names of files, or globs of names
    applies: Callable[[Path, Path], bool] = is_above_or_within  # whether such a file matters to the run in a folder
    install_records: Callable[[Installation], Iterable[Path]] | None = None  # they change when packages do


def built_in(file: Path, tree: Path) -> Site:
    """Locate a check that needs no other program. It runs at the top of the tree."""
    return Site(tree, "it is built in")


@dataclass(frozen=True)
class Check:
    """The declaration of one check: which files it covers, where it runs, and the function that runs it."""

    id: str
    description: str
    file_types: tuple[str, ...]  # file endings or whole names; "" matches every file
    inspect: Callable[[Inspection], list[Finding] | NotApplicable]  # raises CannotCheck
    timeout_ms: float
    # Takes a file and its tree, and returns where to run, or None if the project does not use the tool. The answer is
    # cached, so it may depend only on the file's folder and on whether the file is Python.
    locate: Callable[[Path, Path], Site | None] = built_in
    needs: str = ""  # what `locate` looks for
    programs: tuple[str, ...] = ()  # it needs any one of these, unless its `Site` names the program
    on_by_default: bool = True
    severity: Severity = "error"
    pool: str = "quality"
    past: Past = Past.VIEW
    quick: bool = False  # takes well under a second on any project
    whole_folder: bool = False  # its findings depend on other files, so one run covers all the edits in a folder
    is_heuristic: bool = False  # its findings have a score, and it leaves generated and vendored files alone
    skips_tests: bool = False
    cached_with: str | None = None  # the program, if the result depends only on it, the file and the config nearby
    stays_warm: bool = False  # it keeps a server running, which a run with no files starts
    is_one_per_tree: bool = False  # one server covers all the projects in a tree
    share_of_wait: float = 1.0  # it runs in the background if it takes more than this share of `post_tool_wait_ms`
    # It is left out where one of these checks runs, for the file types that are given with it.
    yields_to: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    setup: Setup | None = None
    command: str | None = None
    tuning: Tuning = field(default_factory=Tuning)

    @property
    def uses_graph(self) -> bool:
        return self.pool == "structural"

    def is_configured_by(self, path: str, folder: str) -> bool:
        """Whether a file is one of the configs of the run in `folder`. It may read the disk."""
        setup = self.setup
        return bool(setup and self.coverage.may_be_configured_by(path) and setup.applies(Path(path), Path(folder)))

    @property
    def coverage(self) -> Coverage:
        return Coverage(
            id=self.id,
            file_types=self.file_types,
            on_by_default=self.on_by_default,
            uses_graph=self.uses_graph,
            is_heuristic=self.is_heuristic,
            skips_tests=self.skips_tests,
            configs=self.setup.configs if self.setup else (),
        )
