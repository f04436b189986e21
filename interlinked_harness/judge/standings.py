"""How a run's findings change what is open in a debt."""

from interlinked_harness.checks.findings import Checked, Finding
from interlinked_harness.checks.matching import kind_of, pair
from interlinked_harness.checks.pending.table import FindingState, PendingCheck, TrackedFinding


def take_in(debt: PendingCheck, run: Checked, least_score: float) -> None:
    earlier = debt.findings
    tracked = _carried_over(earlier, run, least_score)
    halting = [each for each in tracked if each.finding.halts]
    if halting:
        # The tool gave up early. What it did not reach is still open, and still to be compared with the baselines.
        is_blocked = all(each.standing is FindingState.OLDER for each in halting)
        for each in tracked:
            each.despite_obstacle = is_blocked
        seen = {kind_of(each.finding) for each in tracked}
        unreached = (each for each in earlier if not (each.finding.halts or (is_blocked and each.despite_obstacle)))
        tracked += (each for each in unreached if kind_of(each.finding) not in seen)
        if is_blocked:
            debt.cause = halting[0].finding.as_obstacle
    open_kinds = {kind_of(each.finding) for each in tracked if each.standing is not FindingState.OLDER}
    debt.findings = [each for each in tracked if kind_of(each.finding) in open_kinds]
    if not halting:
        debt.files = dict.fromkeys(debt.files)


def _carried_over(earlier: list[TrackedFinding], run: Checked, least_score: float) -> list[TrackedFinding]:
    """The run's findings, each with the standing that it had before, or else a new one."""
    now = [TrackedFinding(each, _first_standing(each, least_score), run.may_predate) for each in run.introduced]
    now += (TrackedFinding(each, FindingState.OLDER) for each in run.older)
    pairs = pair([each.finding for each in earlier], [each.finding for each in now])
    # An open error whose surroundings were all changed, by an edit that we did not see.
    paired = set(pairs.values())
    lost = [at for at in range(len(earlier)) if at not in paired]
    strays = [at for at in range(len(run.introduced), len(now)) if at not in pairs]
    loose = pair(
        [earlier[at].finding for at in lost],
        [now[at].finding for at in strays],
        anywhere_in={each.finding.path for each in earlier},
    )
    for at, before in (pairs | {strays[stray]: lost[twin] for stray, twin in loose.items()}).items():
        if earlier[before].standing is not FindingState.OLDER:
            now[at].standing, now[at].may_predate = earlier[before].standing, earlier[before].may_predate
    return now


def _first_standing(finding: Finding, least_score: float) -> FindingState:
    if finding.deferred or not finding.is_worth(least_score):
        return FindingState.OLDER
    return FindingState.HELD if finding.waits_for_stop else FindingState.UNTOLD
