"""Files that changed without a call naming them: finding them, and deciding whose they are."""

import sqlite3
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from interlinked_harness.checks.catalog import checks_covering
from interlinked_harness.checks.findings import Baseline
from interlinked_harness.checks.pending.table import PendingCheck
from interlinked_harness.core.changes import call_baselines, last_seen, open_calls
from interlinked_harness.core.changes.finder import MOST_FILES, ChangeFinder, TreeChanges
from interlinked_harness.core.changes.values import FileState, OpenCall, Writes
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.events import Event, Phase
from interlinked_harness.core.project.files import stamp_of
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.core.store.store import Store
from interlinked_harness.core.text import count, not_checked, printable
from interlinked_harness.judge import ledger
from interlinked_harness.team import cohort, reservations
from interlinked_harness.team.conflicts import reservable_name
from interlinked_harness.team.reserving import MOST_RESERVED

# An agent may start several calls at once. One that is any older than its next was denied, or runs in the background.
PARALLEL_S = 2.0


@dataclass
class Swept:
    due: list[PendingCheck] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    postponed: set[str] = field(default_factory=set)  # another call names them, and has not ended


def failed(cause: str) -> Swept:
    return Swept(remarks=[not_checked("files that this command changed", excerpt(cause))])


def together(parts: Iterable[Swept]) -> Swept:
    whole = Swept()
    for part in parts:
        whole.due += part.due
        whole.remarks += part.remarks
    return whole


def survey_of(tree: str, candidates: Collection[str] | None, event: Event, store: Store, config: Config) -> TreeChanges:
    """It runs git and reads files, so it belongs on a thread and outside any transaction. Raises CannotFindChanges."""
    surveyor = ChangeFinder(
        tree,
        lambda path: bool(checks_covering(path, tree, config.settings)),
        store.read(last_seen.base_of, tree),
        lambda paths: store.read(last_seen.of, tree, paths),
    )
    kinds = {call.writes for call in store.read(_calls_in_flight, event) if tree in call.trees}
    mixed = Writes.CHECKOUT if any(kind.has_checkout for kind in kinds) else Writes.ANYTHING
    return surveyor.survey(candidates, kinds.pop() if len(kinds) == 1 else mixed)


def take_in(db: sqlite3.Connection, event: Event, survey: TreeChanges, project: Project, config: Config) -> Swept:
    calls = _calls_in_flight(db, event)
    commands = [call for call in calls if survey.tree in call.trees]
    changed = _news(db, survey, commands)
    named = {path for call in calls for path in call_baselines.paths(db, call.agent, call.call_id)}
    swept = Swept(postponed=named & changed.keys())
    _remember(db, survey, {path: changed.pop(path) for path in swept.postponed})
    if not commands and event.phase is Phase.SESSION_START:
        return swept
    # A name that is not valid text can be neither stored nor shown.
    if unnameable := [path for path in changed if printable(path) != path]:
        swept.remarks.append(not_checked(count(len(unnameable), "changed file"), "the name is not printable text"))
        changed = {path: each for path, each in changed.items() if printable(path) == path}
    if len(changed) > MOST_FILES:
        cause = f"that is more than {MOST_FILES:,} at once; run `interlinked check`"
        swept.remarks.append(not_checked(f"{len(changed):,} changed files", cause))
        return swept
    if len(changed) > ledger.MOST_FILES_ONE_BY_ONE:
        swept.remarks.append(f"[interlinked] {len(changed)} files have changed, and are checked together.")
    agents = {call.agent for call in commands}
    is_certain = len(agents) == 1 and all(call.writes is not Writes.STASH for call in commands)
    if is_certain:
        _reserve(db, commands[-1], survey.tree, changed)
    for agent in agents or [event.agent]:
        swept.due += ledger.owe(db, agent, changed, project, config, meanwhile=not is_certain)
    return swept


def _reserve(db: sqlite3.Connection, call: OpenCall, tree: str, paths: Iterable[str]) -> None:
    """Late, since the command did not name them."""
    names = list(filter(None, (reservable_name(path, tree) for path in paths)))[:MOST_RESERVED]
    cohort.note_writes(db, call.agent, tree, names, time.time())
    reservations.take(db, call.agent, call.call_id, ((tree, name) for name in names), time.time())


def _calls_in_flight(db: sqlite3.Connection, event: Event) -> list[OpenCall]:
    """A call whose after-event this is was in flight, however long it took."""
    calls = open_calls.in_flight(db, time.time())
    own = open_calls.get(db, event.agent, event.call_id) if event.phase is Phase.AFTER_TOOL else None
    return [*calls, own] if own and own not in calls else calls


def _news(db: sqlite3.Connection, survey: TreeChanges, commands: list[OpenCall]) -> dict[str, Baseline]:
    if last_seen.base_of(db, survey.tree):
        # A file tool's after-event may have claimed a change while the survey was being made.
        seen = last_seen.of(db, survey.tree, survey.changed)
        claimed = {path for path in seen if path in survey.sightings and seen[path].is_same_as(survey.sightings[path])}
        return {path: baseline for path, baseline in survey.changed.items() if path not in claimed}
    # The first look at a tree finds no changes, unless it came too late for a command.
    began_ns = int(min((call.at for call in commands), default=0) * 1e9)
    stamps = {path: stamp_of(path) for path in survey.changed if commands}
    return {path: Baseline(known=False) for path, stamp in stamps.items() if stamp and stamp.changed_ns >= began_ns}


def _remember(db: sqlite3.Connection, survey: TreeChanges, postponed: dict[str, Baseline]) -> None:
    seen = survey.sightings | {path: FileState(each.content, each.known) for path, each in postponed.items()}
    if survey.is_whole:
        last_seen.forget(db, survey.tree, last_seen.of(db, survey.tree, None).keys() - seen.keys())
    last_seen.keep(db, survey.tree, seen)
    last_seen.set_base(db, survey.tree, survey.base)
