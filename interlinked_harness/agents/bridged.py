"""Encodes replies for a bridge, which is a script of ours inside an agent that has plugins and no hooks."""

from interlinked_harness.agents.replies import fitted, json_reply
from interlinked_harness.core.answers import Answer, HookOutput, Verdict
from interlinked_harness.core.events import Event


def encode(event: Event, answer: Answer) -> HookOutput:
    if event.phase.is_stop:
        kind = "sendBack"
    elif answer.verdict is Verdict.ASK:
        kind = "ask"
    else:
        kind = "deny"
    return json_reply(
        {
            kind: fitted(answer.reason) if answer.verdict is not Verdict.ALLOW else None,
            "input": answer.rewritten,
            "result": answer.result,
            "context": fitted(answer.context),
            "notice": fitted(answer.notices),
        }
    )
