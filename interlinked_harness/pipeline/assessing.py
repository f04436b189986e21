"""Assesses a call: works out its effects, and lets each stage judge them.

The same code runs everywhere. It starts on the daemon's event loop, moves to a thread if it has to wait for git, and to
a worker that can be killed if the input is very large.
"""

import contextlib
from collections.abc import Callable
from functools import partial

from interlinked_harness.agents.payload import read_event
from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.answers import Answer, Verdict
from interlinked_harness.core.assessment import Assessment
from interlinked_harness.core.changes.values import PlannedWrites, Writes
from interlinked_harness.core.clock import Clock
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.effects import Effects
from interlinked_harness.core.events import Event, Phase, Unreadable
from interlinked_harness.core.exchange import Exchange
from interlinked_harness.core.jobs import Job, NotChecked
from interlinked_harness.core.pace import NeedsThread, Outsized, Pace, Place
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import real_path
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.runner import Runner
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.core.situation import Situation
from interlinked_harness.core.store.store import Store
from interlinked_harness.effects.calls import effects_of
from interlinked_harness.effects.planned_writes import planned_writes
from interlinked_harness.guard.matching import Runaway
from interlinked_harness.guard.refusals import not_judged
from interlinked_harness.pipeline import shell_folders
from interlinked_harness.pipeline.pools import ASSESSMENT_POOL, AssessRequest
from interlinked_harness.pipeline.stages import STAGES, is_covered
from interlinked_harness.shell.nodes import TooComplex

DEADLINE_S = 10.0

_SPLIT_IT = "Split it into smaller calls."
_AGENT_FILES = tuple(provider.files for provider in PROVIDERS.values())


def _effects(situation: Situation) -> Effects:
    effects = effects_of(situation.event.call, situation.event.cwd, situation.pace, situation.own_file)
    for stage in STAGES:
        stage.add_effects(situation, effects)
    return effects


def assess(situation: Situation, effects: Callable[[Situation], Effects] = _effects) -> Assessment:
    """Assess a call. Raises only NeedsThread and Outsized: whatever else goes wrong stops the call."""
    event = situation.event
    give_up = partial(_not_judged, event, situation.project, situation.config, situation.store)
    if event.unreadable:
        return _unreadable(event.unreadable)
    try:
        situation.effects = effects(situation)
        return _through_the_stages(situation)
    except (NeedsThread, Outsized):
        raise
    except Unreadable as error:
        return _unreadable(str(error))
    except (TooComplex, MemoryError, RecursionError):
        return give_up("it nests or expands too far")
    except CannotRead as error:
        return give_up(excerpt(str(error)), "Try again once that is fixed.")
    except Runaway:
        return give_up("a glob in the config took too long on it")
    except Exception as error:
        return Assessment(internal_error(error))


def _not_judged(
    event: Event, project: Project, config: Config, store: Store, cause: str, advice: str = _SPLIT_IT
) -> Assessment:
    """Have the person decide on a call that the guard could not judge. If it runs, it may write anything."""
    assessment, root = not_judged(event, config, store, f"{cause}. {advice}"), str(project.root)
    if event.phase is Phase.BEFORE_TOOL and not event.by_person:
        trees = (git.tree_of(real_path(event.cwd), root) or root,) if config.enabled else ()
        assessment.writes = PlannedWrites(unnamed=Writes.ANYTHING, trees=trees, may_write=True)
    return assessment


def _through_the_stages(situation: Situation) -> Assessment:
    assessment = Assessment()
    for stage in STAGES:
        stage.assess(situation, assessment)
        # The later stages have a say only in a call that is about to run.
        if assessment.is_refused or situation.event.phase is not Phase.BEFORE_TOOL:
            return assessment
    if situation.effects.doubt and assessment.answer.verdict is Verdict.ALLOW:
        raise CannotRead(situation.effects.doubt)
    if not situation.event.by_person:  # nothing that comes of a person's command is the agent's doing
        assessment.facts, assessment.tallies = situation.new_facts, situation.new_tallies
        assessment.call_id = situation.event.call_id
        shell_folders.foresee(situation, assessment)
        assessment.writes = planned_writes(situation, partial(is_covered, situation.config))
    return assessment


