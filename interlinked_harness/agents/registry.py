"""Every agent that we support."""

from interlinked_harness.agents.claude import CLAUDE
from interlinked_harness.agents.codex import CODEX
from interlinked_harness.agents.copilot import COPILOT
from interlinked_harness.agents.cursor import CURSOR
from interlinked_harness.agents.gemini import GEMINI
from interlinked_harness.agents.opencode import OPENCODE
from interlinked_harness.agents.pi import PI
from interlinked_harness.agents.provider import Provider
from interlinked_harness.core.answers import Answer, HookOutput
from interlinked_harness.core.events import Event

PROVIDERS = {provider.name: provider for provider in (CLAUDE, CODEX, OPENCODE, GEMINI, COPILOT, PI, CURSOR)}
BY_EITHER_NAME = PROVIDERS | {provider.runner: provider for provider in PROVIDERS.values()}


def by_route(route: str) -> Provider | None:
    """A route is a runner's name, with `/user` after it for a hook in the user's own settings."""
    return BY_EITHER_NAME.get(route.partition("/")[0])


def encode(event: Event, answer: Answer) -> HookOutput:
    return PROVIDERS[event.agent.provider].encode(event, answer)
