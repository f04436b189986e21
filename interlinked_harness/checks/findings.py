"""The request that a check is given, and its possible outcomes: findings, not applicable, or not checked."""

from msgspec import Struct

from interlinked_harness.core.changes.values import Baseline
from interlinked_harness.core.config.schema import LayerRule
from interlinked_harness.core.jobs import NotChecked

UNFORMATTED = "format"  # the code of a finding that is only about layout
# The ids of the checks that track a changed export's users. They stand here so that advice need not load those checks.
FOLLOWED_UP = "export_surface"  # the one check whose open findings bring advice to a call that touches no file
FOLLOW_UP = "completion_tracking"


class Concern(Struct, frozen=True):
    """The name that a structural finding is about, and what a later run needs to follow it up."""

    name: str
    spelled: str = ""  # as a type checker would write it
    provider: str = ""
    lost: tuple[int, ...] = ()  # digests of the parts of its old signature that callers can no longer rely on
    users: tuple[str, ...] = ()  # the files that use the name and have not been updated yet
    since_ns: int = 0


class Finding(Struct, frozen=True):
    """One problem that a check reports."""

    path: str
    line: int  # 0 when the tool names none
    code: str
    message: str
    halts: bool = False  # the tool gave up here, so its other findings are missing
    anchors: tuple[int, int, int] = (0, 0, 0)  # digests of the line and of its neighbours
    score: float | None = None  # how much a heuristic finding is worth, up to 1; None if it is proven
    check: str = ""  # an inline check's own id
    waits_for_stop: bool = False  # it may only show half-done work, so it is not reported before Stop
    deferred: bool = False  # an `interlinked: defer` comment acknowledges it
    predates: bool = False  # the check itself has seen that it was there before the edit
    concern: Concern | None = None
    details: tuple[str, ...] = ()  # further lines, which may change while the finding stays the same
    is_mild: bool = False  # the tool itself only warns of it

    def is_worth(self, least_score: float) -> bool:
        return self.score is None or self.score >= least_score

    @property
    def as_obstacle(self) -> str:
        """The cause to give with NOT CHECKED when this finding stops the tool and was there before the edit."""
        if self.line or self.code:
            return f"it stops at an error that was there before, in {self.path.rpartition('/')[2]}: {self.message}"
        return "it failed in the same way before this edit, and its output does not name the file"


class Tuning(Struct, frozen=True):
    """The settings that one run of a check needs, sent along with its request."""

    diff_aware: bool = True
    switches: dict[str, bool] = {}  # inline and structural checks that are turned on or off, by id
    secret_fixture_paths: tuple[str, ...] = ()
    use_osv_scanner: bool = True
    offline: bool = False
    max_dependent_tests: int = 8
    layer_rules: tuple[LayerRule, ...] = ()
    impact_high_threshold: int = 4
    deletes_dead_code: bool = False
    most_mb: int = 0  # the memory limit for all of a worker's warm checkers; with 0, none is kept running
    longest_idle_s: float = 0.0
    may_start: bool = True  # whether this run may start a checker that is not running yet
    may_pause: bool = False  # whether a long run may pause to let other jobs use the worker


class Background(Struct, frozen=True):
    """What a structural check is told of the agent whose edit it checks."""

    open: tuple[Finding, ...] = ()
    read_by_others: tuple[str, ...] = ()


class CheckRequest(Struct, frozen=True):
    """A request to run one check on some files, as it is sent to a worker."""

    check: str
    tree: str
    folder: str  # where the tool runs
    files: dict[str, Baseline | None]  # None for a file that has no unchecked edit, only open findings
    timeout_s: float
    command: str | None = None
    tuning: Tuning = Tuning()
    background: Background | None = None  # None when a person or CI is asking
    proposed: dict[str, bytes] = {}  # content to check instead of the files on disk, which become the baselines
    merge_sides: tuple[str, ...] = ()  # the merged commits; a finding that none of them had counts as introduced
    earlier_configs: dict[str, Baseline] = {}  # the old configs; a finding that they did not give is introduced
    installed_since_ns: int = 0  # likewise for the packages as they were at this time
    may_be_provisional: bool = False  # a quick answer will do, since a confirming run follows
    is_confirming: bool = False
    shell: dict[str, str] | None = None  # the agent's variables that say where tools are; None for our own


class Checked(Struct, frozen=True, tag=True):
    """The outcome of a check that ran. With no introduced findings and no gap, the edit is clean."""

    introduced: tuple[Finding, ...] = ()
    older: tuple[Finding, ...] = ()
    may_predate: bool = False
    gap: str = ""  # if the run could not cover all that the edit may have broken, the cause for NOT CHECKED
    is_provisional: bool = False  # a quick answer that is sometimes wrong, which a full run will confirm


class NotApplicable(Struct, frozen=True, tag=True):
    """The outcome of a check that does not apply to these files after all."""


Outcome = Checked | NotApplicable | NotChecked
