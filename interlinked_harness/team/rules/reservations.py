"""Rules about writing a file that another agent has reserved."""

from collections.abc import Callable

from interlinked_harness.core.answers import Action
from interlinked_harness.core.effects import Command
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.rule import Rule, Trigger, touching, write_of
from interlinked_harness.guard.touches import Touch
from interlinked_harness.team import cohort, reservations
from interlinked_harness.team.conflicts import described, leases_on
from interlinked_harness.team.likely_writes import PROGRAMS, likely_writes
from interlinked_harness.team.reserving import files_of, tree_and_name
from interlinked_harness.team.values import Lease


def _leases(touch: Touch, situation: Situation, *, is_mine: bool) -> list[Lease]:
    """Return other clones' reservations of a file. A file that git ignores has none, since clones do not share it."""
    if not situation.config.server or not (found := tree_and_name(touch, situation)):
        return []
    situation.pace.spend(15)
    tree, name = found
    held = situation.read(leases_on, name, situation.now.wall, is_folder=touch.is_folder)
    wanted = [each for each in held if each.is_mine is is_mine]
    return wanted if wanted and not situation.git(tree, "check-ignore", "--", f"./{name}") else []


def _held_by_a_teammate(touch: Touch, situation: Situation) -> str | None:
    held = () if situation.event.by_person else _leases(touch, situation, is_mine=False)
    return next((f"{situation.name_of(touch.path)}: {described(each, situation.now.wall)}" for each in held), None)


def _held_by_a_sibling(touch: Touch, situation: Situation) -> str | None:
    """Which other agent of this developer holds the file. That is told once for each file and holder."""
    if not (found := tree_and_name(touch, situation)):
        return None
    situation.pace.spend(5)
    asked = ((situation.agent, *file, situation.now.wall) for file in files_of(touch, situation))
    here = (each for question in asked for each in situation.read(reservations.held_by_others, *question))
    holders = [cohort.label(each.agent) for each in here]
    holders += (f"{each.holder}, in another clone," for each in _leases(touch, situation, is_mine=True))
    for holder in holders:
        if not situation.knows(fact := f"shares {found[1]} with {holder}"):
            situation.new_facts.append(fact)
            return f"{holder} holds {found[1]}"
    return None


def _writing(find: Callable[[Touch, Situation], str | None]) -> tuple[Trigger, Trigger]:
    def find_likely(command: Command, situation: Situation) -> str | None:
        return next(filter(None, (find(each, situation) for each in likely_writes(command, situation))), None)

    return touching(find), Trigger(PROGRAMS, find_likely)


CATEGORY = "cohort-discipline"
RULES = (
    Rule(
        id="builtin-reserved-by-teammate",
        action=Action.BLOCK,
        severity="high",
        when=_writing(_held_by_a_teammate),
        reason="Another developer's agent has reserved this file.",
        instead="Work on other files for now; reservations often end early. `interlinked team status` lists them.",
        ignores=(write_of("src/app.py", "x = 1"),),
    ),
    Rule(
        id="builtin-reserved-by-own-agent",
        action=Action.WARN,
        severity="medium",
        when=_writing(_held_by_a_sibling),
        reason="Another agent of this developer is working on this file.",
        instead="Read it again before you change more, and keep that agent's work: `git diff` shows it.",
        ignores=(write_of("src/app.py", "x = 1"),),
        repeats=True,
    ),
)
