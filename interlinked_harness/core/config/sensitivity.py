"""The sensitivity levels of what an agent has read, as used by taint tracking."""

from msgspec import Struct

from interlinked_harness.core.choice import Choice


class Level(Choice):
    PUBLIC = "Public"
    INTERNAL = "Internal"
    CONFIDENTIAL = "Confidential"
    HIGHLY_CONFIDENTIAL = "HighlyConfidential"

    @property
    def rank(self) -> int:
        return list(Level).index(self)


class Taint(Struct, frozen=True):
    level: Level
    file: str
    by_name_alone: bool  # no credential was recognised in the file
