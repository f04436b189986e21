"""Every agent that we support."""

from interlinked_harness.providers.claude import CLAUDE
from interlinked_harness.providers.codex import CODEX

PROVIDERS = {provider.name: provider for provider in (CLAUDE, CODEX)}
BY_EITHER_NAME = PROVIDERS | {provider.runner: provider for provider in PROVIDERS.values()}
