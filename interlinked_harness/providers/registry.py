"""Every agent that we support."""

from interlinked_harness.model.decisions import Answer, Reply
from interlinked_harness.model.events import Event
from interlinked_harness.providers.claude import CLAUDE
from interlinked_harness.providers.codex import CODEX
from interlinked_harness.providers.copilot import COPILOT
from interlinked_harness.providers.cursor import CURSOR
from interlinked_harness.providers.gemini import GEMINI
from interlinked_harness.providers.opencode import OPENCODE
from interlinked_harness.providers.pi import PI
from interlinked_harness.providers.provider import Provider

PROVIDERS = {provider.name: provider for provider in (CLAUDE, CODEX, OPENCODE, GEMINI, COPILOT, PI, CURSOR)}
BY_EITHER_NAME = PROVIDERS | {provider.runner: provider for provider in PROVIDERS.values()}


def by_route(route: str) -> Provider | None:
    """A route is a runner's name, with `/user` after it for a hook in the user's own settings."""
    return BY_EITHER_NAME.get(route.partition("/")[0])


def encode(event: Event, answer: Answer) -> Reply:
    return PROVIDERS[event.agent.provider].encode(event, answer)
