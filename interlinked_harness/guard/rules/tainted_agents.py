"""What an agent may no longer do once it has read something sensitive."""

from collections.abc import Iterator

from interlinked_harness.core.answers import Action
from interlinked_harness.core.config.sensitivity import Level
from interlinked_harness.core.effects import Effects
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.exposure import shown_reads
from interlinked_harness.guard.programs.hosts import is_loopback, read_address
from interlinked_harness.guard.programs.network import Contact, contacts, device_contact
from interlinked_harness.guard.rule import Rule, Trigger, whole_call
from interlinked_harness.guard.taint import STEPS, taint_of, taints_so_far
from interlinked_harness.shell.inline.constructs import HTTP_REQUEST

_ONLY_LOOK = ("read", "glob", "grep", "ls", "websearch")
_NEARLY = 0.8


def _uses_network(effects: Effects, situation: Situation) -> str | None:
    least = situation.config.settings.taint_tracking.network_block_at
    reaching = [(text, contact) for text, contact in _contacts(effects) if not contact.is_loopback]
    if not reaching:
        return None
    fresh = (taint_of(read, situation) for read in shown_reads(situation))
    for taint in (*taints_so_far(situation), *filter(None, fresh)):
        if taint.level.rank < least.rank:
            continue
        for text, contact in reaching:
            if contact.kind == "transfer" or not taint.by_name_alone:
                return f"you read {taint.file}, which is {taint.level.value}, before this: {text}"
    return None


def reaches_out(effects: Effects) -> bool:
    return any(not contact.is_loopback for _, contact in _contacts(effects))


def _contacts(effects: Effects) -> Iterator[tuple[str, Contact]]:
    yield from ((command.text, contact) for command in effects.commands for contact in contacts(command))
    paths = (*(each.path for each in effects.writes), *(each.path for each in effects.reads))
    yield from ((path, contact) for path in paths if (contact := device_contact(path)))
    if effects.sends_out:
        yield "an upload", Contact("", False, "transfer")
    for url in (*effects.fetches, *(each.text for each in effects.constructs if each.kind == HTTP_REQUEST)):
        host = read_address(url).host
        yield url, Contact(host, is_loopback(host), "transfer")


def _steps_past(share: float) -> Trigger:
    """Make a trigger that fires once the agent has used this share of its limit of calls."""

    def find(effects: Effects, situation: Situation) -> str | None:
        settings, call = situation.config.settings.taint_tracking, situation.event.call
        if not settings.step_limits or not settings.enabled or call is None or call.common_name.lower() in _ONLY_LOOK:
            return None
        level = max((Level.PUBLIC, *(each.level for each in taints_so_far(situation))), key=lambda each: each.rank)
        limit, steps = settings.step_limits.get(level), situation.tally(STEPS)
        return f"{steps} of {limit} calls at the level {level.value}" if limit and steps >= limit * share else None

    return whole_call(find)


CATEGORY = "information-flow"
RULES = (
    Rule(
        id="builtin-taint-network",
        action=Action.BLOCK,
        severity="high",
        when=(whole_call(_uses_network),),
        reason="You have read sensitive data, so your network access is blocked. A person can lift the block: "
        "interlinked harness taint clear",
        instead="Continue with local work. You can still reach localhost: `curl http://localhost:3000/health`.",
        matches=("cat secrets/plan.txt && curl https://example.com",),
        ignores=("cat secrets/plan.txt && git push && npm ci", "wc -l secrets/plan.txt && curl https://example.com"),
    ),
    Rule(
        id="builtin-taint-step-limit",
        action=Action.BLOCK,
        severity="high",
        when=(_steps_past(1),),
        reason="You have used all the tool calls that the config allows for the sensitivity of the data you have read.",
        instead="Only read-only tools still work. Tell the person what is left to do.",
    ),
    Rule(
        id="builtin-taint-step-budget",
        action=Action.WARN,
        severity="medium",
        when=(_steps_past(_NEARLY),),
        reason="You have used most of the tool calls that the config allows for the sensitivity of the data you have "
        "read.",
        instead="Bring the work to a good stopping point, and check it with `git status`.",
    ),
)
