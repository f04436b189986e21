"""Describes the events that an agent tells us of, and the phase of a turn that each belongs to."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from interlinked_harness.core.events import Phase

Payload = dict[str, Any]


class Hook(Struct, frozen=True):
    """One event that an agent tells us of. Codex trusts a hash of what is installed, so that must not change."""

    phase: Phase
    timeout_s: int
    status_message: str | None = None
    in_background: bool = False
    is_heard: bool = True  # the model gets the context in our answer, if the phase has any
    is_installed: bool = True
    only_scans: bool = False  # it brings a tool's result, so calls are guarded without it, and it fails open
    by_person: bool = False  # the person made the call, and not the model
    ends_session: bool = False


def phase_of(hooks: Mapping[str, Hook], name: str) -> Phase:
    return hooks[name].phase if name in hooks else Phase.OTHER
