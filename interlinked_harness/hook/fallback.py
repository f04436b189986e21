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
from interlinked_harness.judge.ruling import failed, is_judged_afterwards
from interlinked_harness.judge.safety_net import take_checkpoints
from interlinked_harness.model.decisions import Answer
from interlinked_harness.model.events import Event, Phase
from interlinked_harness.project import lock
from interlinked_harness.project.locations import Project
from interlinked_harness.providers.payload import read_event
from interlinked_harness.providers.registry import BY_EITHER_NAME
from interlinked_harness.store import activity, approvals, debts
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
    return bool(store.recall(debts.of_agent, event.agent)) and daemon.wait_until(
        lambda: lock.holder(project) is not None and daemon.probe(project), _WAIT_AT_STOP_S
    )


def _answer(event: Event, project: Project, config: Config, store: Store) -> Answer:
    if event.phase.gates_a_call or event.phase is Phase.WORKTREE:
        return _before_call(event, project, config, store)
    ruling = rule_in_time(event, project, config) if is_judged_afterwards(event, config) else None
    unchecked = feedback.without_checks(event, config)
    try:
        told = _feedback(event, project, config, store) if unchecked is None else Feedback(unchecked)
        if event.phase is Phase.STOP:
            told = feedback.with_refusals(told, store.recall(approvals.unshown_refusals, event.agent) or [])
        if ruling:
            told = feedback.with_ruling(told, ruling)
            store.write(ledger.before_call, event, ruling, project)
        if told.needs_saving:
            store.write(feedback.delivered, event, told)
    except Exception as error:
        return feedback.broken(event, error)
    return told.answer


def _before_call(event: Event, project: Project, config: Config, store: Store) -> Answer:
    ruling = rule_in_time(event, project, config)
    if ruling.spends and not _spend(ruling.spends, store):
        return failed(LookupError("its one-time approval could not be used")).answer
    notices = take_checkpoints(ruling.checkpoints, project, config) if ruling.checkpoints else ()
    try:
        store.write(ledger.before_call, event, ruling, project)
        store.write(feedback.delivered, event, Feedback(ruling.answer, refusal=ruling.refusal))
    except StoreError:
        return feedback.without_store(event, ruling).adding(notices=notices)
    return ruling.answer.adding(notices=notices)


def _spend(code: str, store: Store) -> bool:
    with contextlib.suppress(*StoreError):
        return store.write(approvals.spend, code)
    return False


def _feedback(event: Event, project: Project, config: Config, store: Store) -> Feedback:
    if event.phase.is_stop:
        return store.read(feedback.at_stop, event, config, lambda debt: _CAUSE)
    if not event.phase.reaches_model:
        return Feedback(Answer())
    touched = store.write(ledger.after_call, event, project, config) if event.phase is Phase.AFTER_TOOL else []
    return store.read(feedback.news, event, config, {debt.key for debt in touched}, lambda debt: _CAUSE)
