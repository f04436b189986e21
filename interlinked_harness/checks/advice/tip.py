"""How a piece of advice is declared, and what it may know."""

from collections.abc import Callable, Iterable
from enum import Flag, auto
from functools import cached_property

from msgspec import Struct, field

from interlinked_harness.checks.advice import visits
from interlinked_harness.checks.advice.habits import HABIT_SPAN, Doing, Visit
from interlinked_harness.checks.history import failures
from interlinked_harness.core.config.schema import StructuralSettings
from interlinked_harness.core.effects import Write
from interlinked_harness.core.project.files import regular_size, stamp_of
from interlinked_harness.core.project.reading import current_text
from interlinked_harness.core.situation import Situation
from interlinked_harness.core.syntax.profiles import has_type
from interlinked_harness.graph.naming import CODE
from interlinked_harness.graph.summary import Summary


class When(Flag):
    CALL = auto()  # once for the call, whatever it does
    READ = auto()
    SKIM = auto()  # part of the file is read
    CREATE = auto()
    EDIT = auto()
    DELETE = auto()


class Occasion(Struct, dict=True):
    """What a tip is given: one file that a call touches and how, or the call as a whole."""

    situation: Situation
    when: When
    path: str = ""
    tree: str = ""
    write: Write | None = None
    summary: Summary = field(default_factory=Summary)
    of_tree: Summary = field(default_factory=Summary)

    @property
    def now(self) -> float:
        return self.situation.now.wall

    @property
    def name(self) -> str:
        return self.path[len(self.tree) + 1 :]

    @property
    def is_code(self) -> bool:
        return has_type(self.path, CODE)

    @property
    def settings(self) -> StructuralSettings:
        return self.situation.config.settings.structural_checks

    @property
    def wants_all_advice(self) -> bool:
        return self.situation.config.settings.advice == "all"

    @cached_property
    def texts(self) -> tuple[str, str] | None:
        """The file before and after the write, if the call shows all of the new text."""
        if not (self.write and self.write.is_whole):
            return None
        return current_text(self.path, self.situation.pace), self.write.text.lstrip("\ufeff")

    @property
    def remembered_since(self) -> float:
        return self.now - self.situation.config.settings.error_memory.max_age_s

    @cached_property
    def reading(self) -> Visit:
        stamp = stamp_of(self.path) if self.when is When.READ else None
        return Visit(Doing.READ, self.path, str(tuple(stamp)) if stamp else "")

    @cached_property
    def latest(self) -> list[Visit]:
        return self.situation.store.read(visits.latest, self.situation.agent, HABIT_SPAN)

    @cached_property
    def failures(self) -> list[failures.Failure]:
        return self.situation.store.read(failures.of_file, self.name, self.remembered_since)

    def has(self, name: str) -> bool:
        return regular_size(f"{self.tree}/{name}") is not None


class Tip(Struct, frozen=True):
    """The declaration of one piece of advice."""

    id: str
    tier: int  # 0 for one that is not among the structural checks
    description: str
    when: When
    # Yields pairs of a key and a message. An agent gets the message only once for each key, such as a file's path.
    give: Callable[[Occasion], Iterable[tuple[str, str]]]
    score: float
    needs_graph: bool = False


def told(tip: str, once_for: str) -> str:
    """Return the stored fact which says that an agent has been given this advice."""
    return f"told {tip} {once_for}"
