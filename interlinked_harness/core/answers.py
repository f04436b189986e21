"""The harness's decision about an event, and the reply that goes back to the agent."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Any

from msgspec import Struct, structs

from interlinked_harness.core.choice import Choice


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
    """The answer to one event, before it is encoded in the format of a particular agent."""

    verdict: Verdict = Verdict.ALLOW
    reason: str = ""
    rule_id: str = ""
    context: tuple[str, ...] = ()  # for the model
    notices: tuple[str, ...] = ()  # for the person
    rewritten: dict[str, Any] | None = None  # the tool's whole input, to be used in place of the agent's
    result: Any = None  # what the model is to get in place of the tool's result, in the same shape

    def adding(self, *, context: Iterable[str] = (), notices: Iterable[str] = ()) -> "Answer":
        return structs.replace(self, context=(*self.context, *context), notices=(*self.notices, *notices))

    def joined_with(self, later: "Answer") -> "Answer":
        """Both answers as one. If both stop the agent, this one gives the verdict and names the rule."""
        return Answer(
            verdict=later.verdict if self.verdict is Verdict.ALLOW else self.verdict,
            reason="\n".join(filter(None, (self.reason, later.reason))),
            rule_id=self.rule_id or later.rule_id,
            context=(*self.context, *later.context),
            notices=(*self.notices, *later.notices),
            rewritten=self.rewritten if later.rewritten is None else later.rewritten,
            result=self.result if later.result is None else later.result,
        )


class HookOutput(Struct, frozen=True):
    """An answer encoded for a particular agent: what the hook process prints, and its exit code."""

    exit_code: int = 0
    stdout: bytes = b""
    stderr: bytes = b""
