"""The verdict on a tool call. The daemon, its guard pool and a hook without a daemon all come here."""

import os
from collections.abc import Iterator
from dataclasses import replace

from msgspec import Struct, structs

from interlinked_harness.checks.catalog import checks_covering
from interlinked_harness.config.schema import Config
from interlinked_harness.guard.effects import effects_of
from interlinked_harness.guard.evaluate import evaluate
from interlinked_harness.guard.situation import Situation
from interlinked_harness.model.decisions import Answer, Ruling, Target, Verdict
from interlinked_harness.model.effects import UNKNOWN, Effects
from interlinked_harness.model.events import Event, Phase, Unreadable
from interlinked_harness.model.pace import NeedsThread, Outsized, Pace, Place
from interlinked_harness.project import git
from interlinked_harness.project.locations import Project
from interlinked_harness.providers.registry import PROVIDERS
from interlinked_harness.secrets.redact import excerpt
from interlinked_harness.shell.nodes import TooComplex
from interlinked_harness.store import facts
from interlinked_harness.store.store import Store

DEADLINE_S = 10.0


class RulingRequest(Struct, frozen=True):
    """An outsized call, on its way to the guard pool."""

    provider: str
    event_name: str
    payload: bytes
    config: Config


def rule_on(event: Event, project: Project, config: Config, store: Store, place: Place) -> Ruling:
    """Raises only NeedsThread and Outsized. Whatever else goes wrong refuses the call."""
    if event.unreadable:
        return _unreadable(event.unreadable)
    situation = Situation(
        root=str(project.root),
        home=os.path.realpath(os.path.expanduser("~")),
        config=config,
        agent=event.agent,
        pace=Pace(place),
        recalls=lambda fact: store.holds(facts.recalls, event.agent, fact),
    )
    try:
        effects = effects_of(event.call, event.cwd, situation.pace, situation.own_file)
        ruling = evaluate(replace(situation, effects=effects))
        if ruling.answer.verdict is not Verdict.BLOCK and config.enabled:
            ruling = structs.replace(ruling, targets=tuple(targets_of(effects, project, config)))
    except (NeedsThread, Outsized):
        raise
    except Unreadable as error:
        return _unreadable(str(error))
    except (TooComplex, MemoryError, RecursionError):
        return unjudged(event, config, "it nests or expands too far")
    except Exception as error:
        return failed(error)
    return _for_the_event(ruling, event, config)


def targets_of(effects: Effects, project: Project, config: Config) -> Iterator[Target]:
    """The files that the call would change and some check covers."""

    def in_project(path: str) -> str | None:
        real = os.path.realpath(path)
        tree = None if UNKNOWN in path else git.tree_of(real, str(project.root))
        return real if tree and checks_covering(real, tree, config.settings) else None

    changes = [(write.path, write.origin) for write in effects.writes]
    changes += [(each.path, None) for each in effects.deletes if each.pattern is None and not each.remote]
    for path, origin in dict(changes).items():
        if target := in_project(path):
            source = in_project(origin) if origin else None
            yield Target(target, source)
            if source:
                yield Target(source)


def unjudged(event: Event, config: Config, cause: str) -> Ruling:
    rule_id = "harness-not-judged"
    reason = f"[interlinked:{rule_id}] This call could not be judged: {cause}. Split it into smaller calls."
    return _for_the_event(Ruling(Answer(Verdict.ASK, reason, rule_id)), event, config)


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


def _for_the_event(ruling: Ruling, event: Event, config: Config) -> Ruling:
    answer = ruling.answer
    if event.phase is Phase.WORKTREE and answer.verdict is not Verdict.BLOCK:
        reason = "[interlinked] Worktrees are allowed, but the hook that stops them is still installed. "
        return Ruling(Answer(Verdict.BLOCK, f"{reason}A person can remove it: interlinked enable"))
    if event.phase is Phase.PERMISSION:  # the call has been judged once already, and the person is about to be asked
        return Ruling(answer if answer.verdict is Verdict.BLOCK else Answer())
    can_ask = PROVIDERS[event.agent.provider].can_ask and config.settings.ask_mode == "ask"
    if answer.verdict is Verdict.ASK and not can_ask:
        reason = f"{answer.reason}\nThis needs a person, who cannot be asked here. They can run it themselves."
        return Ruling(Answer(Verdict.BLOCK, reason, answer.rule_id))
    return ruling
