"""The life of a pending check. Every change of its state is in this file.

An edit makes a check pending: one check, for one agent, over one file or one project folder. It stays pending for as
long as it needs a run, has a result to report, or has an open finding. The store has the only copy, so no crash
or restart can lose a baseline and let a new error pass for an old one.

The check as a whole:

              edit                    run ends
    (none) ──────────▶  DUE  ───────────────────────▶  HAS NEWS  ──────────▶  OPEN
                       ▲ │ ▲   findings or a cause        │        told         │
       edit: the run   └─┘ └──────────────────────────────┴─────────────────────┘
       under way is     │            another edit, or Stop, makes it due again
       now stale        │ run ends clean
                        ▼
                     (deleted)

A run compares the files with their baselines. The oldest unchecked baseline of a file is kept until a run has really
looked at the file, so neither a second edit nor a failed run can absorb the first edit's error.

Each of its findings:

                 ┌─▶ UNTOLD ── told after an edit ──▶ TOLD
    introduced ──┤      │                               │
                 └─▶ HELD ──────── told at Stop ────────┴──▶ SENT_BACK

    there before, too weak a guess, or a guess that has been told ──▶ OLDER

A provisional verdict is told like any other, but it keeps the baselines until a confirming run has ended.

A finding ends when a run no longer shows it. When a subagent stops, its open findings become its parent's, untold.

Nothing here reads the store or the disk. `updates.py` applies these steps to the stored checks.
"""

import time
from collections.abc import Iterable, Mapping
from enum import StrEnum

from msgspec import Struct, field, structs

from interlinked_harness.checks.findings import Checked, Finding, NotApplicable, Outcome
from interlinked_harness.checks.matching import kind_of, pair
from interlinked_harness.core.changes.values import SavedBaseline
from interlinked_harness.core.events import Agent
from interlinked_harness.core.jobs import NotChecked


class FindingState(StrEnum):
    OLDER = "older"  # not for the agent to fix; kept only to tell it from an identical introduced finding
    UNTOLD = "untold"
    HELD = "held"  # a sign of half-done work, which waits for Stop
    TOLD = "told"
    SENT_BACK = "sent_back"  # the agent's Stop was refused because of it


class TrackedFinding(Struct):
    finding: Finding
    state: FindingState = field(name="standing")  # as it is stored
    may_predate: bool = False
    despite_obstacle: bool = False  # an older error stopped the tool, but not before it had reached this one


class PendingCheck(Struct):
    """One check for one agent, with its baselines, its findings and whether it needs a run."""

    agent: Agent
    check: str
    scope: str  # a file, or a project folder for a compiler or a mass change
    tree: str
    folder: str  # where the tool runs
    files: dict[str, SavedBaseline | None] = {}  # None for a file that has no unchecked edit
    findings: list[TrackedFinding] = []
    run_id: int = 0  # the run that is due, or 0; the result of any other is stale
    cause: str = ""  # why the last run gave no verdict
    cause_told: bool = False
    reviewed: bool = False  # a Stop has passed since the last edit, so later ones need not run it again
    saved_at: int = 0
    meanwhile: bool = False  # someone else may have made the change, so it is reported once and never blocks Stop
    merge_sides: tuple[str, ...] = ()  # commits that have been combined since the last run
    earlier_configs: dict[str, SavedBaseline] = {}  # the tool's configs that have changed since then, as they were
    installed_since_ns: int = 0  # if packages have been installed since the last run, a time before the install
    checked_as_of_ns: int = 0  # the last run gave a verdict, on the project as it was at this time or later
    is_provisional: bool = False  # the last verdict is still to be confirmed, so the baselines are kept
    later_baselines: dict[str, SavedBaseline] = {}  # of the files edited since then, for the error history
    is_confirming: bool = False  # the due run is to confirm a provisional verdict
    unconfirmed_fixes: list[TrackedFinding] = []  # the open findings that only provisional runs have shown gone
    has_shrunk: bool = False  # the last run closed an error that the agent had heard of

    @property
    def key(self) -> str:
        scope = f"meanwhile{self.scope}" if self.meanwhile else self.scope
        return f"{self.agent.key}/{self.check}/{scope}"

    @property
    def baselines(self) -> list[SavedBaseline]:
        return [*filter(None, self.files.values()), *self.later_baselines.values(), *self.earlier_configs.values()]

    @property
    def latest_edits(self) -> dict[str, SavedBaseline]:
        """The baselines of the files that have been edited since the last verdict, even a provisional one."""
        return (
            self.later_baselines if self.is_provisional else {path: each for path, each in self.files.items() if each}
        )

    @property
    def due(self) -> bool:
        return self.run_id != 0

    @property
    def has_verdict(self) -> bool:
        """Whether the last run has ended, and with a verdict that is final."""
        return bool(self.checked_as_of_ns) and not (self.due or self.is_provisional)

    @property
    def is_plain_edit(self) -> bool:
        """Whether the due run is for the agent's own edits, and for nothing else."""
        is_more = self.meanwhile or self.merge_sides or self.earlier_configs or self.installed_since_ns
        return any(self.files.values()) and not (is_more or self.is_confirming)

    @property
    def has_news(self) -> bool:
        return not self.due and bool(self.untold or (self.cause and not self.cause_told))

    @property
    def is_over(self) -> bool:
        return not (self.due or self.cause or self.open or self.is_provisional)

    @property
    def awaits_stop(self) -> bool:
        return not self.reviewed or bool(self.untold) or self.is_provisional

    @property
    def open(self) -> list[TrackedFinding]:
        return [tracked for tracked in self.findings if tracked.state is not FindingState.OLDER]

    @property
    def untold(self) -> list[TrackedFinding]:
        return [tracked for tracked in self.findings if tracked.state is FindingState.UNTOLD]

    @property
    def heard(self) -> list[TrackedFinding]:
        return [each for each in self.findings if each.state in (FindingState.TOLD, FindingState.SENT_BACK)]


