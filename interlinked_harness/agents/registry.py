"""The list of the agents that we support. Every table of agents elsewhere is derived from it."""

from importlib import import_module

from interlinked_harness.agents.provider import Provider
from interlinked_harness.core.answers import Answer, HookOutput
from interlinked_harness.core.events import Event

# Each is a module in this package that declares a `PROVIDER`. Reports list the agents in this order.
_MODULES = (
    "claude",
    "codex",
    "opencode",
    "gemini",
    "copilot",
    "pi",
    "cursor",
)

_DECLARED: list[Provider] = [import_module(f"{__package__}.{module}").PROVIDER for module in _MODULES]
PROVIDERS = {provider.name: provider for provider in _DECLARED}
BY_EITHER_NAME = PROVIDERS | {provider.runner: provider for provider in _DECLARED}
DEFAULT = PROVIDERS["claude"]  # serves a hook command that names no runner
FOLDER_VARIABLES = tuple(each.variables.project_folder for each in _DECLARED if each.variables.project_folder)


def by_route(route: str) -> Provider | None:
    """Find the agent for a route: a runner's name, with `/user` after it for a hook in the user's own settings."""
    return BY_EITHER_NAME.get(route.partition("/")[0])


def encode(event: Event, answer: Answer) -> HookOutput:
    """Put an answer into the format of the agent that sent the event."""
    return PROVIDERS[event.agent.provider].encode(event, answer)


def ends_session(provider_name: str, event_name: str) -> bool:
    """Return True if this agent sends this event when a session is over, and False for an unknown agent or event."""
    provider = PROVIDERS.get(provider_name)
    if provider is None or event_name not in provider.hooks:
        return False
    return provider.hooks[event_name].ends_session
