"""A developer's agents, and what developers tell each other."""

from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from interlinked_harness.core.events import Agent

LEASE_S = 300


class Instant(NamedTuple):
    wall: float
    awake: float  # the monotonic clock, which stands still while the machine sleeps

    def since(self, earlier: "Instant") -> float:
        """Seconds spent awake. After a reboot the wall clock is all that there is to go by."""
        wall, awake = self.wall - earlier.wall, self.awake - earlier.awake
        return wall if awake < 0 else min(wall, awake)


class Process(NamedTuple):
    pid: int
    started_at: float


class Presence(StrEnum):
    LIVE = "live"
    LOST = "lost"
    LEFT = "left"


class Member(Struct):
    agent: Agent
    heard: Instant
    presence: Presence = Presence.LIVE
    calls: list[str] = []  # in flight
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
