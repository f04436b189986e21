"""Answers in the hook's own process when the daemon does not, by the same rules and saved state."""

import contextlib
import math
import os
import time
from functools import partial
from pathlib import Path

from msgspec import structs

from interlinked_harness.agents.payload import read_event
from interlinked_harness.agents.registry import BY_EITHER_NAME, by_route, encode
from interlinked_harness.checks.pending import table as debts
from interlinked_harness.core.answers import Answer, Ruling, Verdict
from interlinked_harness.core.changes import open_calls
from interlinked_harness.core.changes.finder import CannotFindChanges
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.config.source import ConfigSource, is_cleaned
from interlinked_harness.core.events import Event, Phase
from interlinked_harness.core.project import lock, pause
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.store import activity
from interlinked_harness.core.store.database import StoreError
from interlinked_harness.core.store.store import Store
from interlinked_harness.gates import enforcing as gating
from interlinked_harness.guard import approvals, tool_output
from interlinked_harness.hook import daemon, relay
from interlinked_harness.hook.bounded import rule_in_time
from interlinked_harness.judge import feedback, holding, ledger, privacy, recording, repeats, sweeps
from interlinked_harness.judge.feedback import Feedback
from interlinked_harness.judge.pairing import paired
from interlinked_harness.judge.ruling import failed, is_judged_afterwards
from interlinked_harness.judge.safety_net import take_checkpoints
from interlinked_harness.judge.sweeps import Swept
from interlinked_harness.pipeline import probe

_CAUSE = "the daemon is not answering"
_WAIT_AT_STOP_S = 5.0
_WAIT_FOR_A_HUNG_ONE_S = 20.0


def answer(start: str, route: str, announced: str, payload: bytes) -> tuple[int, bytes, bytes]:
    """`start` is empty if the folder that the hook was started in is gone."""
    began = time.time()
    provider = by_route(route)
    if provider is None:
        return 2, b"", f"interlinked-hook: --runner must be one of {', '.join(BY_EITHER_NAME)}\n".encode()
    event = read_event(provider, announced, payload, start or "/")
    project = Project(Path(os.path.realpath(relay.find_root(start or event.cwd))))
    if paused := pause.current(project, began):
        is_shown = event.phase in (Phase.SESSION_START, Phase.PROMPT)
        return structs.astuple(encode(event, Answer(notices=(f"[interlinked] {paused.notice}",) * is_shown)))
    config = ConfigSource(project).load()
    if event.agent.session == probe.SESSION:
        return structs.astuple(
            probe.reply("the hook", rule_in_time(event, project, config) if event.phase.gates_a_call else None)
        )
    if config.enabled and (project.pause_file.exists() or is_cleaned(project)):
        with contextlib.suppress(OSError):
            project.pause_file.unlink(missing_ok=True)
            daemon.restore(project)
    expects_daemon = config.enabled or project.lock_file.exists()
    if expects_daemon:
        daemon.heal(project)
    try_again = not start or (event.phase.is_stop and _is_worth_waiting(event, project, Store(project)))
    if try_again and (relayed := relay.exchange(str(project.root), route, announced, payload)):
        return relayed
    respond = partial(_recorded_answer, event, project, config, began, expects_daemon=expects_daemon)
    return structs.astuple(encode(event, repeats.once_among_hooks(event, route, project, respond)))


def _recorded_answer(event: Event, project: Project, config: Config, began: float, *, expects_daemon: bool) -> Answer:
    store = Store(project)
    given = _answer(event, project, config, store)
    if privacy.scans_call(event, Ruling(given), config) or privacy.scans_result(event, config):
        given = given.adding(context=(privacy.unscanned(_CAUSE),))
    if expects_daemon and event.phase in (Phase.SESSION_START, Phase.BEFORE_TOOL):
        notice = (
            f"[interlinked] The guard is running inside the hook, because {_CAUSE}. See: interlinked harness status"
        )
        given = given.adding(notices=(notice, *(f"[interlinked] {problem}" for problem in config.problems)))
    with contextlib.suppress(*StoreError):
        if holding.is_needed(event, given, store):
            given = store.write(holding.hold_or_release, event, given)
        took_ms = (time.time() - began) * 1000
        entry = activity.Entry(began, event, given, took_ms, False, bool(config.server), None, privacy.is_on(config))
        store.write(recording.record, [entry])
    return given


def _is_worth_waiting(event: Event, project: Project, store: Store) -> bool:
    """Only a daemon can run what is owed, and Stop is the last chance to tell the agent."""

    def is_back() -> bool:
        daemon.heal(project)  # a hung one may have been silent for long enough by now
        return lock.holder(project) is not None and daemon.probe(project) is not None

    patience_s = _WAIT_AT_STOP_S if lock.holder(project) is None else _WAIT_FOR_A_HUNG_ONE_S
    return bool(store.read_or_none(debts.of_agent, event.agent)) and daemon.wait_until(is_back, patience_s)


def _answer(event: Event, project: Project, config: Config, store: Store) -> Answer:
    if event.phase.gates_a_call or event.phase is Phase.WORKTREE:
        return _before_call(event, project, config, store)
    ruling = rule_in_time(event, project, config) if is_judged_afterwards(event, config) else None
    event = paired(event, store)
    call = store.read_or_none(open_calls.get, event.agent, event.call_id)
    spans = store.read_or_none(gating.writing_spans, event) or []
    checked = _checked(event, ruling, project, config, store)
    if gating.is_needed(event, project, config, call):
        return gating.joined(checked, gating.enforce(event, project, config, spans))
    return checked


def _checked(event: Event, ruling: Ruling | None, project: Project, config: Config, store: Store) -> Answer:
    unchecked = feedback.without_checks(event, config)
    try:
        told = _feedback(event, project, config, store) if unchecked is None else Feedback(unchecked)
        if event.phase is Phase.STOP:
            told = feedback.with_refusals(told, store.read_or_none(approvals.unshown_refusals, event.agent) or [])
        told = feedback.with_remarks(
            told, tool_output.warnings_about(tool_output.output_of(event, config), event, config)
        )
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
    if ruling.answer.verdict is not Verdict.BLOCK and gating.may_write(event, config, is_open=bool(ruling.trees)):
        gating.before_write(event, project, config, store.read_or_none(gating.writing_spans, event) or [])
    try:
        if ruling.trees:
            store.write(ledger.expire_calls, event.agent, time.time() - sweeps.PARALLEL_S, project, config)
            _sweep(ruling.trees, event, project, config, store)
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
    if event.phase.is_between_turns:
        store.write(ledger.expire_calls, event.agent, math.inf, project, config)
    if event.phase.is_stop:
        return store.read(feedback.at_stop, event, config, lambda debt: _CAUSE)
    if not event.phase.reaches_model:
        return Feedback(Answer())
    swept = Swept()
    if event.phase is Phase.AFTER_TOOL:
        call = store.read(open_calls.get, event.agent, event.call_id)
        swept = _sweep(call.trees if call else (), event, project, config, store)
        swept.due += store.write(ledger.after_call, event, project, config)
    touched = {debt.key for debt in swept.due if debt.agent == event.agent}
    return feedback.with_remarks(store.read(feedback.news, event, config, touched, lambda debt: _CAUSE), swept.remarks)


def _sweep(trees: tuple[str, ...], event: Event, project: Project, config: Config, store: Store) -> Swept:
    try:
        surveys = [sweeps.survey_of(tree, None, event, store, config) for tree in trees]
    except CannotFindChanges as error:
        return sweeps.failed(str(error))
    return sweeps.together(store.write(sweeps.take_in, event, survey, project, config) for survey in surveys)
