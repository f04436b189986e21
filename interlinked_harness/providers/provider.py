"""What the rest of the harness knows about an agent."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from interlinked_harness.model.decisions import Answer, Reply
from interlinked_harness.model.events import AgentFiles, Event, Intent, Phase, ToolCall

Payload = dict[str, Any]


@dataclass(frozen=True)
class Hook:
    """One event that we install a hook for. Codex trusts a hash of these values, so they must not change."""

    phase: Phase
    timeout_s: int
    status_message: str | None = None
    in_background: bool = False


class Installed(NamedTuple):
    """One of our hooks, as an agent's settings file has it."""

    event: str
    group_at: int
    handler_at: int
    matcher: object
    handler: Payload


@dataclass(frozen=True)
class Provider:
    name: str
    runner: str  # its name in the hook command
    title: str
    hooks: Mapping[str, Hook]
    settings_file: str
    files: AgentFiles
    signs_of_use: tuple[str, ...]  # in the project or the home folder
    read_tools: tuple[str, ...]  # still allowed when the install is broken
    can_ask: bool
    can_rewrite: Callable[[ToolCall], bool]
    after_enable: str
    intent_of: Callable[[str, Any], Intent | None]  # from a tool's name and input
    decode: Callable[[Payload, str], Event]
    encode: Callable[[Event, Answer], Reply]
    settings_warnings: Callable[[Payload], list[str]]
    distrust: Callable[[Path, list[Installed]], str]  # why it would skip them in this project, and then what to do
