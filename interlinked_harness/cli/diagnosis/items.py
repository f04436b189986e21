"""What `doctor` reports."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto


class Health(StrEnum):
    PASS = "pass"
    WARN = "warn"
    FAIL = "fail"


class Repair(Enum):
    """What `--fix` may do, in the order in which it does it."""

    SET_STORE_ASIDE = auto()
    MEND_TIMELINE = auto()
    MOVE_CREDENTIALS = auto()
    RESTORE = auto()
    RESTART = auto()


@dataclass(frozen=True)
class Item:
    name: str
    health: Health
    detail: str
    fix: str = ""
    repair: Repair | None = None
