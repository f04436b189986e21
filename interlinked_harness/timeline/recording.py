"""Records calls in the timeline: what stood before each, and what it changed."""

import contextlib
import os
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from interlinked_harness.core.changes.open_calls import PARALLEL_S
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.events import Agent
from interlinked_harness.core.project.files import is_within
from interlinked_harness.core.project.locations import Project
from interlinked_harness.timeline import (
    calls,
    checkpoints,
    databases,
    git_state,
    inventory,
    moving,
    pruning,
    saving,
    steps,
)
from interlinked_harness.timeline.calls import Call
from interlinked_harness.timeline.copying import NotSaved
from interlinked_harness.timeline.forgetting import FORGOTTEN
from interlinked_harness.timeline.inventory import Row
from interlinked_harness.timeline.looking import Looker, places_for
from interlinked_harness.timeline.plans import CallEnd, CallPlan
from interlinked_harness.timeline.storage import Storage

_PATIENCE_S = 5.0


class Begun(NamedTuple):
    unsaved: dict[str, str]  # each file that the call would destroy for good, with the cause
    has_work: bool  # files are waiting to be copied, or it is time to prune
    git_problem: str


class Recorder:
    """Records calls in the timeline. Use it on one thread.

    Its methods raise TimelineError. Most return True if files are waiting to be copied or it is time to prune.
    """

    def __init__(self, project: Project, *, stays: bool) -> None:
        self._storage = Storage(project)
        self._looker = Looker(self._storage, watches=stays)

    def begin(self, config: Config, call: Call, plan: CallPlan, deadline: float, *, is_persons: bool) -> Begun:
        """Record what has changed since the last look, open the call, and save the files that it names."""
        storage = self._storage
        due_trees = [os.fsdecode(tree) for tree in plan.checkpoint_trees]
        trees = [*call.trees, *due_trees]
        with self._locked(deadline - time.monotonic()), storage.transaction():
            open_calls = calls.load(storage)
            own = _own(open_calls, call.agent)
            overdue = [each for each in own if each.at < call.at - PARALLEL_S or each.id == call.id]
            self._look_and_expire(config, open_calls, overdue, trees, call)
            if call.agent and not is_persons:
                call.places = places_for(storage, config, call.trees) if call.trees else []
                call.turn = steps.turn_of(storage, call.agent, call.at)
                calls.save(storage, call)
            git_problem = self._looker.git_problem if trees else ""
            if plan.prunes_git:
                git_problem = self._keep_unpushed(call.trees) or git_problem
            rows = self._unsaved_within((*plan.overwritten, *plan.removed))
            reason = f"at edit {plan.routine_edit} of a session" if plan.routine_edit else f"before {call.subject}"
            for tree in due_trees:
                checkpoints.mark(storage, tree, reason)
            has_work = bool(trees) and self._has_work(config)
        return Begun(self._save_named(config, plan, rows, deadline) if rows else {}, has_work, git_problem)

    def end(self, config: Config, agent: Agent, call_id: str, started_at: float, notes: CallEnd) -> bool:
        """Record what a call has changed. It cannot have run before `started_at`."""
        storage = self._storage
        with self._locked(), storage.transaction():
            open_calls = calls.load(storage)
            call = next((each for each in open_calls if each.id == call_id and each.agent == agent), None)
            if call is None:
                return False
            calls.disown_what_came_before(storage, call, started_at)
            self._looker.look(config, open_calls, call.places, named=call.named, ending=call)
            calls.end(storage, call)
            notes.first_change, notes.began_at = steps.first_change_of(storage, call.step), call.at
            return self._has_work(config)

    def note_question(self, agent: Agent) -> bool:
        """Note that the agent's latest call is waiting for a person, who may decline it."""
        with self._locked():
            for call in _own(calls.load(self._storage), agent)[-1:]:
                call.may_be_declined = True
                calls.save(self._storage, call)
        return False

    def look_while_waiting(self, config: Config) -> bool:
        """Look at what the calls that wait for a person would change. Returns whether any still does."""
        with self._locked():
            open_calls = calls.load(self._storage)
            waiting = [each for each in calls.in_flight(open_calls, time.time()) if each.may_be_declined]
            places, named = (
                [each for call in waiting for each in call.places],
                [each for call in waiting for each in call.named],
            )
            self._looker.look(config, open_calls, set(places), named=named, is_thorough=False)
            return bool(waiting)

    def drop(self, call: Call) -> None:
        """Forget a call that has been refused after all."""
        with self._locked():
            calls.remove(self._storage, call)

    def between_turns(self, config: Config, agent: Agent, *, begins: bool) -> bool:
        """Give up on the agent's calls that have had no after-event, and count a turn that `begins`."""
        storage, now = self._storage, time.time()
        with self._locked(), storage.transaction():
            open_calls = calls.load(storage)
            calls.drop_old(storage, open_calls, now, is_between_turns_of=agent)
            self._look_and_expire(config, open_calls, _own(open_calls, agent), [], None)
            if begins:
                steps.begin_turn(storage, agent, now)
            return self._has_work(config)

    def look_afresh(self, config: Config) -> bool:
        """Scan the whole project, and decide anew what is left out and what is too large."""
        storage = self._storage
        self._looker.close()
        with self._locked():
            self._looker.look(config, calls.load(storage), places_for(storage, config, [storage.root]))
            inventory.reconsider_unsaved(storage, keeping=FORGOTTEN)
            return self._has_work(config)

    def close(self) -> None:
        self._looker.close()
        self._storage.close()

    @contextlib.contextmanager
    def _locked(self, patience_s: float = _PATIENCE_S) -> Iterator[None]:
        moving.adopt_history(self._storage)
        try:
            with self._storage.locked(max(patience_s, 0.1)):
                yield
        except BaseException:
            self._looker.close()  # a look may have consumed inotify events without storing them
            raise

    def _look_and_expire(
        self, config: Config, open_calls: list[Call], overdue: list[Call], trees: list[str], coming: Call | None
    ) -> None:
        """Look in these trees, or else only where that is quick. An overdue call gets what it has changed so far."""
        storage = self._storage
        trees = [*trees, *(tree for each in overdue for tree in each.trees)]
        named = [path for each in (*overdue, *filter(None, [coming])) for path in each.named]
        places, moved = places_for(storage, config, trees or [storage.root]), coming.moved if coming else []
        self._looker.look(config, open_calls, places, named=named, exactly=moved, is_thorough=bool(trees))
        for each in overdue:
            calls.expire(storage, each)

    def _keep_unpushed(self, trees: list[str]) -> str:
        """Save the commits that no remote has. Returns the cause if that fails, and otherwise ""."""
        try:
            for git_dir in {each for tree in trees for each in git_state.git_dirs_of(tree)}:
                git_state.keep_unpushed(self._storage, git_dir)
        except CannotRead as error:
            return str(error)
        return ""

    def _unsaved_within(self, tops: Iterable[bytes]) -> dict[str, Row]:
        rows: dict[str, Row] = {}
        for top in tops:
            rows |= inventory.unsaved_within(self._storage, databases.owner_of(os.fsdecode(top)))
        return rows

    def _save_named(self, config: Config, plan: CallPlan, rows: dict[str, Row], deadline: float) -> dict[str, str]:
        """Save these files, and return those that could not be saved and would be lost."""
        overwritten = {os.fsdecode(path) for path in plan.overwritten}
        taken = saving.take_named(self._storage, rows, rows.keys() - overwritten, config.settings.timeline, deadline)
        with self._locked():
            saving.keep(self._storage, rows, taken)
        at_risk = {
            databases.owner_of(os.fsdecode(each)) for each in {*plan.overwritten, *plan.removed} - {*plan.harmless}
        }
        return {
            path: str(result)
            for path, result in taken.items()
            if isinstance(result, NotSaved) and (path in at_risk or any(is_within(path, top) for top in at_risk))
        }

    def _has_work(self, config: Config) -> bool:
        storage = self._storage
        return bool(inventory.waiting(storage, 1)) or pruning.is_due(storage, config.settings.timeline, time.time())


def _own(open_calls: Iterable[Call], agent: Agent | None) -> list[Call]:
    return [each for each in open_calls if each.agent == agent and not each.is_expired and each.id != calls.OUR_OWN]