# An edit.


def add_edit(pending: PendingCheck, path: str, baseline: SavedBaseline) -> None:
    _add_file(pending, path, baseline)
    if pending.is_provisional:
        pending.later_baselines.setdefault(path, baseline)
    pending.reviewed = False
    _make_due(pending)


def review_again(pending: PendingCheck) -> None:
    """Have the next Stop run a check again, because an edit that another pending check covers may have settled it."""
    pending.reviewed = False


def forget_clean_files(pending: PendingCheck) -> None:
    """Drop the files with no unchecked edit and no open finding. Only for a check that takes each file alone."""
    if not (pending.merge_sides or pending.earlier_configs or pending.due or pending.cause):
        erring = {each.finding.path for each in pending.open}
        pending.files = {path: each for path, each in pending.files.items() if each or path in erring}


def add_merge(pending: PendingCheck, path: str, sides: tuple[str, ...]) -> None:
    """Make a check due after a merge, to report the findings that none of the merged commits had."""
    _add_file(pending, path, None)
    if pending.merge_sides:  # the first side contains the earlier merge, which is unchecked, so it is no baseline
        sides = (*pending.merge_sides, *sides[1:])
    pending.merge_sides = tuple(dict.fromkeys(sides))
    pending.reviewed = False
    _make_due(pending)


def setup_scope(folder: str) -> str:
    """Return the scope of the check that a change of config or packages calls for in a folder."""
    return f"setup {folder}"


def add_setup_change(
    pending: PendingCheck, paths: Iterable[str], configs: Mapping[str, SavedBaseline], installed_since_ns: int
) -> None:
    """Make a check due after a change of config or packages. If one is already unchecked, its baseline is kept."""
    pending.files = dict.fromkeys(paths)
    pending.earlier_configs = {**configs, **pending.earlier_configs}
    pending.installed_since_ns = pending.installed_since_ns or installed_since_ns
    pending.reviewed = False
    _make_due(pending)


def follow_move(source: PendingCheck, pending: PendingCheck, origin: str, path: str) -> None:
    """Carry what was unchecked or open in a file over to its new name."""
    if unchecked := source.files.get(origin):
        _add_file(pending, path, structs.replace(unchecked, origin=unchecked.origin or origin))
    moved = [each for each in source.findings if each.finding.path == origin]
    pending.findings += (structs.replace(each, finding=structs.replace(each.finding, path=path)) for each in moved)


def _add_file(pending: PendingCheck, path: str, baseline: SavedBaseline | None) -> None:
    candidates = [each for each in (pending.files.get(path), baseline) if each is not None]
    pending.files[path] = min(candidates, key=lambda each: each.taken_at, default=None)


def _make_due(pending: PendingCheck) -> None:
    pending.run_id, pending.cause, pending.cause_told = time.time_ns(), "", False
    pending.is_confirming = False


# A run ends.


def end_run(pending: PendingCheck, outcome: Outcome, least_score: float) -> None:
    """Record a run's outcome. A heuristic finding that scores below `least_score` is not reported."""
    pending.checked_as_of_ns = 0 if isinstance(outcome, NotChecked) else pending.run_id
    pending.run_id, heard = 0, len(pending.heard)
    match outcome:
        case NotChecked():
            pending.cause = outcome.cause
        case NotApplicable():
            pending.findings = []
        case Checked():
            _take_findings(pending, outcome, least_score)
    pending.has_shrunk = len(pending.heard) < heard
    pending.is_provisional, pending.later_baselines = isinstance(outcome, Checked) and outcome.is_provisional, {}


