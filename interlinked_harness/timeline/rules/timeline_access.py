"""The rule that an agent may undo only its own steps. Any other change to the timeline needs a person."""

from interlinked_harness.core.answers import Action
from interlinked_harness.guard.rule import Call, Rule, command

_NEED_A_PERSON = (["checkpoint", "restore"], ["timeline", "forget"])


def _undoes_others(call: Call) -> bool:
    if call.situation.event.by_person or call.command.remote:
        return False
    if call.options.operands[:2] in _NEED_A_PERSON or call.options.has("--show-secrets"):
        return True
    if call.command.args[:1] != ("undo",):
        return False
    from interlinked_harness.timeline import agents_undo

    return agents_undo.is_of_others(call.command, call.situation)


CATEGORY = "security"
RULES = (
    Rule(
        id="builtin-timeline-own-steps",
        action=Action.BLOCK,
        severity="high",
        when=(command("interlinked", test=_undoes_others),),
        reason="Only a person may undo others' steps, restore a checkpoint, erase history or see credentials.",
        instead="Ask the person. You may undo your own steps, whose numbers `interlinked timeline` shows.",
        matches=(
            "interlinked checkpoint restore",
            "interlinked timeline forget .env",
            "interlinked diff 3 --show-secrets",
            'interlinked undo "$(cat last-step)"',
        ),
        ignores=(
            "interlinked undo",
            "interlinked undo --to 3 --dry-run",
            "interlinked timeline --json",
            "interlinked checkpoint show",
        ),
    ),
)
