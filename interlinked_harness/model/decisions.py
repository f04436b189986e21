"""What the guard decides, and what goes back to the agent."""

from enum import StrEnum

from msgspec import Struct


class Action(StrEnum):
    """What a rule does when it matches, mildest first."""

    WARN = "warn"
    SOFT_BLOCK = "soft_block"
    ASK = "ask"
    BLOCK = "block"

    @property
    def strictness(self) -> int:
        return list(Action).index(self)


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

    def adding(self, *, context: tuple[str, ...] = (), notices: tuple[str, ...] = ()) -> "Answer":
        return Answer(self.verdict, self.reason, self.rule_id, (*context, *self.context), (*self.notices, *notices))


class Target(Struct, frozen=True):
    """A file that a call is about to change."""

    path: str
    origin: str | None = None


class Ruling(Struct, frozen=True):
    """An answer to a tool call, with what must be saved before it is given."""

    answer: Answer
    targets: tuple[Target, ...] = ()
    facts: tuple[str, ...] = ()  # what later verdicts for this agent depend on


class Reply(Struct, frozen=True):
    """What the hook process ends with."""

    exit_code: int = 0
    stdout: bytes = b""
    stderr: bytes = b""
