"""Tells agents that a person has taken back their work, so that they do not build on what is gone."""

import contextlib
import time
from collections.abc import Sequence

from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.store import queued_messages
from interlinked_harness.core.store.database import StoreError
from interlinked_harness.core.store.queued_messages import ABOUT_THE_PERSON
from interlinked_harness.core.store.store import Store
from interlinked_harness.core.text import listed
from interlinked_harness.timeline import git_undo
from interlinked_harness.timeline.planning import Plan
from interlinked_harness.timeline.steps import History
from interlinked_harness.timeline.values import UNDO, Step

_RECENT_S = 86_400
_MOST_LISTED = 8


def tell_agents(project: Project, history: History, plan: Plan, undone: Sequence[Step] = ()) -> None:
    """Queue a message for the agents whose steps were undone, and for any that have lately changed the same files."""
    now = time.time()
    files = {path for path, change in plan.files.items() if not change.is_of_a_folder}
    recent = (step for step in history.steps.values() if step.at > now - _RECENT_S)
    concerned = [*undone, *(step for step in recent if any(each.path in files for each in history.changes[step.id]))]
    agents = {agent for step in concerned if step.agent for agent in (step.agent, step.agent.parent)}
    names = [path.removeprefix(f"{project.root}/") for path in sorted(files)]
    names += (f"git's {label}" for label in git_undo.labels(plan.git))
    if not (agents and names and project.store_file.exists()):
        return
    text = (
        f"{ABOUT_THE_PERSON} undone earlier changes to {listed(names, _MOST_LISTED)}. "
        "Read the present version before you go on, and do not redo the changes unless you are asked to."
    )
    if undone and all(step.tool == UNDO for step in undone):
        text = (
            f"{ABOUT_THE_PERSON} reversed an undo, which changes {listed(names, _MOST_LISTED)} again. "
            "Read the present version before you go on."
        )
    # The undo has happened, and must not be reported as a failure.
    with contextlib.suppress(*StoreError), contextlib.closing(Store(project)) as store:
        for agent in agents:
            store.write(queued_messages.add, agent, [text], now)
