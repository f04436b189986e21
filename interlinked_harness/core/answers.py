"""What the guard decides, and what goes back to the agent."""

from enum import StrEnum
from typing import Any

from msgspec import Struct, structs

from interlinked_harness.checks.advice.habits import Visit
from interlinked_harness.core.changes.values import Writes
from interlinked_harness.core.choice import Choice
from interlinked_harness.core.config.sensitivity import Taint


class Action(Choice):
    """What a rule does when it matches, mildest first."""

    WARN = "warn"
    SOFT_BLOCK = "soft_block"
    ASK = "ask"
    BLOCK = "block"

    @property
    def strictness(self) -> int:
        return _STRICTNESS[self]


_STRICTNESS = {action: rank for rank, action in enumerate(Action)}


class Verdict(StrEnum):
    ALLOW = "allow"  # we abstain; the agent's own permission rules still apply
    ASK = "ask"
    BLOCK = "block"


class Answer(Struct, frozen=True):
    """Our answer to one event, before it takes an agent's own shape."""

    verdict: Verdict = Verdict.ALLOW
    reason: str = ""
    rule_id: str = ""
    context: tuple[str, ...] = ()  # for the model
    notices: tuple[str, ...] = ()  # for the person
    rewritten: dict[str, Any] | None = None  # the tool's whole input, to be used in place of the agent's

    def adding(self, *, context: tuple[str, ...] = (), notices: tuple[str, ...] = ()) -> "Answer":
        return structs.replace(self, context=(*context, *self.context), notices=(*self.notices, *notices))


class Target(Struct, frozen=True):
    """A file that a call is about to change."""

    path: str
    origin: str | None = None


class Step(Struct, frozen=True):
    """A call, as far as a custom rule can ask about it later."""

    tool: str
    command: str = ""
    reads: tuple[str, ...] = ()
    verifications: tuple[str, ...] = ()


class Lessons(Struct, frozen=True):
    """What later verdicts for this agent depend on."""

    facts: tuple[str, ...] = ()
    tallies: tuple[str, ...] = ()  # each goes up by one
    taints: tuple[Taint, ...] = ()
    step: Step | None = None
    visits: tuple[Visit, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.facts or self.tallies or self.taints or self.step or self.visits)


class Refusal(Struct, frozen=True):
    """A refused call, which a person can let through by its code."""

    code: str
    digest: str  # tells this exact call from any other
    rule_id: str
    subject: str


class CheckpointDue(Struct, frozen=True):
    tree: str
    reason: str
    is_routine: bool = False  # the call need not wait for it


class Ruling(Struct, frozen=True):
    """An answer to a tool call, with what must be saved before it is given."""

    answer: Answer
    targets: tuple[Target, ...] = ()
    writes: Writes = Writes.NOTHING
    trees: tuple[str, ...] = ()  # where it may write files that it does not name
    reserves: tuple[tuple[str, str], ...] = ()  # each file's tree and name
    reaches_out: bool = False  # to another machine; known only while the privacy scanner is on
    lessons: Lessons = Lessons()
    refusal: Refusal | None = None
    spends: str = ""  # the code of a one-time approval, without which this answer does not stand
    checkpoints: tuple[CheckpointDue, ...] = ()
    call_id: str = ""  # that of the call as it will run, since a rewrite changes a made-up one
    explanation: dict[str, list[str]] = {}  # the effects by kind, if they were asked for


class HookOutput(Struct, frozen=True):
    """What the hook process ends with."""

    exit_code: int = 0
    stdout: bytes = b""
    stderr: bytes = b""
