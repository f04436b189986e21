"""What the timeline notes about a call while it is judged."""

from msgspec import Struct


class CallPlan(Struct):
    """What to save before a call, and where to look after it.

    Paths are bytes, since this may come from another process and a file's name need not be UTF-8.
    """

    is_followed: bool = False  # the call may change something that the timeline follows
    named: list[bytes] = []  # all that it writes, deletes or moves
    overwritten: list[bytes] = []  # existing files that it changes in place
    removed: list[bytes] = []  # existing files and folders that it deletes or moves away
    moved: list[bytes] = []  # files that it moves, which are followed even from a folder that is left out
    harmless: list[bytes] = []  # overwritten or removed files that need no question if they cannot be saved
    trees: list[bytes] = []  # where it may change what it does not name
    own_commands: list[list[bytes]] = []  # the arguments of each `interlinked` that it runs
    git_use: int = 0  # a `GitUse`
    prunes_git: bool = False  # it could drop commits and erase them in one go
    checkpoint_trees: list[bytes] = []
    writes_credentials: bool = False  # its own text may then hold one that no pattern would recognise
    routine_edit: int = 0  # if the checkpoint is a routine one, the number of this edit


class CallEnd(Struct):
    """What the timeline notes about a call that has ended."""

    first_change: int = 0  # the id of the first that it made, if it made any
    began_at: float = 0.0
