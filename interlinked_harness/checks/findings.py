"""What a check is asked, and the only ways in which it can end."""

from msgspec import Struct

from interlinked_harness.core.changes.values import Baseline
from interlinked_harness.core.config.schema import LayerRule
from interlinked_harness.core.jobs import NotChecked


class Concern(Struct, frozen=True):
    """The name that a structural finding is about, and what a later run needs to follow it up."""

    name: str
    spelled: str = ""  # as a type checker would write it
    provider: str = ""
    lost: tuple[int, ...] = ()  # digests of what its users could rely on
    users: tuple[str, ...] = ()  # that are still to be updated
    since_ns: int = 0


class Finding(Struct, frozen=True):
    path: str
    line: int  # 0 when the tool names none
    code: str
    message: str
    halts: bool = False  # the tool gave up here, so its other findings are missing
    anchors: tuple[int, int, int] = (0, 0, 0)  # digests of the line and of its neighbours
    score: float | None = None  # how much a heuristic finding is worth, up to 1; None if it is proven
    check: str = ""  # an inline check's own id
    waits_for_stop: bool = False  # a sign of half-done work, which is no news until the agent says that it is done
    deferred: bool = False  # a comment says that it is known
    predates: bool = False  # the check itself has seen that it was there before the edit
    concern: Concern | None = None
    details: tuple[str, ...] = ()  # further lines, which may change while the finding stays the same
    is_mild: bool = False  # the tool itself only warns of it

    def is_worth(self, least_score: float) -> bool:
        return self.score is None or self.score >= least_score

    @property
    def as_obstacle(self) -> str:
        """Why there is no verdict, if this finding halts the tool and was there before."""
        if self.line or self.code:
            return f"it stops at an error that was there before, in {self.path.rpartition('/')[2]}"
        return "it failed in the same way before this edit, and its output does not name the file"


class Tuning(Struct, frozen=True):
    """The config, as far as one run depends on it."""

    diff_aware: bool = True
    switches: dict[str, bool] = {}  # inline and structural checks that are turned on or off, by id
    secret_fixture_paths: tuple[str, ...] = ()
    use_osv_scanner: bool = True
    offline: bool = False
    max_dependent_tests: int = 8
    layer_rules: tuple[LayerRule, ...] = ()
    impact_high_threshold: int = 4
    deletes_dead_code: bool = False
    most_mb: int = 0  # for all of a worker's warm checkers; with 0 none is kept
    longest_idle_s: float = 0.0
    may_start: bool = True  # a checker that is not running yet
    may_pause: bool = False  # a long run, to let other jobs in


class Background(Struct, frozen=True):
    """What a structural check is told of the agent whose edit it checks."""

    open: tuple[Finding, ...] = ()
    read_by_others: tuple[str, ...] = ()


class CheckRequest(Struct, frozen=True):
    check: str
    tree: str
    folder: str  # where the tool runs
    files: dict[str, Baseline | None]  # None for a file that has no unchecked edit, only open findings
    timeout_s: float
    command: str | None = None
    tuning: Tuning = Tuning()
    background: Background | None = None  # None when a person or CI is asking
    proposed: dict[str, bytes] = {}  # what is judged in place of the disk, which is then the baseline
    merge_sides: tuple[str, ...] = ()  # commits that have been combined; what none of them had is introduced too
    earlier_configs: dict[str, Baseline] = {}  # what these did not give is introduced too
    installed_since_ns: int = 0  # so is what the packages that were installed at this time did not give
    may_be_provisional: bool = False  # a quick answer will do, since a confirming run follows
    is_confirming: bool = False
    shell: dict[str, str] | None = None  # the agent's variables that say where tools are; None for our own


class Checked(Struct, frozen=True, tag=True):
    introduced: tuple[Finding, ...] = ()
    older: tuple[Finding, ...] = ()
    may_predate: bool = False
    gap: str = ""  # why a part of what the edit may have broken is NOT CHECKED
    is_provisional: bool = False  # it comes from a quicker way than the tool's own, which is now and then wrong


class NotApplicable(Struct, frozen=True, tag=True):
    pass


Outcome = Checked | NotApplicable | NotChecked
