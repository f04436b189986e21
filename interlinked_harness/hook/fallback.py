"""Answers in the hook's own process when the daemon does not: it starts a daemon, and runs the pipeline itself."""

import contextlib
import os
from pathlib import Path

from interlinked_harness.agents.payload import read_event
from interlinked_harness.agents.registry import BY_EITHER_NAME, by_route, encode
from interlinked_harness.core.answers import Answer, HookOutput
from interlinked_harness.core.clock import Clock
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.events import Event, Phase, RunShell
from interlinked_harness.core.project import git, lock, pause
from interlinked_harness.core.project.files import real_place
from interlinked_harness.core.project.locations import SOCKET_NAME, STATE_VARIABLE, Project, user_state_dir
from interlinked_harness.core.project.manifest import is_cleaned
from interlinked_harness.core.store.store import Store
from interlinked_harness.hook import daemon, relay
from interlinked_harness.hook.runner import HookRunner
from interlinked_harness.pipeline import probe
from interlinked_harness.pipeline.flow import HookRequest, Pipeline

_WAIT_AT_STOP_S = 5.0
_WAIT_FOR_A_HUNG_ONE_S = 20.0


def answer(start: str, route: str, event_name: str, payload: bytes) -> tuple[int, bytes, bytes]:
    """Answer a hook event, and return the exit code, stdout and stderr.

    `start` is the folder that the hook was started in, or empty if that is gone.
    """
    provider = by_route(route)
    if provider is None:
        return 2, b"", f"interlinked-hook: --runner must be one of {', '.join(BY_EITHER_NAME)}\n".encode()
    request = HookRequest(provider, route, event_name, payload, os.getpid(), start or "/")
    event = read_event(provider, event_name, payload, request.cwd)
    project, clock = Project(Path(real_place(relay.find_root(start or event.cwd)))), Clock()
    if paused := pause.current(project, clock.now()):
        is_shown = event.phase in (Phase.SESSION_START, Phase.PROMPT)
        return _as_tuple(encode(event, Answer(notices=(f"[interlinked] {paused.notice}",)) if is_shown else Answer()))

    state = str(user_state_dir())
    if daemon.has_its_own(project):
        # A hook that no launcher has started does not know the state folder, where the socket may be.
        is_worth_asking = STATE_VARIABLE not in os.environ and os.path.exists(project.state / SOCKET_NAME)
    else:
        git.distrust_config()
        is_worth_asking = event.agent.session != probe.SESSION and daemon.ask_the_shared_one(project)
    if is_worth_asking and (relayed := relay.exchange(str(project.root), route, event_name, payload, state)):
        return relayed

    if event.phase.can_refuse_call and event.call and isinstance(event.call.intent, RunShell):
        # If the parser cannot be loaded, the relay must see that and call the install broken, which lets a repair
        # through. In the child it would be one more refusal.
        import interlinked_harness.shell.interpreter  # noqa: F401

    store = Store(project)
    runner = HookRunner(project, store)
    pipeline = Pipeline(project, runner, clock, store)
    config = runner.complete(pipeline.config())
    if event.agent.session != probe.SESSION:
        _bring_back_the_daemon(pipeline, config, event)
        is_needed = event.phase.is_stop and pipeline.has_jobs_for(event.agent)
        may_be_there = not start or (is_needed and _comes_back(project))
        if may_be_there and (relayed := relay.exchange(str(project.root), route, event_name, payload, state)):
            return relayed

    handled = runner.complete(pipeline.handle(request))
    handled.on_delivery()
    return _as_tuple(handled.output)


def _bring_back_the_daemon(pipeline: Pipeline, config: Config, event: Event) -> None:
    """Start the daemon of a project that should have one, and tell the person that it is away."""
    project = pipeline.context.project
    if config.enabled and (project.pause_file.exists() or is_cleaned(project)):
        with contextlib.suppress(OSError):
            project.pause_file.unlink(missing_ok=True)
            daemon.restore(project)
    if not (config.enabled or project.lock_file.exists()):
        return
    daemon.heal(project)
    if event.phase in (Phase.SESSION_START, Phase.BEFORE_TOOL):
        running_here = f"The guard is running inside the hook, because {HookRunner.outage}."
        for notice in (f"{running_here} See: interlinked harness status", *config.problems):
            pipeline.announce(notice)


def _comes_back(project: Project) -> bool:
    """Wait for the daemon. Only it can run the checks, and Stop is the last chance to tell the agent."""

    def is_back() -> bool:
        daemon.heal(project)  # a hung one may have been silent for long enough by now
        return lock.holder(project) is not None and daemon.probe(project) is not None

    return daemon.wait_until(is_back, _WAIT_AT_STOP_S if lock.holder(project) is None else _WAIT_FOR_A_HUNG_ONE_S)


def _as_tuple(output: HookOutput) -> tuple[int, bytes, bytes]:
    return output.exit_code, output.stdout, output.stderr
