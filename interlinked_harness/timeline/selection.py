"""Works out which steps and changes a request to undo means."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from interlinked_harness.core.events import Agent
from interlinked_harness.core.project.files import is_within
from interlinked_harness.timeline.steps import History
from interlinked_harness.timeline.trees import steps_elsewhere
from interlinked_harness.timeline.values import RESTORE, UNDO, Change, GitChange, Step, TimelineError

LATEST = ""  # in place of a session's id


class Request(NamedTuple):
    """What to undo. At most one of the first four fields is set; with none, it means an agent's latest step."""

    steps: Sequence[str] = ()
    to: str | None = None
    turn: bool = False
    session: str | None = None
    paths: Sequence[str] = ()  # absolute
    trees: Sequence[str] = ()  # the project's working trees, starting with the one in which a person has asked


class NotOwn(TimelineError):
    """An agent has asked to undo what may be someone else's work."""


def select(history: History, request: Request, caller: Agent | None) -> list[Change | GitChange]:
    """The changes to reverse. `caller` is the agent that asks, or None for a person."""
    # Another worktree's steps are undone only if they are asked for by number, by session or by path.
    is_specific = request.steps or request.session or request.paths or caller
    elsewhere = set() if is_specific else steps_elsewhere(history, request.trees)
    if request.to is None and all(step.id in elsewhere for step in history.steps.values() if step.agent):
        elsewhere = set()  # no agent has worked in this tree, so another one is meant
    if request.steps:
        changes = _changes_of(history, {step_named(history, each).id for each in request.steps}, request.paths)
    elif request.to is not None:
        last_kept = 0 if request.to.strip() == "0" else step_named(history, request.to).id
        changes = [each for each in _all_after(history, last_kept, request.paths) if each.step not in elsewhere]
    else:
        changes = _still_in_effect(history, request, caller, elsewhere)
    if not changes:
        where = " in these paths" if request.paths else ""
        raise TimelineError(f"there is nothing to undo{where}; see `interlinked timeline`")
    if caller:
        for number in sorted({change.step for change in changes}):
            _require_own(history.steps[number], caller)
    return changes


def step_named(history: History, name: str) -> Step:
    if not (name.isascii() and name.strip().isdigit() and len(name) < 20):
        raise TimelineError(f"{name!r} is not the number of a step. Paths go after `--`; see `interlinked timeline`")
    if int(name) not in history.steps:
        raise TimelineError(f"there is no step {int(name)}; see `interlinked timeline`")
    return history.steps[int(name)]


def steps_of_session(history: History, name: str, caller: Agent | None) -> list[Step]:
    """The steps of the session whose id is `name` or starts with it. `LATEST` is the caller's, or else the latest."""
    steps = [step for step in history.steps.values() if step.agent]
    sessions = [step.agent.session for step in steps if step.agent]
    if name == LATEST:
        matching = [caller.session] if caller else sessions[-1:]
    else:
        matching = [name] if name in sessions else sorted({each for each in sessions if each.startswith(name)})
        if len(matching) != 1:
            problem = f"{len(matching)} sessions start with" if matching else "no step belongs to the session"
            raise TimelineError(f"{problem} {name}; see `interlinked timeline`")
    return [step for step in steps if step.agent and step.agent.session in matching]


def _all_after(history: History, last_kept: int, paths: Sequence[str]) -> list[Change | GitChange]:
    """The changes of all later steps. If an earlier call ran alongside them, what it did meanwhile goes too."""
    changes = _changes_of(history, history.steps, paths)
    first: dict[type, int] = {}
    for change in (each for each in changes if each.step > last_kept):
        first[type(change)] = min(change.id, first.get(type(change), change.id))
    return [each for each in changes if each.id >= first.get(type(each), math.inf)]


def _still_in_effect(
    history: History, request: Request, caller: Agent | None, elsewhere: set[int]
) -> list[Change | GitChange]:
    """The changes of a session, of the latest turn or of the latest step, without those that are undone already."""
    steps = [step for step in history.steps.values() if step.agent and step.id not in elsewhere]
    if request.session or caller:
        steps = steps_of_session(history, request.session or LATEST, caller)
    elif request.session == LATEST and steps and (agent := steps[-1].agent):
        steps = steps_of_session(history, agent.session, caller)
    if request.session is None:
        live = (step for step in reversed(steps) if step.tool not in (UNDO, RESTORE))
        latest = next((step for step in live if _has_effect(history, step, request.paths)), None)
        if latest is None:
            return []
        steps = [step for step in steps if step is latest or (request.turn and _turn_of(step) == _turn_of(latest))]
    chosen = {step.id for step in steps}
    changes = _changes_of(history, chosen, request.paths)
    # A change and its undo cancel out if both are reversed.
    return [each for each in changes if each.undone_by in chosen or not history.is_undone(each)]


def _has_effect(history: History, step: Step, paths: Sequence[str]) -> bool:
    return not all(map(history.is_undone, _changes_of(history, [step.id], paths)))


def _turn_of(step: Step) -> tuple[Agent | None, int]:
    return step.agent and step.agent.parent, step.turn


def _changes_of(history: History, steps: Iterable[int], paths: Sequence[str]) -> list[Change | GitChange]:
    """With paths, only the changes to those files, and none to git's own state."""
    changes = [change for step in sorted(steps) for change in history.all_of(step)]
    if not paths:
        return changes
    return [each for each in changes if isinstance(each, Change) and any(is_within(each.path, path) for path in paths)]


def _require_own(step: Step, caller: Agent) -> None:
    if step.agent is None or step.agent.parent != caller.parent:
        raise NotOwn(f"step {step.id} is not this session's, so only a person may undo it, in their own terminal")
    if not step.is_certain:
        raise NotOwn(f"step {step.id} may include someone else's changes, so only a person may undo it")
