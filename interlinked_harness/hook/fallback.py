"""Answers in the hook's own process when the daemon does not, by the same rules and saved state."""

import contextlib
import os
import time
from pathlib import Path

from interlinked_harness.config.schema import Config
from interlinked_harness.config.source import ConfigSource
from interlinked_harness.hook import daemon, relay
from interlinked_harness.hook.bounded import rule_in_time
from interlinked_harness.judge import feedback, ledger
from interlinked_harness.judge.feedback import Feedback
from interlinked_harness.model.decisions import Answer
from interlinked_harness.model.events import Event, Phase
from interlinked_harness.project import lock
from interlinked_harness.project.locations import Project
from interlinked_harness.providers.payload import read_event
from interlinked_harness.providers.registry import BY_EITHER_NAME
from interlinked_harness.store import activity, debts
from interlinked_harness.store.database import StoreError
from interlinked_harness.store.store import Store

_CAUSE = "the daemon is not answering"
_WAIT_AT_STOP_S = 5.0


def answer(start: str, runner: str, announced: str, payload: bytes) -> tuple[int, bytes, bytes]:
    """`start` is empty if the folder that the hook was started in is gone."""
    began = time.time()
    provider = BY_EITHER_NAME.get(runner)
    if provider is None:
        return 2, b"", f"interlinked-hook: --runner must be one of {', '.join(BY_EITHER_NAME)}\n".encode()
    event = read_event(provider, announced, payload, start or "/")
    project = Project(Path(os.path.realpath(relay.find_root(start or event.cwd))))
    if project.pause_file.exists():
        notices = ("[interlinked] Paused: nothing is guarded or checked. To resume: interlinked enable",)
        reply = provider.encode(event, Answer(notices=notices if event.phase is Phase.SESSION_START else ()))
        return reply.exit_code, reply.stdout, reply.stderr
    config = ConfigSource(project).load()
    expects_daemon = config.enabled or project.lock_file.exists()
    if expects_daemon:
        daemon.heal(project)
    store = Store(project)
    try_again = not start or (event.phase.is_stop and _is_worth_waiting(event, project, store))
    if try_again and (relayed := relay.exchange(str(project.root), runner, announced, payload)):
        return relayed
    given = _answer(event, project, config, store)
    if expects_daemon and event.phase in (Phase.SESSION_START, Phase.BEFORE_TOOL):
        notice = (
            f"[interlinked] The guard is running inside the hook, because {_CAUSE}. See: interlinked harness status"
        )
        given = given.adding(notices=(notice, *(f"[interlinked] {problem}" for problem in config.problems)))
    with contextlib.suppress(*StoreError):
        store.write(
            activity.record, [activity.Entry(began, event, given, (time.time() - began) * 1000, by_daemon=False)]
        )
    reply = provider.encode(event, given)
    return reply.exit_code, reply.stdout, reply.stderr


def _is_worth_waiting(event: Event, project: Project, store: Store) -> bool:
    """Only a daemon can run what is owed, and Stop is the last chance to tell the agent."""
    return store.holds(lambda db: bool(debts.of_agent(db, event.agent))) and daemon.wait_until(
        lambda: lock.holder(project) is not None and daemon.probe(project), _WAIT_AT_STOP_S
    )


def _answer(event: Event, project: Project, config: Config, store: Store) -> Answer:
    if event.phase.gates_a_call or event.phase is Phase.WORKTREE:
        ruling = rule_in_time(event, project, config)
        try:
            store.write(ledger.before_call, event, ruling, project)
        except StoreError:
            return feedback.without_baselines(event, ruling)
        return ruling.answer
    if (unchecked := feedback.without_checks(event, config)) is not None:
        return unchecked
    try:
        told = _feedback(event, project, config, store)
        store.write(feedback.delivered, event, told)
    except Exception as error:
        return feedback.broken(event, error)
    return told.answer


def _feedback(event: Event, project: Project, config: Config, store: Store) -> Feedback:
    if event.phase.is_stop:
        return store.read(feedback.at_stop, event, config, lambda debt: _CAUSE)
    if not event.phase.reaches_model:
        return Feedback(Answer())
    touched = store.write(ledger.after_call, event, project, config) if event.phase is Phase.AFTER_TOOL else []
    return store.read(feedback.news, event, config, {debt.key for debt in touched}, lambda debt: _CAUSE)
