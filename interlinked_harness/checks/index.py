"""Holds the few facts about each check that a hook needs, because importing the checks themselves is too slow.

`index.json` repeats those fields of the declarations. `make docs` writes it, and a test fails while it is stale.
"""

from fnmatch import fnmatchcase
from pathlib import Path

import msgspec
from msgspec import Struct

from interlinked_harness.core.syntax.profiles import has_type, is_generated_or_vendored, is_test

FILE = Path(__file__).with_suffix(".json")


class Coverage(Struct, frozen=True, omit_defaults=True):
    """The fields of a `Check` that decide whether it is on, and which files it covers."""

    id: str
    file_types: tuple[str, ...] = ("",)
    on_by_default: bool = True
    uses_graph: bool = False
    is_heuristic: bool = False
    skips_tests: bool = False
    configs: tuple[str, ...] = ()

    def may_be_configured_by(self, path: str) -> bool:
        return any(fnmatchcase(path.rpartition("/")[2], each) for each in self.configs)

    def covers(self, name: str) -> bool:
        """Whether the check applies to a file, given by its path from the top of the project."""
        return (
            has_type(name, self.file_types)
            and not (self.skips_tests and is_test(name))
            and not (self.is_heuristic and is_generated_or_vendored(name))
        )


class RefusingPattern(Struct, frozen=True):
    """Where to find an inline check that can refuse a write, and enough of it to rule out most files."""

    id: str
    module: str
    file_types: tuple[str, ...]
    clues: tuple[str, ...]

    def could_match(self, path: str, text: str) -> bool:
        return has_type(path, self.file_types) and (not self.clues or any(clue in text for clue in self.clues))


class Index(Struct, frozen=True):
    checks: list[Coverage]
    refusing_patterns: list[RefusingPattern]


INDEX = msgspec.json.decode(FILE.read_bytes(), type=Index)
