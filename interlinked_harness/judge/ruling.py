"""The verdict on a tool call. The daemon, its guard pool and a hook without a daemon all come here."""

from collections.abc import Iterator

from msgspec import Struct, structs

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.checkpoints.triggers import checkpoints_due
from interlinked_harness.checks.advice.advising import advice_for
from interlinked_harness.checks.bad_writes import refusal_of_writes
from interlinked_harness.checks.catalog import checks_covering
from interlinked_harness.core.answers import Action, Answer, Lessons, Ruling, Target, Verdict
from interlinked_harness.core.config.policy import Moment
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.effects import UNKNOWN, Effects
from interlinked_harness.core.events import Event, Phase, Unreadable
from interlinked_harness.core.pace import NeedsThread, Outsized, Pace, Place
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import real_path
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.core.situation import Situation
from interlinked_harness.core.store.store import Store
from interlinked_harness.core.text import not_checked
from interlinked_harness.effects.calls import effects_of, explained
from interlinked_harness.effects.unnamed_writes import unnamed_writes
from interlinked_harness.guard.evaluate import Judgement, evaluate, evaluate_afterwards
from interlinked_harness.guard.matching import Runaway
from interlinked_harness.guard.refusals import stopped
from interlinked_harness.guard.remembering import lessons_of
from interlinked_harness.guard.rewrites import apply_rewrites
from interlinked_harness.guard.rules.tainted_agents import reaches_out
from interlinked_harness.shell.nodes import TooComplex
from interlinked_harness.team.reserving import to_reserve

DEADLINE_S = 10.0

_AGENT_FILES = tuple(provider.files for provider in PROVIDERS.values())


class RulingRequest(Struct, frozen=True):
    """An outsized call, on its way to the guard pool."""

    provider: str
    event_name: str
    payload: bytes
    config: Config


def is_judged_afterwards(event: Event, config: Config) -> bool:
    rules = config.settings.rules if event.phase is Phase.AFTER_TOOL and not event.unreadable else ()
    return any(rule.enabled and rule.trigger is not Moment.BEFORE for rule in rules)


def rule_on(
    event: Event, project: Project, config: Config, store: Store, place: Place, *, explains: bool = False
) -> Ruling:
    """Raises only NeedsThread and Outsized. Whatever else goes wrong refuses the call."""
    if event.unreadable:
        return _unreadable(event.unreadable)
    situation = Situation(event, project, config, store, Pace(place), _AGENT_FILES)
    try:
        situation.effects = effects_of(event.call, event.cwd, situation.pace, situation.own_file)
        ruling = (
            _afterwards(situation)
            if event.phase is Phase.AFTER_TOOL
            else _beforehand(situation, config.enabled and not explains)
        )
        return structs.replace(ruling, explanation=explained(situation.effects)) if explains else ruling
    except (NeedsThread, Outsized):
        raise
    except Unreadable as error:
        return _unreadable(str(error))
    except (TooComplex, MemoryError, RecursionError):
        return unjudged(event, config, store, "it nests or expands too far")
    except Runaway:
        return unjudged(event, config, store, "a glob in the config took too long on it")
    except Exception as error:
        return failed(error)


