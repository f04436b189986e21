"""The sensitivity levels of what an agent has read, as used by taint tracking."""

from interlinked_harness.core.choice import Choice


class Level(Choice):
    PUBLIC = "Public"
    INTERNAL = "Internal"
    CONFIDENTIAL = "Confidential"
    HIGHLY_CONFIDENTIAL = "HighlyConfidential"

    @property
    def rank(self) -> int:
        return list(Level).index(self)
