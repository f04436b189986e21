"""A developer's agents, and what developers tell each other."""

from enum import StrEnum

from msgspec import Struct

from interlinked_harness.core.clock import Instant
from interlinked_harness.core.events import Agent
from interlinked_harness.core.project.processes import Process

LEASE_S = 300


class Presence(StrEnum):
    LIVE = "live"
    LOST = "lost"
    LEFT = "left"


class Member(Struct):
    agent: Agent
    heard: Instant
    presence: Presence = Presence.LIVE
    process: Process | None = None
    waited: Instant | None = None  # its last `wait_for_work`, until the person is told that it has stopped
    is_waiting: bool = False  # in that call right now
    is_astray: bool = False  # the person has been told


class Lease(Struct, frozen=True):
    """A reservation of another clone's, as the server has it."""

    pattern: str
    holder: str
    until: float  # by our own clock
    is_glob: bool = False
    is_mine: bool = False  # that clone is this developer's too


class GuardEvent(Struct, frozen=True):
    at: float
    agent: str  # its kind and the start of its session
    is_block: bool
    rule_id: str
    tool: str
    summary: str
    reason: str
    developer: str = ""  # filled in as it is sent
