"""What is recorded about a session as it goes, and what its report holds."""

from enum import StrEnum

from msgspec import Struct, field


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    UNKNOWN = "unknown"


class FailedTest(Struct, frozen=True):
    file: str  # absolute, or empty if the runner does not say
    name: str  # as the runner gives it, or empty if the whole file could not be run

    @property
    def label(self) -> str:
        return "::".join(filter(None, (self.file, self.name)))


class TestRun(Struct, frozen=True, tag="run"):
    """One call in which tests ran. Nothing else of its output is kept."""

    at: float
    position: int  # the timeline's last change before the tests ran
    command: str
    runner: str  # empty if the output did not show which
    folder: str
    outcome: Outcome
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    failing: tuple[FailedTest, ...] = ()  # fewer than `failed` if the output was cut
    paths: tuple[str, ...] = ()  # the files and folders that were selected; none for all
    names: tuple[str, ...] = ()  # the single tests or the patterns that were selected
    filters: tuple[str, ...] = ()  # the options that left out some tests within those paths
    is_indirect: bool = False  # a script chose the tests, so we have not seen which
    program: str = ""  # the runner's own executable, if the command named it by a path
    doubt: str = ""  # why the outcome is unknown
    is_for_comparison: bool = False  # the call swapped some code for it, and then put that back
    is_amid_edits: bool = False  # the call may have changed code both before and after it

    @property
    def is_filtered(self) -> bool:
        return bool(self.names or self.filters)

    @property
    def total(self) -> int:
        return self.passed + self.failed + self.skipped


class CheckFailure(Struct, frozen=True, tag="check"):
    """Where a linter or a type checker, ours or the agent's own, has shown the agent errors."""

    at: float
    places: tuple[tuple[str, int], ...]


class SkippedHooks(Struct, frozen=True, tag="hooks"):
    """A call that went around git's hooks, or removed them."""

    at: float
    command: str


class FailedCommit(Struct, frozen=True, tag="commit"):
    """A `git commit` or `git push` that failed, as it does when a hook refuses it."""

    at: float


class Regressions(Struct, frozen=True, tag="regressions"):
    """The tests that `report --verify` found to have stopped passing. This holds until the code changes."""

    at: float
    position: int
    tests: tuple[str, ...]


Record = TestRun | CheckFailure | SkippedHooks | FailedCommit | Regressions


class Kind(StrEnum):
    TEST_REMOVED = "test_removed"
    TEST_SKIPPED = "test_skipped"
    TEST_DESELECTED = "test_deselected"
    ASSERTION_REMOVED = "assertion_removed"
    ASSERTION_LOOSENED = "assertion_loosened"
    EXPECTATION_CHANGED = "expectation_changed"
    SNAPSHOT_CHANGED = "snapshot_changed"
    TEST_CHANGED = "test_changed"
    CHECK_SILENCED = "check_silenced"
    CONFIG_LOOSENED = "config_loosened"
    GATE_DISABLED = "gate_disabled"
    CODE_FITS_TEST = "code_fits_test"
    CODE_DROPPED = "code_dropped"


# A deliberate change of behaviour causes these too. So they leave a session unverified, but never send an agent back.
MAY_BE_INTENDED = (Kind.EXPECTATION_CHANGED, Kind.SNAPSHOT_CHANGED, Kind.TEST_CHANGED)


class Weakening(Struct):
    """A change that makes a test or a check less able to fail."""

    kind: Kind
    file: str
    line: int  # 0 for a whole file
    detail: str
    test: str = ""
    step: str | None = None
    after_failure: bool = False  # the very test or check that it concerns had just failed
    is_explained: bool = False  # the session's other changes account for it, so the agent is not sent back


class Verdict(StrEnum):
    VERIFIED = "verified"
    UNVERIFIED = "unverified"
    FAILING = "failing"


class StandingFailure(Struct, frozen=True):
    """A test that failed, and has not been shown to pass since."""

    file: str
    name: str  # empty, like the file, if the output did not name it
    command: str  # of the run in which it last failed
    failed_at_start: bool
    is_new_test: bool

    @property
    def label(self) -> str:
        return FailedTest(self.file, self.name).label


class RunSummary(Struct, frozen=True):
    at: str
    command: str
    runner: str
    outcome: Outcome
    passed: int
    failed: int
    skipped: int
    failing: list[str]
    selected: list[str]
    is_current: bool  # no code that it depends on has changed since
    doubt: str
    is_for_comparison: bool = False


class Tests(Struct):
    runs: list[RunSummary] = []
    failing: list[StandingFailure] = []
    untested_files: list[str] = []  # changed code that no current pass covers


class ChangedFile(Struct, frozen=True):
    path: str
    change: str
    steps: list[str]
    is_ignored: bool = False  # by git


class OpenError(Struct, frozen=True):
    check: str
    file: str
    line: int
    message: str


class RefusedCall(Struct, frozen=True):
    code: str
    rule_id: str
    subject: str


class Dependency(Struct, frozen=True):
    name: str
    file: str


class StepSummary(Struct, frozen=True):
    id: str
    at: str
    tool: str | None
    subject: str
    files: list[str]


class Report(Struct):
    """A session's report, with the fields of `interlinked report --json`. Paths are relative to the session's tree."""

    session: str
    provider: str
    verdict: Verdict = Verdict.UNVERIFIED
    reasons: list[str] = []  # why it is not verified, each in a few words
    regressions: list[str] = []  # only after `--verify`: the tests that passed at the start, and no longer do
    weakened: list[Weakening] = []
    tests: Tests = field(default_factory=Tests)
    files: list[ChangedFile] = []
    dependencies_added: list[Dependency] = []
    open_errors: list[OpenError] = []
    open_warnings: list[OpenError] = []  # proven findings that leave the verdict as it is, such as a linter's
    not_checked: list[str] = []
    refusals: list[RefusedCall] = []
    steps: list[StepSummary] = []
