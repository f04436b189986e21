"""An agent may not pass a gate by changing what it is judged against."""

from interlinked_harness.core.answers import Action
from interlinked_harness.core.project.files import is_within
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.rule import Rule, touching, write_of
from interlinked_harness.guard.touches import Touch


def _changes_a_gate(touch: Touch, situation: Situation) -> str | None:
    for gate in situation.config.settings.gates:
        from interlinked_harness.gates.running import depends_on  # slow to import, and few projects have a gate

        situation.pace.spend(20)
        for path in depends_on(gate, situation.tree_of(touch.path) or situation.root):
            if path.lower() == touch.path.lower() or (touch.is_folder and is_within(path, touch.path)):
                return touch.description
    return None


CATEGORY = "security"
RULES = (
    Rule(
        id="builtin-gate-files",
        action=Action.BLOCK,
        severity="high",
        when=(touching(_changes_a_gate),),
        reason="One of the project's gates checks your work against this file, so only a person may change it.",
        instead="Tell the person what you need changed in it. `interlinked gate check` shows what fails.",
        ignores=(write_of("refs.bib", "@book{a,}"),),
    ),
)
