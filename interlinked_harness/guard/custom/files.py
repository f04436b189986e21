"""Makes rules from the config's `protected_files`, `project_specific` and `file_reminders`."""

import os
from collections.abc import Iterator

from interlinked_harness.core.answers import Action
from interlinked_harness.core.config.policy import FileReminder, Operation, ProtectedFile
from interlinked_harness.core.config.schema import Settings
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.matching import glob_covers
from interlinked_harness.guard.rule import TOUCH, TOUCH_BY_READING, Rule, Trigger
from interlinked_harness.guard.rules.protected_files import PROTECTED, PROTECTED_FROM_SECRETS
from interlinked_harness.guard.rules.secret_writes import new_secret
from interlinked_harness.guard.touches import Touch, expand

REMINDER_ID = "file-reminder"


def file_rules(settings: Settings) -> Iterator[Rule]:
    specific = settings.project_specific
    folders = (ProtectedFile(path, reason=specific.protected_reason) for path in specific.protected_paths)
    yield from map(_protecting, (*settings.protected_files, *folders))
    yield from map(_reminding, settings.file_reminders)


def _protecting(entry: ProtectedFile) -> Rule:
    def find(touch: Touch, situation: Situation) -> str | None:
        if not _covers(entry.glob, entry.operations, touch, situation):
            return None
        if entry.check:
            return new_secret(touch.write, situation) if touch.write else None
        return touch.description

    model = PROTECTED_FROM_SECRETS if entry.check else PROTECTED
    reason = entry.reason or "The project's config protects this file."
    instead = model.instead if entry.check else "Leave it as it is, or ask the person."
    return Rule(model.id, model.action, model.severity, (Trigger(_keys(entry.operations), find),), reason, instead)


def _reminding(entry: FileReminder) -> Rule:
    operations = entry.operations or tuple(Operation)

    def find(touch: Touch, situation: Situation) -> str | None:
        return touch.path if _covers(entry.glob, operations, touch, situation) else None

    when = (Trigger(_keys(operations), find),)
    return Rule(
        entry.id or REMINDER_ID, Action.WARN, "low", when, entry.message, "", repeats=not entry.once_per_session
    )


def _keys(operations: tuple[Operation, ...]) -> tuple[str, ...]:
    return (TOUCH, TOUCH_BY_READING) if Operation.READ in operations else (TOUCH,)


def _covers(glob: str, operations: tuple[Operation, ...], touch: Touch, situation: Situation) -> bool:
    if set(operations).isdisjoint(touch.operations):
        return False
    if glob_covers(glob, touch.path, situation):
        return True
    is_searched = touch.is_folder and situation.tree_of(touch.path) and "node_modules" not in touch.path.split(os.sep)
    inside = expand(touch.path, "**", situation) if is_searched else ()
    return any(glob_covers(glob, path, situation) for path in inside)
