"""The answer to `interlinked doctor`, which comes through the hook as an agent's call does."""

from interlinked_harness.core.answers import HookOutput

SESSION = "interlinked doctor"
ANSWERED = "interlinked probe answered by "


def output(answerer: str, verdict: str = "") -> HookOutput:
    """Say who answered, and how. Exit code 2 refuses the call, so posing as the probe gains an agent nothing."""
    return HookOutput(2, stderr=f"{ANSWERED}{answerer} {verdict}".encode())
