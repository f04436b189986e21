"""A working tree as it was last seen, and the calls that may be changing it."""

from enum import StrEnum

from msgspec import Struct

from interlinked_harness.core.events import Agent


class Base(Struct, frozen=True):
    commit: str  # empty if there is none
    reflog_size: int


class FileState(Struct, frozen=True):
    content: bytes | None = None  # None when the file did not exist
    known: bool = True  # False for one that was too large, or one too many, to keep
    stamp: tuple[int, ...] = ()

    def is_same_as(self, other: "FileState") -> bool:
        """Git may store other line endings than it checks out."""
        if not (self.known and other.known):
            return bool(self.stamp) and self.stamp == other.stamp
        if self.content is None or other.content is None:
            return self.content is other.content
        return self.content.replace(b"\r\n", b"\n") == other.content.replace(b"\r\n", b"\n")


class Writes(StrEnum):
    """What a call may write besides the files that it names."""

    NOTHING = "nothing"
    ANYTHING = "anything"
    CHECKOUT = "checkout"  # anything, and git may put committed content in place
    ONLY_CHECKOUT = "only checkout"
    STASH = "stash"  # anything, and git may bring back someone's earlier work

    @property
    def has_checkout(self) -> bool:
        return self not in (Writes.NOTHING, Writes.ANYTHING)


class OpenCall(Struct, frozen=True):
    agent: Agent
    call_id: str
    trees: tuple[str, ...]
    writes: Writes
    at: float
    is_expired: bool = False