def assess_here(project: Project, store: Store, clock: Clock, event: Event, config: Config) -> Assessment:
    """Assess a call on this thread, however long that takes."""
    return assess(Situation(event, project, config, store, Pace(Place.KILLABLE), _AGENT_FILES, clock.instant()))


def assess_request(request: AssessRequest, project: Project, store: Store) -> Assessment:
    """Assess a call that has been sent to a worker."""
    event = read_event(PROVIDERS[request.provider], request.event_name, request.payload, request.cwd)
    event = shell_folders.placed(event, store)
    situation = Situation(event, project, request.config, store, Pace(Place.KILLABLE), _AGENT_FILES, request.now)
    situation.is_trial = request.is_trial
    return assess(situation)


class Assessor:
    """Gets each call assessed in the cheapest place that is safe."""

    def __init__(self, project: Project, store: Store, runner: Runner, clock: Clock) -> None:
        self._project, self._store, self._runner, self._clock = project, store, runner, clock

    async def assess(self, exchange: Exchange) -> Assessment:
        # A hook has nobody to answer for it if a parser crashes or hangs, so it always uses a child process.
        # A worker decodes the payload again, so it sees what an abridged event lacks.
        if not (self._runner.outage or exchange.event.is_abridged):
            with contextlib.suppress(Outsized):
                try:
                    return self._assess_at(Place.EVENT_LOOP, exchange)
                except NeedsThread:
                    return await self._runner.in_thread(partial(self._assess_at, Place.THREAD, exchange))
        return await self.assess_in_worker(exchange)

    async def assess_in_worker(self, exchange: Exchange, *, is_trial: bool = False) -> Assessment:
        """Assess a call in a process that can be killed.

        `is_trial` marks a test from the command line, such as `interlinked harness test`, which no agent has made.
        """
        event, config, now = exchange.event, exchange.config, self._clock.instant()
        cwd = event.cwd if is_trial else str(self._project.root)  # for a payload that names none
        request = AssessRequest(event.agent.provider, event.name, exchange.payload, cwd, config, now, is_trial)
        job = Job(ASSESSMENT_POOL, request, "ruling", event.agent.key, DEADLINE_S)
        try:
            result = await self._runner.within(DEADLINE_S, self._runner.run(job))
        except TimeoutError:
            result = NotChecked(f"it took more than {DEADLINE_S:.0f} s")
        if isinstance(result, NotChecked):
            return _not_judged(event, self._project, config, self._store, result.cause)
        return result

    def _assess_at(self, place: Place, exchange: Exchange) -> Assessment:
        def effects_once(situation: Situation) -> Effects:
            if exchange.effects is None:
                exchange.effects = _effects(situation)
            return exchange.effects

        event, config, now = exchange.event, exchange.config, self._clock.instant()
        return assess(
            Situation(event, self._project, config, self._store, Pace(place), _AGENT_FILES, now), effects_once
        )


def internal_error(error: BaseException) -> Answer:
    rule_id = "harness-internal-error"
    reason = (
        f"[interlinked:{rule_id}] The guard failed on this call, so it is refused ({excerpt(repr(error))}). "
        "If this repeats, ask the person to run `interlinked harness restart`, or `interlinked disable` to pause it."
    )
    return Answer(Verdict.BLOCK, reason, rule_id)


def _unreadable(cause: str) -> Assessment:
    rule_id = "harness-unreadable-call"
    reason = f"[interlinked:{rule_id}] This call is refused because {excerpt(cause)}. Correct it and send it again."
    return Assessment(Answer(Verdict.BLOCK, reason, rule_id))
