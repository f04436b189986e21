"""The types for a developer's agents, and for what is exchanged with the team's server."""

from enum import StrEnum

from msgspec import Struct

from interlinked_harness.core.clock import Instant
from interlinked_harness.core.events import Agent
from interlinked_harness.core.project.processes import Process

LEASE_S = 300


class Presence(StrEnum):
    LIVE = "live"
    LOST = "lost"  # it has been silent for too long
    LEFT = "left"  # its session or its process has ended


class Member(Struct):
    """One of this developer's agents, and when it was last heard from."""

    agent: Agent
    heard: Instant
    presence: Presence = Presence.LIVE
    process: Process | None = None
    waited: Instant | None = None  # its last `wait_for_work`, until the person is told that it has stopped
    is_waiting: bool = False  # in that call right now
    is_astray: bool = False  # it has stopped calling `wait_for_work`, and the person has been told


class Lease(Struct, frozen=True):
    """A reservation of another clone's, as the server has it."""

    pattern: str
    holder: str
    until: float  # by our own clock
    is_glob: bool = False
    is_mine: bool = False  # that clone is this developer's too


class GuardEvent(Struct, frozen=True):
    """A refusal or a warning, as it is reported to the team's server."""

    at: float
    agent: str  # its short name, from `cohort.label`
    is_block: bool
    rule_id: str
    tool: str
    summary: str
    reason: str
    developer: str = ""  # filled in as it is sent
