"""The context in which a part of a script is walked: its streams, its wrappers and the calls under way."""

from msgspec import Struct

from interlinked_harness.core.effects import Command, Word
from interlinked_harness.shell.launch import Mounts
from interlinked_harness.shell.scope import Scope, Value


class Frame(Struct, frozen=True):
    stdin: Value = ()
    stdout: list[Word] = []
    wrappers: tuple[str, ...] = ()
    parent: Command | None = None
    remote: bool = False
    background: bool = False
    mounts: Mounts = ()
    in_file: bool = False
    # A node that is walked once for each scope divides this limit among those walks, so nesting cannot multiply them.
    most_scopes: int = 16
    calling: tuple[str, ...] = ()  # the functions, aliases and scripts under way
    local_names: set[str] = set()
    traps: list[Word] = []
    returned: list[Scope] = []
    left_loop: list[Scope] = []