def _beforehand(situation: Situation, advises: bool) -> Ruling:
    event = situation.event
    judgement = evaluate(situation)
    if event.phase is Phase.BEFORE_TOOL and not judgement.having(Action.BLOCK) and not event.by_person:
        situation = apply_rewrites(situation, judgement)
    stop = judgement.stop
    if stop and stop.action is Action.SOFT_BLOCK:
        attempts = tuple(hit.fact for hit in judgement.having(Action.SOFT_BLOCK))
        return Ruling(Answer(Verdict.BLOCK, stop.message, stop.rule.id), lessons=Lessons(attempts))
    if stop:
        answer = Answer(Verdict.ASK if stop.action is Action.ASK else Verdict.BLOCK, stop.message, stop.rule.id)
        ruling = stopped(answer, event, situation.config, situation.store, situation.effects)
    elif event.phase is Phase.BEFORE_TOOL and (refusal := refusal_of_writes(situation)):
        ruling = stopped(refusal, event, situation.config, situation.store, situation.effects)
    else:
        ruling = _warning(judgement, situation)
    if ruling.answer.verdict is Verdict.BLOCK:
        return ruling
    if event.phase is Phase.WORKTREE:
        reason = "[interlinked] Worktrees are allowed, but the hook that stops them is still installed. "
        return Ruling(Answer(Verdict.BLOCK, f"{reason}A person can remove it: interlinked enable"))
    if event.phase is Phase.PERMISSION:  # the call has been judged once already, and the person is about to be asked
        return Ruling(Answer())
    checkpoints = checkpoints_due(situation, is_risky=judgement.is_excepted or stop is not None)
    if event.by_person:  # nothing that comes of it is the agent's doing
        answer = structs.replace(ruling.answer, context=(), notices=ruling.answer.context)
        return Ruling(answer, spends=ruling.spends, checkpoints=checkpoints)
    call = situation.event.call
    writes, trees = unnamed_writes(situation)
    guards_facts = len(situation.new_facts)
    advice = (
        _advice(situation, may_write=bool(trees)) if advises and ruling.answer.verdict is Verdict.ALLOW else Answer()
    )
    if advice.verdict is Verdict.BLOCK:
        return Ruling(advice, lessons=Lessons(tuple(situation.new_facts[guards_facts:])))
    return Ruling(
        structs.replace(
            ruling.answer,
            context=(*ruling.answer.context, *advice.context),
            rewritten=dict(call.arguments) if call and call is not event.call else None,
        ),
        targets=tuple(targets_of(situation.effects, situation.project, situation.config)),
        writes=writes,
        trees=trees,
        reserves=to_reserve(situation),
        reaches_out=situation.config.settings.content_scanner.enabled and reaches_out(situation.effects),
        lessons=lessons_of(situation),
        spends=ruling.spends,
        checkpoints=checkpoints,
        call_id=situation.event.call_id,
    )


def _advice(situation: Situation, may_write: bool) -> Answer:
    """The call has been judged by now, so a fault here must not refuse it."""
    try:
        return advice_for(situation, may_write=may_write)
    except (NeedsThread, Outsized):
        raise
    except Exception as error:
        is_about_files = bool(situation.effects.writes)
        return Answer(context=(not_checked("advice before this edit", excerpt(repr(error))),) * is_about_files)


def _warning(judgement: Judgement, situation: Situation) -> Ruling:
    warnings = judgement.having(Action.WARN)
    situation.new_facts += (hit.fact for hit in warnings if not hit.rule.repeats)
    return Ruling(
        Answer(rule_id=warnings[0].rule.id if warnings else "", context=tuple(hit.message for hit in warnings))
    )


def _afterwards(situation: Situation) -> Ruling:
    """The call has run, so any action can only tell the agent."""
    hits = evaluate_afterwards(situation).hits
    answer = Answer(rule_id=hits[0].rule.id if hits else "", context=tuple(hit.message for hit in hits))
    return Ruling(answer, lessons=Lessons(tuple(hit.fact for hit in hits)))


def targets_of(effects: Effects, project: Project, config: Config) -> Iterator[Target]:
    """The files that the call would change and some check covers."""

    def in_project(path: str) -> str | None:
        real = real_path(path)
        tree = None if UNKNOWN in path else git.tree_of(real, str(project.root))
        return real if tree and checks_covering(real, tree, config.settings) else None

    changes = [(write.path, write.origin) for write in effects.writes]
    changes += [(each.path, None) for each in effects.deletes if each.pattern is None and not each.remote]
    origins = {path: origin for path, origin in changes if origin}
    for path, origin in (dict(changes) | origins if config.enabled else {}).items():
        if target := in_project(path):
            source = in_project(origin) if origin else None
            yield Target(target, source)
            if source:
                yield Target(source)


def unjudged(event: Event, config: Config, store: Store, cause: str) -> Ruling:
    rule_id = "harness-not-judged"
    reason = f"[interlinked:{rule_id}] This call could not be judged: {cause}. Split it into smaller calls."
    return stopped(Answer(Verdict.ASK, reason, rule_id), event, config, store, Effects())


def failed(error: BaseException) -> Ruling:
    rule_id = "harness-internal-error"
    reason = (
        f"[interlinked:{rule_id}] The guard failed on this call, so it is refused ({excerpt(repr(error))}). "
        "If that goes on, ask the person to run `interlinked harness restart`, or `interlinked disable` to pause it."
    )
    return Ruling(Answer(Verdict.BLOCK, reason, rule_id))


def _unreadable(cause: str) -> Ruling:
    rule_id = "harness-unreadable-call"
    reason = f"[interlinked:{rule_id}] This call is refused because {excerpt(cause)}. Correct it and send it again."
    return Ruling(Answer(Verdict.BLOCK, reason, rule_id))
