"""Recognises ways of working that often lead to errors, such as many edits without a test run."""

from collections.abc import Sequence
from enum import IntFlag, StrEnum
from itertools import takewhile

from msgspec import Struct

HABIT_SPAN = 15  # visits


class Doing(StrEnum):
    READ = "read"
    EDIT = "edit"
    SHELL = "shell"
    TEST = "test"


class Visit(Struct, frozen=True):
    """One thing that an agent did: a read, an edit, a shell command or a test run."""

    doing: Doing
    path: str = ""
    stamp: str = ""  # of the file, if all of it was read


class Habit(IntFlag):
    """A way of working that may lead to failures."""

    SAME_FILE = 1
    UNTESTED = 2
    UNREAD = 4
    NO_SHELL = 8


def habits_in(latest: Sequence[Visit]) -> Habit:
    """The habits that an agent's latest visits show. They are given newest first."""

    def edits_since(*doings: Doing) -> int:
        return sum(each.doing is Doing.EDIT for each in takewhile(lambda each: each.doing not in doings, latest))

    holds = {
        Habit.SAME_FILE: len(latest) >= 3 and latest[0].doing is Doing.EDIT and len(set(latest[:3])) == 1,
        Habit.UNTESTED: edits_since(Doing.TEST) >= 5,
        Habit.UNREAD: edits_since(Doing.READ) >= 3,
        Habit.NO_SHELL: edits_since(Doing.SHELL, Doing.TEST) >= 4,
    }
    return Habit(sum(habit for habit in holds if holds[habit]))