def _take_findings(pending: PendingCheck, run: Checked, least_score: float) -> None:
    """Replace the tracked findings with a run's, and release the baselines if the run was complete and final."""
    earlier = [*pending.findings, *pending.unconfirmed_fixes]
    is_afresh = not (pending.is_provisional or any(each.finding.halts for each in earlier))
    tracked = _carried_over(earlier, run, least_score, is_afresh=is_afresh)
    shown = {kind_of(each.finding) for each in tracked}
    gone = [each for each in earlier if kind_of(each.finding) not in shown]
    pending.unconfirmed_fixes = [each for each in gone if run.is_provisional and each.state is not FindingState.OLDER]
    halting = [each for each in tracked if each.finding.halts]
    if halting:
        # The tool gave up early. What it did not reach is still open, and still to be compared with the baselines.
        is_blocked = all(each.state is FindingState.OLDER for each in halting)
        for each in tracked:
            each.despite_obstacle = is_blocked
        tracked += (each for each in gone if not (each.finding.halts or (is_blocked and each.despite_obstacle)))
        if is_blocked:
            pending.cause = halting[0].finding.as_obstacle
    elif run.gap:
        pending.cause = run.gap
    elif not run.is_provisional:
        pending.files, pending.merge_sides = dict.fromkeys(pending.files), ()
        pending.earlier_configs, pending.installed_since_ns = {}, 0
    open_kinds = {kind_of(each.finding) for each in tracked if each.state is not FindingState.OLDER}
    pending.findings = [each for each in tracked if kind_of(each.finding) in open_kinds]


def _carried_over(
    earlier: list[TrackedFinding], run: Checked, least_score: float, *, is_afresh: bool
) -> list[TrackedFinding]:
    """Return the run's findings, each in the state that it had before, or in its initial state if it is new.

    `is_afresh` means that the run compared with the files as the previous run left them. A finding that it calls
    introduced is then new even if an open one on another line looks the same, because an edit has fixed that one.
    """
    now = [TrackedFinding(each, _first_state(each, least_score), run.may_predate) for each in run.introduced]
    now += (TrackedFinding(each, FindingState.OLDER) for each in run.older)
    pairs = pair([each.finding for each in earlier], [each.finding for each in now])
    for at, finding in enumerate(run.introduced):
        if (
            is_afresh
            and at in pairs
            and not finding.concern
            and finding.anchors[1] != earlier[pairs[at]].finding.anchors[1]
        ):
            del pairs[at]
    # An edit that we did not see may have changed all the lines around an open error. Match those by message alone.
    paired = set(pairs.values())
    lost = [at for at in range(len(earlier)) if at not in paired]
    strays = [at for at in range(len(run.introduced), len(now)) if at not in pairs]
    loose = pair(
        [earlier[at].finding for at in lost],
        [now[at].finding for at in strays],
        anywhere_in={each.finding.path for each in earlier},
    )
    for at, before in (pairs | {strays[stray]: lost[twin] for stray, twin in loose.items()}).items():
        if earlier[before].state is not FindingState.OLDER:
            now[at].state, now[at].may_predate = earlier[before].state, earlier[before].may_predate
    return now


def _first_state(finding: Finding, least_score: float) -> FindingState:
    if finding.deferred or not finding.is_worth(least_score):
        return FindingState.OLDER
    return FindingState.HELD if finding.waits_for_stop else FindingState.UNTOLD


def confirm(pending: PendingCheck) -> bool:
    """Make a check due again if its verdict is provisional. Returns whether it did."""
    if pending.due or not pending.is_provisional:
        return False
    _make_due(pending)
    pending.is_confirming = True
    return True


def set_aside(tracked: TrackedFinding) -> None:
    """Drop a hint that the agent has had before."""
    tracked.state = FindingState.OLDER


# The agent is told. Each of these returns the findings that it has now heard.


def mark_told(pending: PendingCheck) -> list[TrackedFinding]:
    """The news has reached the agent, after an edit or at a later event."""
    pending.cause_told = True
    return _hear(pending.untold, FindingState.TOLD)


def mark_sent_back(pending: PendingCheck) -> list[TrackedFinding]:
    """The agent has been refused a Stop, and given all that is open."""
    pending.cause_told = True
    return _hear(pending.open, FindingState.SENT_BACK)


def mark_let_go(pending: PendingCheck) -> list[TrackedFinding]:
    """Record that the agent has stopped and only the person was told. Untold findings stay untold."""
    pending.reviewed = pending.reviewed or not pending.due
    return _hear([each for each in pending.open if each.state is not FindingState.UNTOLD], FindingState.SENT_BACK)


def _hear(findings: list[TrackedFinding], state: FindingState) -> list[TrackedFinding]:
    for tracked in findings:
        is_guess = tracked.finding.score is not None  # a guess is told once, and then it is the agent's to weigh
        tracked.state = FindingState.OLDER if is_guess else state
    return findings


# Stop.


def reopen_for_stop(pending: PendingCheck) -> bool:
    """Make the check due again, if Stop depends on it. Returns whether it did.

    Open errors may have been fixed by a command or in another file, and a run that failed may work now.
    """
    if confirm(pending):
        return True
    if pending.due or not pending.awaits_stop:
        return False
    _make_due(pending)
    return True


def hand_over(subagents: PendingCheck, parents: PendingCheck) -> None:
    """Add a finished subagent's check to its parent's."""
    for path, baseline in subagents.files.items():
        _add_file(parents, path, baseline)
    for tracked in subagents.open:
        tracked.state = FindingState.UNTOLD
    parents.findings = [*parents.open, *subagents.findings]
    parents.unconfirmed_fixes += subagents.unconfirmed_fixes
    parents.merge_sides = parents.merge_sides or subagents.merge_sides
    parents.reviewed = False
    _make_due(parents)
