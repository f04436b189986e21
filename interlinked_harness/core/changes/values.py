"""The values of change tracking: a file before and after, and the calls that may be changing it."""

from enum import StrEnum

from msgspec import Struct, field

from interlinked_harness.core.events import Agent

MOST_FILES = 2_000  # the most changed files that are checked at once


class Baseline(Struct, frozen=True):
    """A file as it was before an edit."""

    content: bytes | None = None  # None when the file did not exist
    known: bool = True
    origin: str | None = None  # where the content stood, if the edit moved or copied it
    taken_at: float = 0.0
    head_stamp: int = 0  # hints whether HEAD has moved since


class SavedBaseline(Struct, frozen=True):
    """A baseline whose content is in the store, where all who need it share one copy."""

    digest: str | None = None  # None when the file did not exist
    known: bool = True
    origin: str | None = None
    taken_at: float = 0.0
    # The first release stored the size of the reflog. That equals no stamp, so git is asked.
    head_stamp: int = field(default=0, name="reflog_size")


class ReflogPlace(Struct, frozen=True):
    """An entry of a reflog. It is not known by its position, since older entries expire."""

    entry: str  # empty if the reflog had no entries
    number: int  # which of several identical entries it is, counting from the oldest


class Head(Struct, frozen=True):
    """Where a tree's HEAD stood when the tree was last seen."""

    commit: str  # empty if there is none
    stamp: int = field(name="reflog_size")  # `git.state_stamp`; the first release stored the reflog's size here
    seen_at: float = 0.0
    reflog: ReflogPlace | None = None  # where the reflog ended, if that is known
    merging: tuple[str, ...] = ()  # the sides of a merge that was not committed yet
    has_conflicts: bool = False


class FileState(Struct, frozen=True):
    """A file as it was last seen."""

    content: bytes | None = None  # None when the file did not exist
    known: bool = True  # False for one whose content was not kept
    stamp: tuple[int, ...] = ()

    def is_same_as(self, other: "FileState") -> bool:
        """Compare two states. Line endings do not count, since git may store other ones than it checks out."""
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


class Target(Struct, frozen=True):
    """A file that a call is about to change, and of which a baseline is wanted."""

    path: str
    origin: str | None = None


class PlannedWrites(Struct, frozen=True):
    """What a call would change, as far as its effects show."""

    named: tuple[str, ...] = ()  # the real paths of the files that it writes
    targets: tuple[Target, ...] = ()
    unnamed: Writes = Writes.NOTHING
    trees: tuple[str, ...] = ()  # where to look for its unnamed writes afterwards
    may_write: bool = False


class OpenCall(Struct, frozen=True):
    """A call from its before-event to its after-event."""

    agent: Agent
    call_id: str
    trees: tuple[str, ...]
    writes: Writes
    at: float
    named: tuple[str, ...] = ()
    is_late: bool = False  # it started before the scan for earlier changes had finished
    ended_at: float | None = None  # set if its after-event was answered before its changes were scanned


class Merge(Struct, frozen=True):
    """Lines of history that a merge, rebase or cherry-pick has combined."""

    sides: tuple[str, ...]  # a commit for each
    files: frozenset[str]  # those that differ from any side
    combined_files: frozenset[str]  # those that differ from every side
    left_out: int = 0  # how many more files differ, which are too many to check


class Changes(Struct, frozen=True):
    """Files that have changed, with what is known of who changed them."""

    files: dict[str, SavedBaseline]
    agents: tuple[Agent, ...]  # those to tell
    is_certain: bool  # exactly one agent can have made the change
    unnamed_by: OpenCall | None = None  # the command that certainly made the change, without naming the files
    tree: str = ""  # set for changes that a look at a tree has found
    merge: Merge | None = None  # its files are not among `files`, since nobody wrote them
