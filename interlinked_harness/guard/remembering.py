"""What to remember of a call that may run."""

from collections.abc import Iterator

from interlinked_harness.core.answers import Lessons
from interlinked_harness.core.project.files import regular_size
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.custom.history import step_of
from interlinked_harness.guard.exposure import shown_reads
from interlinked_harness.guard.policy import policy_of
from interlinked_harness.guard.taint import STEPS, taint_of

_MOST_FILES_REMEMBERED = 32


def lessons_of(situation: Situation) -> Lessons:
    counts_steps = any(situation.config.settings.taint_tracking.step_limits.values())
    return Lessons(
        facts=(*_files_seen(situation), *situation.new_facts),
        tallies=(*situation.new_tallies, *[STEPS] * counts_steps),
        taints=tuple(filter(None, (taint_of(read, situation) for read in shown_reads(situation)))),
        step=step_of(situation) if policy_of(situation.config).looks_back else None,
        visits=tuple(situation.new_visits),
    )


def _files_seen(situation: Situation) -> Iterator[str]:
    effects = situation.effects
    read = [each.path for each in effects.reads[:_MOST_FILES_REMEMBERED] if regular_size(each.path) is not None]
    written = [write.path for write in effects.writes[:_MOST_FILES_REMEMBERED] if not write.path.startswith("/dev/")]
    facts = {f"seen {situation.real(path)}" for path in (*read, *written)}
    facts |= {f"wrote {situation.real(path)}" for path in written}
    return (fact for fact in facts if not situation.knows(fact))
