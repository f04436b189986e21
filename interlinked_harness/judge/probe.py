"""The answer to `interlinked doctor`, which comes through the hook as an agent's call does."""

from interlinked_harness.model.decisions import Reply, Ruling

SESSION = "interlinked doctor"
ANSWERED = "interlinked probe answered by "


def reply(by: str, ruling: Ruling | None) -> Reply:
    """Nothing is recorded. Exit code 2 refuses the call, so posing as the probe gains an agent nothing."""
    return Reply(2, stderr=f"{ANSWERED}{by} {ruling.answer.verdict if ruling else ''}".encode())
