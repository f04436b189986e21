"""The answer to `interlinked doctor`, which comes through the hook as an agent's call does."""

from interlinked_harness.core.answers import HookOutput, Ruling

SESSION = "interlinked doctor"
ANSWERED = "interlinked probe answered by "


def reply(by: str, ruling: Ruling | None) -> HookOutput:
    """Nothing is recorded. Exit code 2 refuses the call, so posing as the probe gains an agent nothing."""
    return HookOutput(2, stderr=f"{ANSWERED}{by} {ruling.answer.verdict if ruling else ''}".encode())
